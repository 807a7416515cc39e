package confine

import "time"

// Times are those that fs.FileInfo lacks. One that the system does not record is zero.
type Times struct{ Created, Accessed time.Time }

// Times returns when the file or folder was made and last read.
func (f File) Times() (Times, error) {
	if err := f.path.Broken(); err != nil {
		return Times{}, f.fail(err)
	}
	folder, name, err := f.disk().parent(f.relative())
	if err != nil {
		return Times{}, f.fail(err)
	}
	defer folder.Close()
	info, err := folder.Lstat(name)
	if err != nil {
		return Times{}, f.fail(err)
	}
	return timesOf(folder, name, info), nil
}

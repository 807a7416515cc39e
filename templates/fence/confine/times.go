package confine

import "time"

// Times holds the times that fs.FileInfo lacks. One that the system does not record is zero.
type Times struct{ Created, Accessed time.Time }

// Times returns when the file or folder was made and last read.
func (f File) Times() (Times, error) {
	if err := f.path.Broken(); err != nil {
		return Times{}, f.fail(err)
	}
	folder, name, err := f.disk().openParent(f.relative())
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

// Touch sets a regular file's modification time to now. It changes no content,
// and is allowed wherever reading is: that is how a read keeps a file from expiring.
func (f File) Touch() error {
	folder, name, err := f.disk().openParent(f.relative())
	if err != nil {
		return f.fail(err)
	}
	defer folder.Close()
	info, err := folder.Lstat(name)
	if err != nil {
		return f.fail(err)
	}
	if err := requireRegular(typeOf(info)); err != nil {
		return f.fail(err)
	}
	return f.fail(folder.Chtimes(name, time.Time{}, time.Now()))
}

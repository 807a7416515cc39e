package confine

import (
	"bytes"
	"context"
	"io"
	"io/fs"
)

// Append adds to the end of the file, or creates it. It fails on a UTF-16 file.
func (w Writable) Append(ctx context.Context, data []byte) error {
	return w.put(ctx, data, func(s site, old fs.FileInfo) error {
		if old == nil {
			return w.commit(ctx, s, nil, bytes.NewReader(data))
		}
		content, err := openFile(s.Root, s.name)
		if err != nil {
			return err
		}
		defer content.Close()
		if err := content.checkEncoding(); err != nil {
			return err
		}
		if refusal := w.path.CheckSize(content.Size + int64(len(data))); refusal != nil {
			return refusal
		}
		return w.commit(ctx, s, old, io.MultiReader(content, bytes.NewReader(data)))
	})
}

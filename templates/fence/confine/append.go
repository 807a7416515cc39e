package confine

import (
	"bytes"
	"context"
	"io"
	"io/fs"

	"github.com/fencegen/fencegen/templates/fence/plaintext"
)

// Append adds to the end of the file, or creates it. The bytes are added as they
// are, except to a UTF-16 file: there they must be UTF-8 text, and are converted.
func (w Writable) Append(ctx context.Context, data []byte) error {
	return w.extend(ctx, data, func(plaintext.Ends) []byte { return data })
}

// AppendText is Append, but the new lines end as the last line of the file does.
func (w Writable) AppendText(ctx context.Context, text string) error {
	return w.extend(ctx, []byte(text), func(ends plaintext.Ends) []byte { return []byte(ends.MatchLineEnds(text)) })
}

// extend writes data to a new file, or adds to an existing one what fit returns.
func (w Writable) extend(ctx context.Context, data []byte, fit func(plaintext.Ends) []byte) error {
	return w.put(ctx, data, func(s site, old fs.FileInfo) error {
		if old == nil {
			return w.commit(ctx, s, nil, bytes.NewReader(data))
		}
		content, err := openFile(s.Root, s.name)
		if err != nil {
			return err
		}
		defer content.Close()
		ends, err := plaintext.ReadEnds(content, content.Size)
		if err != nil {
			return err
		}
		added, err := ends.Encode(ctx, fit(ends))
		if err != nil {
			return err
		}
		if refusal := w.path.CheckSize(content.Size + int64(len(added))); refusal != nil {
			return refusal
		}
		return w.commit(ctx, s, old, io.MultiReader(content, bytes.NewReader(added)))
	})
}

package confine

import (
	"bytes"
	"context"
	"io"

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

// extend writes data to a new file. To an existing file it adds what adapt returns, which is
// data as it suits the end of that file. The old content is copied, so that the change is atomic.
func (w Writable) extend(ctx context.Context, data []byte, adapt func(plaintext.Ends) []byte) error {
	return w.writeOrCreate(ctx, data, func(target writeTarget) error {
		if target.old == nil {
			return w.replaceIfUnchanged(ctx, target, bytes.NewReader(data))
		}
		content, err := openFile(target.folder, target.name)
		if err != nil {
			return err
		}
		defer content.Close()
		ends, err := plaintext.ReadEnds(content, content.Size)
		if err != nil {
			return err
		}
		added, err := ends.Encode(ctx, adapt(ends))
		if err != nil {
			return err
		}
		if refusal := w.path.CheckSize(content.Size + int64(len(added))); refusal != nil {
			return refusal
		}
		mayRename := func() bool {
			// Windows cannot replace an open file on FAT or on a share.
			content.Close()
			return target.isUnchanged()
		}
		return w.replace(ctx, target, io.MultiReader(content, bytes.NewReader(added)), mayRename)
	})
}

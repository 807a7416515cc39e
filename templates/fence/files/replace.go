package files

import (
	"context"
	"errors"
	"fmt"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// With replaceAll, a few short edits could multiply a text without end. So a result may have
// growthFactor times the bytes of the file and the new texts together, and growthAllowance more.
const (
	growthFactor    = 4
	growthAllowance = 8 * policy.MiB
)

// apply makes the replacements of all edits, in their order.
func (e *editing) apply(ctx context.Context, before []byte) ([]byte, error) {
	if len(before) > int(confine.MaxLoad) {
		return nil, e.tooLarge(int64(confine.MaxLoad))
	}
	largest := e.largestResult(int64(len(before)))
	editor := plaintext.NewEditor(before, largest)
	for i, edit := range e.edits {
		_, err := editor.Apply(ctx, edit)
		if errors.Is(err, plaintext.ErrTooLarge) {
			return nil, e.tooLarge(largest)
		}
		if err != nil {
			return nil, fmt.Errorf("%q is unchanged: in edits[%d], %w", e.file.Name(), i, e.explain(ctx, err, editor.Text(), edit))
		}
	}
	return editor.Text(), nil
}

// largestResult returns the most bytes that the edits can, and may, make of a text of the given size.
func (e *editing) largestResult(size int64) int64 {
	possible := size
	input := size
	for _, edit := range e.edits {
		possible = min(edit.LargestResult(possible), int64(confine.MaxLoad))
		input += int64(len(edit.New))
	}
	return min(possible, growthFactor*input+int64(growthAllowance))
}

func (e *editing) tooLarge(limit int64) error {
	return &policy.Refusal{
		Reason: policy.ReasonLimit,
		Cause:  fmt.Sprintf("the edits would make %q larger than %d bytes, the most that this call can make of it", e.file.Name(), limit),
		Next:   "Nothing was changed. Replace fewer matches, or put shorter text in their place.",
	}
}

// explain rewrites the error of an edit for the model, and says how to correct the edit.
func (e *editing) explain(ctx context.Context, err error, text []byte, edit plaintext.Edit) error {
	switch {
	case errors.Is(err, plaintext.ErrEmpty):
		return errors.New("oldText is empty; give the text to replace")
	case errors.Is(err, plaintext.ErrNotFound):
		return nearMiss(ctx, text, plaintext.WithLF(edit.Old), e.secrets)
	}
	ambiguous, ok := errors.AsType[*plaintext.AmbiguousError](err)
	if !ok {
		return err
	}
	lines := plaintext.JoinLines(ambiguous.Lines)
	if ambiguous.More {
		lines += ", and more"
	}
	return fmt.Errorf("oldText occurs more than once, at lines %s; add the text around the one you mean, or set replaceAll", lines)
}

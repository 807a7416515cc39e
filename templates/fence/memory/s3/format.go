package s3

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/fencegen/fencegen/templates/fence/memory"
)

// format is the version of the keys and of what they hold.
const format = 1

// These are relative to the prefix. Replicas of every release must use the same keys.
const (
	formatKey       = "format"
	manifestsFolder = "manifests/"
	probesFolder    = "probes/"
)

func manifestKey(owner string) string { return manifestsFolder + owner }

func contentsFolder(owner string) string { return "contents/" + owner + "/" }

// versioned is what the object at formatKey holds, and what a manifest of any format starts with.
type versioned struct {
	Format int `json:"format"`
}

// checkVersion fails unless the object at key is JSON of a format that this server knows.
func checkVersion(key, data string) error {
	var found versioned
	if err := json.Unmarshal([]byte(data), &found); err != nil || found.Format < 1 {
		return fmt.Errorf("%w: the object %q is not one that a memory server wrote", memory.ErrDamaged, key)
	}
	if found.Format > format {
		return fmt.Errorf("%w: its format has version %d, and this server knows up to %d; upgrade this server",
			memory.ErrNewerFormat, found.Format, format)
	}
	return nil
}

// checkFormat fails if the bucket cannot be read, or has a format that this server does not know. It writes nothing.
func (s *store) checkFormat(ctx context.Context) error {
	_, err := s.hasFormat(ctx)
	return err
}

// hasFormat is checkFormat, and also reports whether the format is recorded yet.
func (s *store) hasFormat(ctx context.Context) (bool, error) {
	data, _, err := s.bucket.get(ctx, formatKey)
	if errors.Is(err, errNoObject) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, checkVersion(formatKey, data)
}

// prepare must succeed before the server's first change. It tests the store, and records the format.
func (s *store) prepare(ctx context.Context) error {
	if s.prepared.Load() {
		return nil
	}
	isRecorded, err := s.hasFormat(ctx)
	if err != nil {
		return err
	}
	if err := s.testConditions(ctx); err != nil {
		return err
	}
	if !isRecorded {
		if _, err := s.writeFormat(ctx, formatKey, ""); err != nil {
			return err
		}
	}
	s.prepared.Store(true)
	return nil
}

// testConditions makes two writes that the store has to refuse. One that ignores conditions would lose changes without a sign.
// It uses a key of its own, since some stores make writers of one key wait for seconds, and replicas start together.
func (s *store) testConditions(ctx context.Context) error {
	if s.tested.Load() {
		return nil
	}
	key := probesFolder + rand.Text()
	// An object that stays behind does no harm.
	defer func() { _ = s.bucket.delete(ctx, key) }()
	created, err := s.writeFormat(ctx, key, "")
	if err != nil {
		return err
	}
	// This write may succeed if the first did not, since that can be refused for an earlier try of itself that then fails.
	createdAgain, err := s.writeFormat(ctx, key, "")
	if err != nil {
		return err
	}
	const otherETag = `"00000000000000000000000000000000"`
	replaced, err := s.writeFormat(ctx, key, otherETag)
	if err != nil {
		return err
	}
	if created && createdAgain || replaced {
		return errConditionsIgnored
	}
	s.tested.Store(true)
	return nil
}

// writeFormat makes a conditional write of the format's version, and reports whether the store accepted it.
func (s *store) writeFormat(ctx context.Context, key, etag string) (written bool, err error) {
	_, err = s.bucket.swap(ctx, key, etag, fmt.Sprintf(`{"format":%d}`, format))
	switch {
	case failedCondition(err):
		return false, nil
	case statusOf(err) == http.StatusNotImplemented:
		return false, errConditionsIgnored
	}
	return err == nil, err
}

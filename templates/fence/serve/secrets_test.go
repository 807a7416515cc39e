package serve

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestSecretsAreBlankedAtStartUp(t *testing.T) {
	const value = `hunter"2`
	r := newRig(t)
	r.Policy.Secrets = []policy.Secret{{Name: "api", Env: "API"}, {Name: "other", Env: "OTHER"}}
	r.env["API"] = value
	var failure error
	r.Tools["write"] = func(_ context.Context, setup guard.Setup) (guard.Handler, error) {
		setup.Log.Warn("connecting", "with", value)
		setup.Report(guard.Shortfall{Cause: "no answer to " + value})
		return r.handle, failure
	}
	var said strings.Builder
	host := r.host(nil, &said, "--describe")
	host.Stderr = &said
	must(t, r.Run(t.Context(), host))
	failure = errors.New("rejected " + value)
	said.WriteString(r.Run(t.Context(), host).Error())
	for _, want := range []string{
		`with="[secret api]"`,
		"Secrets:\n  api    set, by API\n  other  missing: set OTHER or OTHER_FILE\n",
		"no answer to [secret api]",
		"rejected [secret api]",
	} {
		if !strings.Contains(said.String(), want) || strings.Contains(said.String(), "hunter") {
			t.Errorf("want %q and no value in:\n%s", want, &said)
		}
	}
}

func TestASecretsFileInARootStopsTheServer(t *testing.T) {
	r := newRig(t)
	later := filepath.Join(t.TempDir(), "later")
	r.Policy.Roots = append(r.Policy.Roots, policy.Root{Name: "later", Path: later})
	r.Policy.Secrets = []policy.Secret{{Name: "api", Env: "API"}}
	must(t, os.WriteFile(filepath.Join(r.root, ".env"), []byte("hunter2"), 0o600))
	for root, file := range map[string]string{"work": filepath.Join(r.root, ".env"), "later": filepath.Join(later, "key")} {
		r.env["API_FILE"] = file
		err := r.Run(t.Context(), r.host(nil, new(strings.Builder), "--describe"))
		if statusOf(err) != 2 || !strings.Contains(err.Error(), `inside root "`+root+`"`) {
			t.Errorf("%s: %v", root, err)
		}
	}
}

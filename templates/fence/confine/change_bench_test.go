//go:build unix

package confine

import (
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func BenchmarkWrite(b *testing.B) {
	p := &policy.Policy{Roots: []policy.Root{{Name: "work", Path: b.TempDir()}}}
	roots, err := Open(p, Host{Getenv: func(string) string { return "" }})
	if err != nil {
		b.Fatal(err)
	}
	defer roots.Close()
	names := []string{"work"}
	reach := roots.Reach(&policy.Tool{Roots: names}, policy.Grant{Mode: &policy.Mode{Write: names}})
	path, refusal := reach.resolve("a/b/file", policy.Write)
	if refusal != nil {
		b.Fatal(refusal)
	}
	data := make([]byte, 4096)
	for b.Loop() {
		if err := reach.As(LocalUser).Writable(path).Write(b.Context(), data); err != nil {
			b.Fatal(err)
		}
	}
}

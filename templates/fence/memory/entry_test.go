package memory_test

import (
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var onlyMarkdown = []string{"*", "!*.md", "!*/"}

func TestAnExceptionForFoldersFreesNoFile(t *testing.T) {
	onStores(t, func(w *world) {
		open := w.start("write", policy.Root{})
		open.do(
			create("/memories/sub/a.md", "a"),
			create("/memories/sub/pay.csv", "secret"),
			create("/memories/clean/deep/b.md", "b"),
		)
		c := w.start("write", policy.Root{Deny: onlyMarkdown})

		// Each call must be answered alike for a denied file that exists and one that does not.
		for _, use := range []func(path string) call{
			func(path string) call { return view(path) },
			func(path string) call { return view(path + "/") },
			func(path string) call { return create(path, "") },
			func(path string) call { return insert(path, 0, "x") },
			func(path string) call { return replace(path, "secret", "") },
			remove,
			func(path string) call { return rename(path, "/memories/out.md") },
			func(path string) call { return rename("/memories/sub/a.md", path) },
		} {
			present := c.send(use("/memories/sub/pay.csv"))
			absent := c.send(use("/memories/sub/not.csv"))
			if !present.IsError || present.Text != strings.ReplaceAll(absent.Text, "not.csv", "pay.csv") {
				w.Errorf("%v:\npresent: %s\n absent: %s", use("PATH"), present.Text, absent.Text)
			}
		}
		c.expect(view("/memories/sub/pay.csv"), "Refused (path)…")
		c.expect(remove("/memories/sub"), "Refused (path)…")
		c.expect(rename("/memories/sub", "/memories/moved"), "Refused (path)…")

		c.expectNames("clean/", "clean/deep/", "sub/", "sub/a.md")
		c.do(
			view("/memories/sub"),
			view("/memories/sub/a.md"),
			create("/memories/clean/new/c.md", "c"),
			rename("/memories/clean", "/memories/tidy"),
			remove("/memories/tidy/new"),
		)

		w.age()
		w.start("write", policy.Root{Deny: onlyMarkdown, ExpireAfter: policy.Day})
		open.expectNames("sub/", "sub/pay.csv")
	})
}

func TestAnExceptionForFoldersLeavesFilesProtected(t *testing.T) {
	onStores(t, func(w *world) {
		w.start("write", policy.Root{}).do(create("/memories/sub/pay.csv", "kept"), create("/memories/sub/a.md", "a"))
		c := w.start("write", policy.Root{Protect: onlyMarkdown})
		for _, change := range []call{
			create("/memories/sub/new.csv", ""),
			insert("/memories/sub/pay.csv", 0, "x"),
			remove("/memories/sub/pay.csv"),
			rename("/memories/sub/pay.csv", "/memories/pay.md"),
			rename("/memories/sub/a.md", "/memories/a.csv"),
		} {
			c.expect(change, "Refused (path)…")
		}
		c.do(view("/memories/sub/pay.csv"), insert("/memories/sub/a.md", 0, "x"))
	})
}

package diff

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/tools/txtar"
)

var updateReviews = flag.Bool("update", false, "rewrite the outputs in testdata/reviews")

// TestReviews holds the text output to a golden, for changes such as pull requests make.
//
// A file in testdata/reviews starts with what its change really allows, so that a reader can judge the output.
// Its section "base" names a file in bases, and the folder of the policy in it. Each section "edit PATH" is
// a patch of one file, and the last section, "output", is what diff prints.
func TestReviews(t *testing.T) {
	paths, err := filepath.Glob("testdata/reviews/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %d reviews: %v", len(paths), err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			review := readArchive(t, path)
			output := &review.Files[len(review.Files)-1]
			if review.Files[0].Name != "base" || output.Name != "output" {
				t.Fatal(`the first section must be "base", and the last "output"`)
			}
			got := render(t, compareReview(t, review.Files[0], review.Files[1:len(review.Files)-1]), "text")
			want := string(output.Data)
			switch {
			case got == want:
			case *updateReviews:
				output.Data = []byte(got)
				if err := os.WriteFile(path, txtar.Format(review), 0o644); err != nil {
					t.Fatal(err)
				}
			default:
				t.Errorf("the output differs; if that is meant, run: go test ./dsl/diff -run TestReviews -update\n%s", udiff.Unified("want", "got", want, got))
			}
		})
	}
}

func readArchive(t *testing.T, path string) *txtar.Archive {
	t.Helper()
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return archive
}

func compareReview(t *testing.T, base txtar.File, patches []txtar.File) *Report {
	t.Helper()
	name, folder, _ := strings.Cut(strings.TrimSpace(string(base.Data)), " ")
	files := fstest.MapFS{}
	for _, file := range readArchive(t, "testdata/reviews/bases/"+name).Files {
		files[file.Name] = &fstest.MapFile{Data: file.Data}
	}
	before, err := loadFolder(files, folder)
	if err != nil {
		t.Fatal(err)
	}
	for _, patch := range patches {
		path := strings.TrimPrefix(patch.Name, "edit ")
		text := ""
		if file := files[path]; file != nil {
			text = string(file.Data)
		}
		for hunk := range strings.SplitSeq(string(patch.Data), "@@\n") {
			text = applyHunk(t, text, hunk)
		}
		files[path] = &fstest.MapFile{Data: []byte(text)}
	}
	after, err := loadFolder(files, folder)
	if err != nil {
		t.Fatal(err)
	}
	return Compare(before, after)
}

// applyHunk applies a hunk of a unified diff. It has no line numbers, so its old lines must stand in the text once.
func applyHunk(t *testing.T, text, hunk string) string {
	t.Helper()
	var old, now strings.Builder
	for line := range strings.Lines(hunk) {
		if line == "\n" {
			line = " \n"
		}
		if line[0] != '+' {
			old.WriteString(line[1:])
		}
		if line[0] != '-' {
			now.WriteString(line[1:])
		}
	}
	if n := strings.Count(text, old.String()); n != 1 {
		t.Fatalf("the file has these lines %d times:\n%s", n, old.String())
	}
	return strings.Replace(text, old.String(), now.String(), 1)
}

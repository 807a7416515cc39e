package namespace

import (
	"context"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const searchPath = "/usr/local/bin:/usr/bin:/bin"

// world is a written root, and a spec that grants it and the system's files.
type world struct {
	t testing.TB
	// dir holds the root and its layers.
	dir, root   string
	spec        Spec
	hostNetwork bool
}

// newWorld makes the files, which are pairs of a path and its content.
func newWorld(t testing.TB, files ...string) *world {
	t.Helper()
	if err := rehearsal(); err != nil {
		unavailable(t, "no namespaces: %v", err)
	}
	w := &world{t: t, dir: tempFolder(t), spec: systemSpec()}
	w.root = filepath.Join(w.dir, "root")
	must(t, os.Mkdir(w.root, 0o755))
	w.write(files...)
	w.addRoot(w.root, true)
	w.spec.Dir = w.root
	return w
}

var rehearsal = sync.OnceValue(func() error {
	s, err := Start(os.Stderr, os.Stderr, false)
	if err != nil {
		return err
	}
	defer s.Close()
	_, err = s.Run(context.Background(), Spec{})
	return err
})

func systemSpec() Spec {
	spec := Spec{Env: []string{"PATH=" + searchPath, "HOME=" + Home, "LC_ALL=C"}}
	for _, path := range policy.SystemPaths(false) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			spec.Read = append(spec.Read, resolved)
			spec.Links = append(spec.Links, LinksTo(path)...)
		}
	}
	return spec
}

// tempFolder is removed even if it holds folders that are closed to their owner, as an overlay's work folder does.
func tempFolder(t testing.TB) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	t.Cleanup(func() {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
			if entry.IsDir() {
				_ = os.Chmod(path, 0o700)
			}
			return nil
		})
	})
	return dir
}

func (w *world) write(files ...string) {
	w.t.Helper()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(w.root, files[i])
		must(w.t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(w.t, os.WriteFile(path, []byte(files[i+1]), 0o644))
	}
}

// addRoot returns the index of the new root.
func (w *world) addRoot(path string, writable bool) int {
	w.t.Helper()
	folder, err := os.Open(path)
	must(w.t, err)
	w.t.Cleanup(func() { folder.Close() })
	root := Root{Path: path, Folder: folder}
	if writable {
		root.Layers = newLayers(w.t, w.dir)
	}
	w.spec.Roots = append(w.spec.Roots, root)
	return len(w.spec.Roots) - 1
}

func newLayers(t testing.TB, dir string) string {
	layers, err := os.MkdirTemp(dir, "layers")
	must(t, err)
	must(t, os.Mkdir(layers+"/upper", 0o700))
	must(t, os.Mkdir(layers+"/work", 0o700))
	return layers
}

func (w *world) hide(index int, entries ...string) {
	w.t.Helper()
	root := &w.spec.Roots[index]
	for _, entry := range entries {
		info, err := os.Lstat(filepath.Join(root.Path, entry))
		must(w.t, err)
		root.Hidden = append(root.Hidden, Hidden{Path: entry, Mode: info.Mode(), Size: info.Size(), ModTime: info.ModTime()})
	}
}

// runSpec runs the spec as it is, on fresh layers, and returns all that the command printed.
func (w *world) runSpec(ctx context.Context) (string, Outcome, error) {
	w.t.Helper()
	for i, root := range w.spec.Roots {
		if _, err := os.Stat(root.Layers + "/work/work"); err == nil {
			w.spec.Roots[i].Layers = newLayers(w.t, w.dir)
		}
	}
	reader, writer, err := os.Pipe()
	must(w.t, err)
	defer reader.Close()
	s, err := Start(writer, writer, w.hostNetwork)
	writer.Close()
	if err != nil {
		return "", Outcome{}, err
	}
	output := make(chan []byte)
	go func() {
		text, _ := io.ReadAll(reader)
		output <- text
	}()
	outcome, err := s.Run(ctx, w.spec)
	s.Close()
	return string(<-output), outcome, err
}

func (w *world) setScript(script string) {
	w.spec.Program = "/bin/sh"
	w.spec.Args = []string{"sh", "-c", script}
}

func (w *world) run(script string) (string, Outcome) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), time.Minute)
	defer cancel()
	w.setScript(script)
	output, outcome, err := w.runSpec(ctx)
	if err != nil {
		w.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return output, outcome
}

// expect wants the script to succeed and to print exactly this, apart from the last line's end.
func (w *world) expect(script, want string) {
	w.t.Helper()
	output, outcome := w.run(script)
	if outcome != (Outcome{}) || strings.TrimSuffix(output, "\n") != want {
		w.t.Errorf("%s\nended with %+v and printed:\n%s\nwant:\n%s", script, outcome, output, want)
	}
}

// refuses wants the script to fail and to print the message.
func (w *world) refuses(script, message string) {
	w.t.Helper()
	output, outcome := w.run(script)
	if outcome.Status == 0 || !strings.Contains(output, message) {
		w.t.Errorf("%s\nended with %+v and printed:\n%s\nwant a failure with %q", script, outcome, output, message)
	}
}

// onHost runs a script in the real root, with no sandbox.
func (w *world) onHost(script string) string {
	w.t.Helper()
	cmd := exec.Command("/bin/sh", "-ec", script)
	cmd.Dir = w.root
	cmd.Env = []string{"PATH=" + searchPath + ":/usr/sbin:/sbin", "HOME=" + w.dir, "LC_ALL=C"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSuffix(string(output), "\n")
}

// python returns a script that runs the code, which must hold no single quote.
func python(code string) string { return "python3 -c '" + code + "'" }

// needs skips the test unless the sandbox has the programs.
func needs(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		cmd := exec.Command("/bin/sh", "-c", "command -v "+program)
		cmd.Env = []string{"PATH=" + searchPath + ":/usr/sbin:/sbin"}
		if cmd.Run() != nil {
			unavailable(t, "%s is not installed", program)
		}
	}
}

func unavailable(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("FENCEGEN_TEST_STRICT") == "1" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

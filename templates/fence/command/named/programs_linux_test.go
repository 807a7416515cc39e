package named

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// sampleProject is a line that makes the files on which the real programs work.
const sampleProject = `
mkdir -p src/deep/er empty pkg docs
printf 'one\ntwo\n' >a.txt; printf 'two\n' >src/b.txt; printf 'three\n' >src/deep/er/c.txt; echo d >docs/d.txt
chmod 755 src/b.txt; chmod 750 src/deep; ln -s ../a.txt src/link; ln -s nowhere dangling
printf 'package main\nfunc main( ) {println( 1 )}\n' >main.go
printf 'const a  =  {b:1}\n' >src/app.js
printf 'int main(void) { return 0; }\n' >main.c
printf '{"name":"project","version":"1.0.0"}\n' >package.json
printf '{"name":"local","version":"1.0.0","bin":{"local":"cli.js"}}\n' >pkg/package.json
printf '#!/usr/bin/env node\n' >pkg/cli.js
`

const (
	packLocal  = `tar --sort=name --mtime=@0 --owner=0 --group=0 --transform s/^pkg/package/ -cf - pkg | gzip -n >local.tgz`
	npmInstall = `npm install --offline --no-audit --no-fund --no-update-notifier ./local.tgz`
	gitCommit  = `git init -q && git add -A && git commit -qm first`
)

func TestRealProgramsLeaveTheSameTreeAndCanBeUndone(t *testing.T) {
	for _, tt := range []struct {
		name string
		// prepare runs with no sandbox, before line.
		prepare, line string
		// installed is a program that may lie outside the system's folders.
		installed string
	}{
		{name: "sed", line: `sed -i s/two/2/ a.txt src/b.txt docs/d.txt`},
		{name: "gofmt", line: `gofmt -w .`, installed: "gofmt"},
		{name: "prettier", line: `prettier --write .`, installed: "prettier"},
		{name: "npm install", prepare: packLocal, line: npmInstall},
		{name: "npm upgrade", prepare: packLocal + "&&" + npmInstall + "&& sed -i s/1.0.0/2.0.0/ pkg/package.json &&" + packLocal, line: npmInstall},
		{name: "gcc", line: `gcc -o main main.c && ./main`},
		{name: "new SQLite database", line: `sqlite3 data.db 'pragma journal_mode=wal; create table t(a); insert into t values (1)'`},
		{name: "SQLite", prepare: `sqlite3 data.db 'create table t(a)'`, line: `sqlite3 data.db 'insert into t values (1)'`},
		{name: "Python rename", line: `python3 -c 'import os; os.rename("src", "lib"); os.rename("lib/deep", "empty")'`},
		{name: "Node rename", line: `node -e 'fs.renameSync("src/deep", "docs/deep"); fs.renameSync("src", "lib")'`},
		{name: "rm -rf", line: `rm -rf src empty dangling`},
		{name: "rm -rf of everything", line: `rm -rf ./*`},
		{name: "mv", line: `mv src docs/ && mv a.txt src`},
		{name: "swapped types", line: `rm -r src a.txt dangling && echo x >src && mkdir -p a.txt/in dangling && rmdir empty && ln -s src empty`},
		{name: "deleted and made again", line: `rm -r src && mkdir -p src/deep && echo new >src/deep/n.txt && echo two >src/b.txt`},
		{name: "modes", line: `chmod 600 a.txt && chmod 700 src . && mkdir -p ro/in && echo x >ro/in/f && chmod -R a-w ro docs`},
		{name: "read-only folders", prepare: `chmod -R a-w src docs`, line: `chmod -R u+w src docs && rm -r src && echo x >docs/new && chmod a-w docs`},
		{name: "odd names", line: `echo x >"$(printf 'a\nb')" && echo y >"$(printf 'src/\377,:')" && mkdir 'Größe 日本'`},
		{name: "git mv", prepare: gitCommit, line: `git mv src lib && git commit -qm moved && git fsck && rm .git/index`},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w := newEmptyWorld(t)
			w.exec.Env = []string{
				"GIT_AUTHOR_NAME=A", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_AUTHOR_DATE=2020-01-01T00:00:00Z",
				"GIT_COMMITTER_NAME=A", "GIT_COMMITTER_EMAIL=a@example.com", "GIT_COMMITTER_DATE=2020-01-01T00:00:00Z",
			}
			w.grantProgram(tt.installed)
			program, _, _ := strings.Cut(tt.line, " ")
			need(t, program)
			// Some programs write the name of their folder, so both have the same.
			plain := filepath.Join(w.top, "plain", "work")
			must(t, os.MkdirAll(plain, 0o755))
			w.outside(plain, sampleProject+tt.prepare)
			w.outside(w.work, sampleProject+tt.prepare)
			isRestored := w.unchanged()

			w.outside(plain, tt.line)
			reply := w.shell(tt.line)
			expect(t, reply, "Exit status 0.")
			readTree(t, w.work, false).mustEqual(t, readTree(t, plain, false))
			w.undo(reply)
			isRestored()
		})
	}
}

// grantProgram lets the command run a program of the test's own PATH, wherever it is installed.
func (w *world) grantProgram(name string) {
	if name == "" {
		return
	}
	path := need(w.t, name)
	file, err := filepath.EvalSymlinks(path)
	must(w.t, err)
	w.env["PATH"] += ":" + filepath.Dir(path)
	w.exec.ReadPaths = []string{filepath.Dir(path), filepath.Dir(filepath.Dir(file))}
}

func TestHardLinksMadeByTheCommandStayLinked(t *testing.T) {
	w := newWorld(t)
	expect(t, w.shell("ln notes.txt docs/same.txt"), "Exit status 0.")
	first, err := os.Stat(filepath.Join(w.work, "notes.txt"))
	must(t, err)
	second, err := os.Stat(filepath.Join(w.work, "docs/same.txt"))
	must(t, err)
	if !os.SameFile(first, second) {
		t.Error("the two names are different files")
	}
}

func TestGitLeavesATrackedDeniedFileAlone(t *testing.T) {
	need(t, "git")
	w := newWorld(t)
	const identity = "git -c user.name=A -c user.email=a@example.com "
	w.outside(w.work, "touch -d 2020-01-01 .env sub/.env && rm -r private && git init -q && git add -A && "+identity+"commit -qm first")
	reply := w.shell("echo more >>notes.txt && git add -A && " + identity + "commit -qm second && git show --stat && git status --short")
	expect(t, reply, "Exit status 0.", "notes.txt | 1 +\n 1 file changed")
	if status := w.outside(w.work, "git fsck && git status --short"); status != "" {
		t.Errorf("outside the sandbox, git says %q", status)
	}
}

func TestGitIsToldThatAProtectedRepositoryIsReadOnly(t *testing.T) {
	need(t, "git")
	w := newWorld(t)
	w.policy.Roots[0].Protect = []string{".git/"}
	w.outside(w.work, "git init -q")
	expect(t, w.shell("git status --short"), "Exit status 0.", "?? notes.txt", "Changed: nothing")
	expect(t, w.shell("git add notes.txt"), "Error: exit status 128.", "\nSandbox: git can only read")
}

func TestAnExceptionLetsAPackageShipAProtectedName(t *testing.T) {
	const install = "mkdir -p node_modules/a/.vscode"
	w := newWorld(t)
	w.policy.Roots[0].Protect = []string{".vscode/"}
	expect(t, w.shell(install), "Refused (path): ", "who can make an exception")
	w.policy.Roots[0].Protect = []string{".vscode/", "!**/node_modules/**"}
	expect(t, w.shell(install), "Exit status 0.")
	expect(t, w.shell("mkdir .vscode"), "Refused (path): ")
}

package lint

import (
	"slices"
	"strings"
	"testing"
)

// warnsOfArgv reports whether the rule warns of a command with this argv, which may use a string param.x or a bool param.on.
func warnsOfArgv(t *testing.T, id, argv string) bool {
	t.Helper()
	params := ""
	if strings.Contains(argv, "param.x") {
		params += block(`param "x"`, text)
	}
	if strings.Contains(argv, "param.on") {
		params += block(`param "on"`, "type = bool")
	}
	config := parse(t, "policy.hcl", execMode+"tool \"c\" {\ndescription = \"Runs.\"\n"+params+"exec { argv = ["+argv+"] }\n}")
	return slices.ContainsFunc(Check(config, testSite).Warnings, func(f Finding) bool { return f.Rule == id })
}

func expectWarnings(t *testing.T, id string, want bool, argvs string) {
	t.Helper()
	for argv := range strings.Lines(strings.TrimSpace(argvs)) {
		argv = strings.TrimSpace(argv)
		if got := warnsOfArgv(t, id, argv); got != want {
			t.Errorf("[%s]: warns is %v, want %v", argv, got, want)
		}
	}
}

func TestShellSyntaxIsFound(t *testing.T) {
	expectWarnings(t, "shell-syntax-in-argv", true, `
		"ls", "-l", "|", "wc"
		"ls", "-t", "|", "head"
		"git", "log", "--oneline", "|", "head"
		"git", "add", ".", "&&", "git", "commit"
		"npm", "test", "||", "true"
		"cd", "web", ";", "make"
		"go", "test", "./...", "2>&1"
		"make", ">", "log.txt"
		"make", ">>", param.x
		"make", "2>/dev/null"
		"sqlite3", "a.db", "<", "schema.sql"
		"npm", "start", "&"
		"ls", "$(pwd)"
		"grep", "-e", "a", "|", "wc"
		"find", ".", "-name", "*.go", "|", "xargs", "wc"
		"sh", "-c", "ls", "|", "wc"
		"ls", "*.go"
		"/bin/rm", "-rf", "build/*"
		"gofmt", "-w", "**/*.go"
		"cat", "part?.txt"
		"cat", "${param.x}/*.md"
		"grep", "-rn", param.x, "*.go"
		"rg", "--regexp=${param.x}", "src/*.go"
		"sed", "-n", "1p", "*.txt"
		"find", "src/*", "-name", "a"
		"pytest", "-q", "tests/test_*.py"
		"./.venv/bin/python", "-m", "pytest", "tests/*.py"
		"timeout", "60", "uv", "run", "black", "*.py"`)
}

func TestAProgramsOwnSyntaxIsLeftAlone(t *testing.T) {
	expectWarnings(t, "shell-syntax-in-argv", false, `
		"sh", "-c", "ls *.go | wc -l > n && cat n"
		"bash", "-c", "grep \"$1\" \"$2\"", "bash", "a.*", "*"
		"ssh", "host", "ls", "*.go", "|", "wc"
		"git", "diff", "--", "*.go", ":(exclude,glob)**/.env"
		"git", "log", "--format=%h|%s", "-S", "&&", "src"
		"git", "grep", "||", "src"
		"find", ".", "-name", "*.go", "-exec", "gofmt", "-l", "{}", ";", "-exec", "grep", ">", "{}", "+"
		"find", ".", "-exec", "stamp", "{}", ";", "(", "-newer", "a", ")"
		"rg", "-g", "*.go", param.x
		"rg", "--hidden", "--glob", "!*.lock", "func .*Test", "."
		"rg", "--hidden", "-g", "*.go", "a.*"
		"rg", "&&", "src"
		"rg", param.on ? "a.*" : "b.*", "src"
		"rg", param.on ? "&&" : "||", "src"
		"grep", "-A", "3", "--include=*.go", "-E", "a|b.*", "."
		"grep", "-e", "a.*", "-e", "b?", "notes"
		"sed", "-E", "s/a*//", "notes"
		"awk", "-F", "|", "{print$1*2}", "data"
		"jq", ".a | .b * 2", "a.json"
		"cut", "-f1", "-d", "|", "data"
		"csvcut", "--delimiter", ";", "data"
		"csvlook", "-q", "|", "-I"
		"tr", "|", ","
		"expr", "1", "<", "2"
		"xargs", "tr", "|", ","
		"echo", ";"
		"go", "test", "./..."
		"go", "test", "-json", "-run", "Test.*", "./..."
		"go", "test", "-run", param.on ? "A.*" : "B.*"
		"go", "run", "./gen", "*.proto"
		"gofmt", "-r", "a*1 -> a", "."
		"pytest", "-k", "a*", "--ignore-glob", "*_slow.py", "a.py::test[2*3]"
		"ls", "-I", "*.o"
		"du", "--exclude", "*.o", "."
		"cat", "app/[id].tsx"
		"prettier", "--write", "src/**/*.{js,ts}"
		"npx", "eslint", "src/**/*.js"
		"./node_modules/.bin/mocha", "test/*.js"
		"pip", "install", "a>=1", "b==2.*"
		"gh", "search", "repos", "--stars", ">100"
		"curl", "https://example.com/?a=1&b=2"`)
}

func TestGitNeedsADir(t *testing.T) {
	expectWarnings(t, "git-without-dir", true, `
		"git", "status"
		"/usr/bin/git", "--no-pager", "-c", "color.ui=never", "log"
		"env", "LANG=C", "git", "diff"
		"git", "-C", "web", "status"
		"git", "config", "user.name"
		"sh", "-c", "git status"
		"bash", "-ec", "date; git log | head; cd /"
		"git", param.x`)
	expectWarnings(t, "git-without-dir", false, `
		"git", "--version"
		"git", "-c", "a=b", "ls-remote", "https://example.com/a.git"
		"git", "-C", param.x, "status"
		"git", "-C", "/srv/repo", "status"
		"git", "--git-dir=/srv/repo.git", "log"
		"env", "GIT_DIR=/srv/repo.git", "git", "log"
		"git", "diff", "--no-index", "/a", "/b"
		"git", "config", "--system", "--list"
		"git", "-C"
		"sh", "-c", "cd /srv/repo && git status"
		"sh", "-c", "export GIT_DIR=/srv/repo.git; git log"
		"sh", "-c", "git -C \"$1\" status", "sh", param.x
		"sh", "-c", "git clone https://example.com/a.git . && git log"
		"gitleaks", "detect"
		"man", "git"`)
}

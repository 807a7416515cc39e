package proxytest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Path is the PATH for clients. It has only system folders, which every user and every sandbox can read.
const Path = "/usr/local/bin:/usr/bin:/bin"

// Client is a real program that can fetch the greeting from a Site.
type Client struct {
	Name string
	// probe succeeds if the program is installed.
	probe string
	// fetch finds the site's URL in $url, and the path of its certificate in $ca.
	fetch string
}

// Clients returns curl, git, npm and pip. None reads the machine's settings for that program.
func Clients() []Client {
	return []Client{Curl(), git(), npm(), Pip()}
}

// Curl fetches a file.
func Curl() Client {
	return Client{
		Name:  "curl",
		probe: "curl --version",
		fetch: `curl -q --silent --show-error --fail --cacert "$ca" "$url/hello"`,
	}
}

func git() Client {
	return Client{
		Name:  "git",
		probe: "git --version",
		fetch: `GIT_CONFIG_NOSYSTEM=1 git -c http.sslCAInfo="$ca" clone -q "$url/git/demo" && cat demo/hello`,
	}
}

func npm() Client {
	return Client{
		Name:  "npm",
		probe: "command -v npm",
		fetch: `npm install --prefix . --globalconfig /dev/null --registry "$url/npm/" --cafile "$ca" ` +
			`--no-audit --no-fund --no-update-notifier --fetch-retries 0 demo && cat node_modules/demo/hello`,
	}
}

// Pip installs a wheel.
func Pip() Client {
	return Client{
		Name:  "pip",
		probe: `python3 -c "import pip"`,
		// pip takes an index without TLS only from a trusted host, and checks no certificate of one.
		fetch: `case $url in http:*) trust="--trusted-host ${url#http://}";; esac; ` +
			`PIP_CONFIG_FILE=/dev/null python3 -m pip install --quiet --target packages --index-url "$url/pip/" --cert "$ca" ` +
			`$trust --retries 0 --disable-pip-version-check demo && cat packages/demo/hello`,
	}
}

// Script returns a shell script that fetches from url, such as "https://listed.test", and
// prints Greeting. It trusts the certificate in the file caFile, and writes only in a new
// folder below TMPDIR. Neither argument may hold a single quote.
func (c Client) Script(url, caFile string) string {
	return fmt.Sprintf(`url='%s'; ca='%s'; export PATH=%s; HOME=$(mktemp -d) && cd "$HOME" || exit; %s`, url, caFile, Path, c.fetch)
}

// Require skips the test if the client is not installed. Under FENCEGEN_TEST_STRICT it fails the test.
func (c Client) Require(t testing.TB) {
	t.Helper()
	probe := exec.Command("/bin/sh", "-c", c.probe)
	probe.Dir = t.TempDir()
	probe.Env = []string{"PATH=" + Path, "HOME=" + probe.Dir}
	err := probe.Run()
	if err == nil {
		return
	}
	if os.Getenv("FENCEGEN_TEST_STRICT") == "1" {
		t.Fatalf("no %s in %s: %v", c.Name, Path, err)
	}
	t.Skipf("no %s in %s: %v", c.Name, Path, err)
}

// lookPath finds a program in Path.
func lookPath(program string) (string, error) {
	for _, dir := range filepath.SplitList(Path) {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return path, nil
		}
	}
	return "", exec.ErrNotFound
}

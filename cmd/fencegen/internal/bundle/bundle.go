// Package bundle packs a compiled server as an MCP bundle: a zip file with a
// manifest, from which a host such as Claude Desktop installs and starts it.
package bundle

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/fencegen/fencegen/cmd/fencegen/internal/startup"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// PageFile is the name of the policy's review page, in the output folder and in a bundle.
const PageFile = "POLICY.md"

// Bundle is one build, as a bundle for one system.
type Bundle struct {
	policy   *policy.Policy
	target   Target
	version  string
	settings settings
}

// New returns the bundle of a build. If the build cannot work as one, the error names every cause.
func New(p *policy.Policy, target Target) (*Bundle, error) {
	var problems []string
	if target.platform() == "" {
		problems = append(problems, fmt.Sprintf("GOOS is %q. A bundle is for darwin, windows or linux.", target.OS))
	}
	version := semanticVersion(p.Version)
	if version == "" {
		problems = append(problems, fmt.Sprintf(`The server's version is %q. A bundle needs a semantic version, such as "1.2.0".`, p.Version))
	}
	problems = append(problems, relativePathProblems(p, target)...)
	if len(problems) > 0 {
		return nil, fmt.Errorf("%s cannot be bundled:\n  %s", p.Build, strings.Join(problems, "\n  "))
	}
	return &Bundle{policy: p, target: target, version: version, settings: settingsOf(p, target)}, nil
}

// semanticVersion spells a version such as "v1.2" as "1.2.0". It returns "" for any text that is no version.
func semanticVersion(written string) string {
	prefixed := "v" + strings.TrimPrefix(written, "v")
	return strings.TrimPrefix(semver.Canonical(prefixed)+semver.Build(prefixed), "v")
}

// relativePathProblems names the paths that would lead wherever the host happens to start the server.
// A manifest cannot choose that folder.
func relativePathProblems(p *policy.Policy, target Target) []string {
	const cause = "and a host may start the server in any folder"
	var problems []string
	for _, root := range startup.RelativeRoots(p, target.OS) {
		if root.Env == "" {
			problems = append(problems, fmt.Sprintf(`Root %s has the relative path %q, %s. Give the root an env, so that the user is asked for it, or start the path with "~/".`,
				root.Name, root.Path, cause))
		}
	}
	for _, path := range startup.RelativeFiles(p, target.OS) {
		problems = append(problems, fmt.Sprintf(`The path %q is relative, %s. Make it absolute, or start it with "~/".`, path, cause))
	}
	return problems
}

// entryPoint returns the binary's path in the bundle.
func (b *Bundle) entryPoint() string {
	if b.target.isWindows() {
		return "server/" + b.policy.Build + ".exe"
	}
	return "server/" + b.policy.Build
}

// Pack returns the zip file, given the paths of the binary and of the review page. Only their content counts.
func (b *Bundle) Pack(binaryPath, pagePath string) ([]byte, error) {
	manifest, err := json.MarshalIndent(b.manifest(), "", "  ")
	if err != nil {
		return nil, err
	}
	page, err := os.ReadFile(pagePath)
	if err != nil {
		return nil, err
	}
	binary, err := os.ReadFile(binaryPath)
	if err != nil {
		return nil, err
	}
	return zipped([]entry{
		{name: "manifest.json", mode: 0o644, content: append(manifest, '\n')},
		// Git may have checked the page out with CRLF.
		{name: PageFile, mode: 0o644, content: bytes.ReplaceAll(page, []byte("\r\n"), []byte("\n"))},
		{name: b.entryPoint(), mode: 0o755, content: binary},
	})
}

// entry is one file of a bundle.
type entry struct {
	name    string
	mode    fs.FileMode
	content []byte
}

// entryTime is the time of every entry, so that the same input gives the same bytes. A zip file can hold no earlier year.
var entryTime = time.Date(1980, time.February, 1, 0, 0, 0, 0, time.UTC)

func zipped(entries []entry) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name, Method: zip.Deflate, Modified: entryTime}
		header.SetMode(e.mode)
		file, err := archive.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := file.Write(e.content); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

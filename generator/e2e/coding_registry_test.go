//go:build linux

package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// startRegistry serves one package each as a Go module proxy, an npm registry and a PEP 503 index, and returns its address.
// Each package has a function that adds. Those for Node and Python also have a formatter, and ship
// names that the presets deny or protect, as real packages do.
func startRegistry(t *testing.T) string {
	t.Helper()
	files := map[string]string{}
	registry := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, found := files[r.URL.Path]
		if !found {
			http.NotFound(w, r)
			return
		}
		// The type is sniffed, which gives pip the HTML that it asks for.
		_, _ = io.WriteString(w, content)
	}))
	address := registry.Listener.Addr().String()
	addGoModule(t, files)
	addNpmPackage(t, files, address)
	addWheel(t, files)
	registry.Start()
	t.Cleanup(registry.Close)
	return address
}

func addGoModule(t *testing.T, files map[string]string) {
	const goMod = "module example.com/adder\n\ngo 1.22\n"
	const versions = "/go/example.com/adder/@v/"
	files[versions+"list"] = "v1.0.0\n"
	files[versions+"v1.0.0.info"] = `{"Version": "v1.0.0"}`
	files[versions+"v1.0.0.mod"] = goMod
	files[versions+"v1.0.0.zip"] = zipOf(t, map[string]string{
		"example.com/adder@v1.0.0/go.mod":   goMod,
		"example.com/adder@v1.0.0/adder.go": "package adder\n\nfunc Add(a, b int) int { return a + b }\n",
	})
}

func addNpmPackage(t *testing.T, files map[string]string, address string) {
	const manifest = `"name": "adder", "version": "1.0.0", "bin": {"tidy": "tidy.js"}`
	tarball := tarballOf(t, map[string]string{
		"package/package.json": "{" + manifest + "}",
		"package/index.js":     "exports.add = (a, b) => a + b;\n",
		"package/tidy.js": `#!/usr/bin/env node
const fs = require("fs");
const name = process.argv[2];
fs.writeFileSync(name, fs.readFileSync(name, "utf8").replace(/(\S) {2,}/g, "$1 "));
`,
		"package/.vscode/settings.json":    "{}",
		"package/.github/workflows/ci.yml": "on: push\n",
		"package/.travis.yml":              "language: node_js\n",
		"package/.env":                     "SAMPLE=1\n",
		"package/test/server.key":          "no real key\n",
	})
	digest := sha512.Sum512([]byte(tarball))
	files["/npm/adder.tgz"] = tarball
	files["/npm/adder"] = fmt.Sprintf(
		`{"name": "adder", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {%s, "dist": {"tarball": "http://%s/npm/adder.tgz", "integrity": "sha512-%s"}}}}`,
		manifest, address, base64.StdEncoding.EncodeToString(digest[:]))
}

func addWheel(t *testing.T, files map[string]string) {
	const name = "adder-1.0.0-py3-none-any.whl"
	const info = "adder-1.0.0.dist-info/"
	wheel := map[string]string{
		"adder/__init__.py": `import pathlib, re, sys

def add(a, b):
    return a + b

def tidy():
    path = pathlib.Path(sys.argv[1])
    path.write_text(re.sub(r"(\S) {2,}", r"\1 ", path.read_text()))
`,
		"adder/cacert.pem":        "no real certificate\n",
		"adder/test/test.key":     "no real key\n",
		"adder/.travis.yml":       "language: python\n",
		info + "METADATA":         "Metadata-Version: 2.1\nName: adder\nVersion: 1.0.0\n",
		info + "WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "entry_points.txt": "[console_scripts]\ntidy = adder:tidy\n",
		info + "RECORD":           "",
	}
	var record strings.Builder
	for path := range wheel {
		record.WriteString(path + ",,\n")
	}
	wheel[info+"RECORD"] = record.String()
	files["/simple/adder/"] = fmt.Sprintf(`<!DOCTYPE html><html><body><a href="%s">%s</a></body></html>`, name, name)
	files["/simple/adder/"+name] = zipOf(t, wheel)
}

func zipOf(t *testing.T, files map[string]string) string {
	t.Helper()
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for name, content := range files {
		entry, err := archive.Create(name)
		must(t, err)
		_, err = io.WriteString(entry, content)
		must(t, err)
	}
	must(t, archive.Close())
	return data.String()
}

func tarballOf(t *testing.T, files map[string]string) string {
	t.Helper()
	var data bytes.Buffer
	compressed := gzip.NewWriter(&data)
	archive := tar.NewWriter(compressed)
	for name, content := range files {
		must(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}))
		_, err := io.WriteString(archive, content)
		must(t, err)
	}
	must(t, archive.Close())
	must(t, compressed.Close())
	return data.String()
}

package proxytest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/cgi"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"testing/fstest"
	"time"
)

// The names of a Site. Both lead to the same server, so only the list tells them apart.
const (
	Listed = "listed.test"
	Other  = "other.test"
)

// Greeting is what each of a site's files, repositories and packages holds.
const Greeting = "hello from the site"

// Site is a web server with a file, a git repository, an npm registry and a pip index.
// It serves Listed and Other at the address Public, on port 80 and with TLS on port 443.
type Site struct {
	Network
	// Certificate is the site's self-signed certificate, as PEM.
	Certificate []byte

	hostsMu sync.Mutex
	hosts   []string
}

// NewSite starts a site that runs until the test ends. The repository needs git in Path.
func NewSite(t testing.TB) *Site {
	t.Helper()
	certificate := newCertificate(t)
	s := &Site{Certificate: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})}
	mux := http.NewServeMux()
	mux.Handle("/hello", file("text/plain", []byte(Greeting+"\n")))
	addRepository(t, mux)
	addRegistry(t, mux)
	addIndex(t, mux)
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			s.noteHost(request.Host)
			mux.ServeHTTP(w, request)
		}),
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}},
		ErrorLog:  log.New(io.Discard, "", 0),
	}
	t.Cleanup(func() { server.Close() })
	plain := Listen(t)
	secure := Listen(t)
	go func() { _ = server.Serve(plain) }()
	go func() { _ = server.ServeTLS(secure, "", "") }()

	s.SetName(Listed, Public)
	s.SetName(Other, Public)
	s.Route(Public+":80", plain)
	s.Route(Public+":443", secure)
	return s
}

// Hosts returns the distinct Host headers of the requests that reached the site.
func (s *Site) Hosts() []string {
	s.hostsMu.Lock()
	defer s.hostsMu.Unlock()
	return slices.Clone(s.hosts)
}

func (s *Site) noteHost(host string) {
	s.hostsMu.Lock()
	defer s.hostsMu.Unlock()
	if !slices.Contains(s.hosts, host) {
		s.hosts = append(s.hosts, host)
	}
}

func newCertificate(t testing.TB) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: Listed},
		DNSNames:              []string{Listed, Other},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(24 * time.Hour),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	must(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
}

func file(contentType string, content []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		_, _ = w.Write(content)
	}
}

// addRepository serves git's smart protocol, if git is installed.
func addRepository(t testing.TB, mux *http.ServeMux) {
	git, err := lookPath("git")
	if err != nil {
		return
	}
	dir := t.TempDir()
	env := []string{"PATH=" + Path, "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
	script := exec.Command("/bin/sh", "-ec", `git init -q demo; cd demo; echo "$0" >hello; git add hello
		git -c user.name=Test -c user.email=test@listed.test commit -qm Greet`, Greeting)
	script.Dir = dir
	script.Env = env
	if output, err := script.CombinedOutput(); err != nil {
		t.Fatalf("making the repository: %v\n%s", err, output)
	}
	mux.Handle("/git/", &cgi.Handler{
		Path: git,
		Args: []string{"http-backend"},
		Root: "/git",
		Env:  append(env, "GIT_PROJECT_ROOT="+dir, "GIT_HTTP_EXPORT_ALL=1"),
	})
}

func addRegistry(t testing.TB, mux *http.ServeMux) {
	var tarball bytes.Buffer
	compressor := gzip.NewWriter(&tarball)
	archive := tar.NewWriter(compressor)
	must(t, archive.AddFS(fstest.MapFS{
		"package":              {Mode: fs.ModeDir | 0o755},
		"package/package.json": {Mode: 0o644, Data: []byte(`{"name": "demo", "version": "1.0.0"}`)},
		"package/hello":        {Mode: 0o644, Data: []byte(Greeting + "\n")},
	}))
	must(t, archive.Close())
	must(t, compressor.Close())
	mux.Handle("/npm/demo.tgz", file("application/octet-stream", tarball.Bytes()))

	mux.HandleFunc("/npm/demo", func(w http.ResponseWriter, request *http.Request) {
		scheme := "http"
		if request.TLS != nil {
			scheme = "https"
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"name": "demo", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
			{"name": "demo", "version": "1.0.0", "dist": {"tarball": "%s://%s/npm/demo.tgz"}}}}`, scheme, request.Host)
	})
}

func addIndex(t testing.TB, mux *http.ServeMux) {
	const name = "demo-1.0-py3-none-any.whl"
	var wheel bytes.Buffer
	archive := zip.NewWriter(&wheel)
	must(t, archive.AddFS(fstest.MapFS{
		"demo/hello":                  {Data: []byte(Greeting + "\n")},
		"demo-1.0.dist-info/METADATA": {Data: []byte("Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n")},
		"demo-1.0.dist-info/WHEEL":    {Data: []byte("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")},
		"demo-1.0.dist-info/RECORD":   {},
	}))
	must(t, archive.Close())
	mux.Handle("/pip/demo/"+name, file("application/octet-stream", wheel.Bytes()))
	mux.Handle("/pip/demo/{$}", file("text/html", []byte(`<!DOCTYPE html><a href="`+name+`">`+name+`</a>`)))
}

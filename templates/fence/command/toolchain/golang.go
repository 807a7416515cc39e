package toolchain

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const publicGoProxy = "https://proxy.golang.org"

// goParts leave out pkg/mod, which is in GOROOT if Go was unpacked into the default GOPATH.
var goParts = []string{"bin", "src", "lib", "misc", "api", "pkg/tool", "pkg/include", "pkg/" + runtime.GOOS + "_*", "VERSION", "go.env"}

// golang is what a call needs to know of Go.
type golang struct {
	goroot string
	// selection is the user's GOTOOLCHAIN.
	selection string
	// others has the go programs of other releases, by names such as "go1.25.0".
	others map[string]string
	// downloads is the user's folder of downloaded modules, or "".
	downloads string
}

func findGo(ctx context.Context, in *installation) error {
	found, err := in.lookPath("go")
	if err != nil {
		return err
	}
	lines, err := in.ask(ctx, 5, found, "env", "GOROOT", "GOMODCACHE", "GOPATH", "GOBIN", "GOTOOLCHAIN")
	if err != nil {
		return err
	}
	g := &golang{goroot: lines[0], selection: lines[4], others: map[string]string{}}
	modules := lines[1]
	gopath, _, _ := strings.Cut(lines[2], string(filepath.ListSeparator))
	gobin := cmp.Or(lines[3], join(gopath, "bin"))

	in.grantParts(g.goroot, goParts...)
	if err := in.use(filepath.Join(g.goroot, "bin", "go"), found); err != nil {
		return err
	}
	// A folder such as ~/bin also has the user's own scripts.
	holdsOthers := filepath.Base(gobin) == "bin" && in.isShared(filepath.Dir(gobin))
	if !holdsOthers && in.grant(gobin) {
		in.putOnPath(gobin, filepath.Join(gobin, "go"))
	}
	managed := append(in.managedFolders("golang", "go"), in.inHome("sdk"), join(gopath, "sdk"), join(modules, "golang.org"))
	for _, other := range in.versionsIn("go", managed...) {
		if name := goRelease(other.prefix); name != "" {
			in.grantParts(other.prefix, goParts...)
			g.others[name] = resolve(filepath.Join(other.prefix, "bin", "go"))
		}
	}
	// The rest of the module cache has git checkouts, whose remotes may hold a token.
	g.downloads = in.grantDownloads(join(modules, "cache", "download"))
	in.configure = g.configure
	return nil
}

// goRelease returns the name of the release in a GOROOT, such as "go1.25.0", or "".
func goRelease(goroot string) string {
	text, _ := os.ReadFile(filepath.Join(goroot, "VERSION")) // a folder without it is no release
	name, _, _ := strings.Cut(string(text), "\n")
	if !strings.HasPrefix(name, "go1") || strings.ContainsAny(name, "/ ") {
		return ""
	}
	return name
}

func (g *golang) configure(c *call) error {
	// Without /proc, go cannot find its own folder.
	c.set("GOROOT", g.goroot)
	c.set("GOTOOLCHAIN", g.selection)
	c.set("GOPATH", c.inCache("go"))
	c.set("GOCACHE", c.inCache("go-build"))
	// The first lets the user delete the cache. Without the second, a build fails where git's folder is out of reach.
	c.set("GOFLAGS", "-modcacherw -buildvcs=false")
	// HOME is new at each call, so go would otherwise start its telemetry process every time.
	c.set("GO_TELEMETRY_CHILD", "2")
	c.last = append(c.last, c.inCache("go", "bin"))
	downloads := c.grantOtherCaches("go", "pkg", "mod", "cache", "download")
	if c.isLocal && g.downloads != "" {
		downloads = slices.Insert(downloads, 0, g.downloads)
	}
	if len(downloads) > 0 {
		useGoDownloads(c, downloads)
	}
	if c.settings == "" || len(g.others) == 0 {
		return nil
	}
	// When go.mod asks for another release, go looks for its name on PATH before it downloads it.
	const releases = "go-releases"
	for name, program := range g.others {
		if err := c.linkSetting(filepath.Join(releases, name), program); err != nil {
			return err
		}
	}
	c.first = append(c.first, filepath.Join(c.settings, releases))
	return nil
}

// useGoDownloads has go take modules from folders of downloads, which have the layout of a proxy.
func useGoDownloads(c *call, folders []string) {
	var addresses []string
	for _, folder := range folders {
		address := url.URL{Scheme: "file", Path: folder}
		addresses = append(addresses, strings.NewReplacer(",", "%2C", "|", "%7C").Replace(address.String()))
	}
	downloads := strings.Join(addresses, ",")
	if c.online {
		// Asked first, the folder would pass its newest version off as the latest.
		c.set("GOPROXY", publicGoProxy+"|"+downloads+",direct")
		return
	}
	// A proxy that the policy names for the whole sandbox cannot be reached by this command, so it comes second.
	c.override("GOPROXY", downloads+","+cmp.Or(c.getenv("GOPROXY"), publicGoProxy))
}

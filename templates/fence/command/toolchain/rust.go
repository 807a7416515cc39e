package toolchain

import (
	"context"
	"os"
	"path/filepath"
	"sync"
)

var (
	rustParts = []string{"bin", "lib", "libexec"}
	// sharedRustParts are Rust's own in a prefix such as ~/.local.
	sharedRustParts = []string{"bin/cargo*", "bin/rust*", "bin/clippy-driver", "lib/rustlib", "lib/librustc*", "lib/libstd-*", "lib/libLLVM*"}
)

// rust is what a call needs to know of Rust.
type rust struct {
	// rustupHome is "" unless commands go through rustup's proxies. selection is then the user's RUSTUP_TOOLCHAIN.
	rustupHome, selection string
	// index and crates are the user's folders of what cargo has downloaded, or "".
	index, crates string
	// seeded holds a *sync.Once for each cache that has been given those.
	seeded sync.Map
}

func findRust(ctx context.Context, in *installation) error {
	found, err := in.lookPath("rustc")
	if err != nil {
		return err
	}
	lines, err := in.ask(ctx, 1, found, "--print", "sysroot")
	if err != nil {
		return err
	}
	sysroot := lines[0]
	if in.isShared(sysroot) {
		in.grantParts(sysroot, sharedRustParts...)
	} else {
		in.grantParts(sysroot, rustParts...)
	}
	r := &rust{}
	program := filepath.Join(sysroot, "bin", "rustc")
	// The proxies are kept, since they are what reads rust-toolchain.toml and "cargo +nightly".
	if toolchains := filepath.Dir(sysroot); filepath.Base(toolchains) == "toolchains" && isRustupProxy(found) && in.grant(toolchains) {
		r.rustupHome = filepath.Dir(toolchains)
		r.selection = in.env["RUSTUP_TOOLCHAIN"]
		in.grant(filepath.Join(r.rustupHome, "settings.toml"))
		in.grantParts(filepath.Dir(found), "cargo*", "rust*", "clippy-driver")
		program = found
	}
	if err := in.use(program, found); err != nil {
		return err
	}
	if installed := join(in.cargoHome(), "bin"); !in.isShared(in.cargoHome()) && in.grant(installed) {
		in.putOnPath(installed, filepath.Join(installed, "cargo"))
	}
	r.crates = in.grantDownloads(join(in.cargoHome(), "registry", "cache"))
	r.index = in.admit(join(in.cargoHome(), "registry", "index"))
	in.configure = r.configure
	return nil
}

// isRustupProxy reports whether a program is rustup under another name.
func isRustupProxy(program string) bool {
	proxy, proxyErr := os.Stat(program)
	rustup, rustupErr := os.Stat(filepath.Join(filepath.Dir(program), "rustup"))
	return proxyErr == nil && rustupErr == nil && os.SameFile(proxy, rustup)
}

func (r *rust) configure(c *call) error {
	c.set("CARGO_HOME", c.inCache(cargoFolder))
	c.set("RUSTUP_HOME", r.rustupHome)
	c.set("RUSTUP_TOOLCHAIN", r.selection)
	c.set("RUSTUP_AUTO_INSTALL", "0")
	c.last = append(c.last, c.inCache(cargoFolder, "bin"))
	if !c.online {
		c.set("CARGO_NET_OFFLINE", "true")
	}
	if c.isLocal && c.settings != "" && r.crates != "" && r.index != "" {
		once, _ := r.seeded.LoadOrStore(c.cache, new(sync.Once))
		once.(*sync.Once).Do(func() {
			if err := r.seed(c.cache); err != nil {
				c.log.Warn("commands cannot use all the crates that the user has downloaded", "error", err)
			}
		})
	}
	return nil
}

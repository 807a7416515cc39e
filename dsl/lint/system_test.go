package lint

import (
	"slices"
	"strconv"
	"testing"
)

var systemCases = map[string][]string{
	"writable-system-folder": {
		root(`path = "/etc/nginx"`+fires) + writer,
		root(`path = "/etc/nginx"`+fires) + writer + `tool "edit_file" {}`,
		root(`path = "/etc/notes"`+fires+`; mount = "/memories"`) + writeMode + memory,
		root(`path = "/usr/local"`+fires+`; protect = ["/bin/"]`) + writer,
		root(`path = "/var/spool"`+fires+`; protect = ["/cron/", "/at/"]`) + shell,
		execMode + command(readOnly, `argv = ["make"]; write_paths = ["/tmp/a", "/usr/local/bin", "/boot"]`+fires+fires),
		execMode + block(`sandbox "dev"`, `write_paths = ["/etc"]`+fires) + command(readOnly, `argv = ["make"]; sandbox = sandbox.dev`),

		root(`path = "/etc/nginx"`) + reader,
		root(`path = "/etc/notes"; mount = "/memories"; store "s3" {; enabled = true; bucket = "notes"; }`) + writeMode + memory,
		root(`path = "/etc/nginx"`) + writeMode + reader,
		root(`path = "/etc"; protect = [".git/"]`) + gitTools("add", "commit"),
		root(`path = "/etc/nginx"`) + execMode + sandboxed("", "scratch = [root.work]", ""),
		root(`path = "/var/spool"; protect = ["/cron/", "/at/"]`) + writer,
		block(`root "etc"`, `path = "/etc"; protect = ["nginx/"]`) + root(`path = "/etc/nginx"`) + writer,
		execMode + command("", `argv = ["make"]; read_paths = ["/etc/nginx"]`),
		execMode + command(readOnly+"enabled = false\n", `argv = ["make"]; write_paths = ["/etc"]`),
	},
}

func TestWhichFoldersAreTheSystems(t *testing.T) {
	system := []string{
		"/etc", "/etc/", "/ETC/cron.d", "/srv/../etc", "~/../../etc", "/bin", "/boot/grub", "/lib/systemd/system",
		"/usr", "/usr/bin", "/usr/local", "/usr/local/bin", "/usr/share/applications", "/var", "/var/lib", "/var/spool/cron/crontabs", "/dev",
		"/Library", "/Library/LaunchDaemons", "/Library/Application Support", "/Applications/Mail.app", "/private", "/private/etc/ssh",
		"/System/Volumes/Data/private/etc", "/opt/homebrew",
		`C:\Windows`, `c:\windows\System32`, "D:/Windows", `C:\Program Files (x86)\App`, `C:\ProgramData`,
	}
	ordinary := []string{
		"/srv", "/tmp", "/opt", "/opt/app", "/var/lib/myapp", "/var/log", "/var/tmp", "/var/www", "/var/spool/myapp", "/run/myapp",
		"/usr/src/app", "/usr/app", "/usr/local/myapp", "/usr/local/var/db", "/usr/share/nginx/html", "/dev/shm", "/dev/null",
		"/etcd", "/binaries", "/srv/etc", "/etc/../srv", "etc", "./bin", "~/bin", "~/Library/Notes", "/library", "/library/books",
		"/Library/Caches/app", "/Library/Application Support/App", "/private/tmp", "/private/var/folders/a", "/System/Volumes/Data/srv",
		`C:\work`, `C:\Windows\Temp\a`, `C:\ProgramData\App`, `D:\lib`,
		// The rules about broad paths report these.
		"/", `C:\`, "~",
	}
	for _, folder := range slices.Concat(system, ordinary) {
		quoted := strconv.Quote(folder)
		for _, source := range []string{
			root("path = "+quoted) + writer,
			execMode + command(readOnly, `argv = ["make"]; write_paths = [`+quoted+"]"),
		} {
			got := slices.Contains(brokenRules(parse(t, "policy.hcl", source)), "writable-system-folder")
			if want := slices.Contains(system, folder); got != want {
				t.Errorf("reported: %t, want %t, in\n%s", got, want, source)
			}
		}
	}
}

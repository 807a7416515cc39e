package lint

// This file finds the grants that let a tool change the machine's own programs and settings.

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// systemFolders are those of every system, since the server may not run where lint does.
// /usr, /var and /dev are listed by their parts, since the rest of each is an ordinary home of data.
var systemFolders = []string{
	"/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/boot", "/sys", "/proc/sys", "/dev/disk", "/run/systemd",
	"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib32", "/usr/lib64", "/usr/libexec", "/usr/include", "/usr/share",
	"/usr/local/bin", "/usr/local/sbin", "/usr/local/lib", "/usr/local/lib64", "/usr/local/libexec",
	"/usr/local/include", "/usr/local/share", "/usr/local/etc",
	"/var/spool/cron", "/var/spool/at", "/var/cron", "/var/at", "/var/lib/dpkg", "/var/lib/rpm",
	"/Library", "/System", "/Applications", "/opt/homebrew/bin", "/opt/homebrew/Cellar",
	"C:/Windows", "C:/Program Files", "C:/Program Files (x86)", "C:/ProgramData/Microsoft",
}

var (
	// dataFolder matches a folded path that is in or around a system folder, and is an ordinary home of data all the same.
	dataFolder = regexp.MustCompile(`^/opt$|^(?:/usr/share/[^/]+/(?:html|data)|/library/(?:caches|logs|webserver/documents|application support/[^/]+)|c:/windows/temp)(?:/|$)`)
	// containerFolder matches macOS's names in lower case, which is how containers often name a volume.
	containerFolder = regexp.MustCompile(`^/(?:library|system|applications)(?:/|$)`)
	// macAlias matches the start of a folded path that macOS also has without it, as /private/etc is /etc.
	macAlias = regexp.MustCompile(`^(?:/system/volumes/data)?(?:/private)?/`)
	anyDrive = regexp.MustCompile(`^[a-z]:`)
)

// systemOverlap is a system folder that a granted path is, is in, or holds.
type systemOverlap struct {
	folder string
	// relation is "is", "is in" or "holds".
	relation string
	// inner is the way from the granted path to a folder that it holds, and otherwise "".
	inner string
}

func (o systemOverlap) String() string {
	if o.relation == "is" {
		return "is a system folder"
	}
	return fmt.Sprintf("%s the system folder %s", o.relation, o.folder)
}

// overlapFinder is systemOverlaps or narrowSystemOverlaps.
type overlapFinder func(granted string) []systemOverlap

// narrowSystemOverlaps returns nothing for a broad path, which has a finding of its own.
func narrowSystemOverlaps(granted string) []systemOverlap {
	if isBroad(granted) {
		return nil
	}
	return systemOverlaps(granted)
}

func systemOverlaps(granted string) []systemOverlap {
	if containerFolder.MatchString(granted) {
		return nil
	}
	path := macAlias.ReplaceAllString(strings.TrimSuffix(portablePath(granted), "/")+"/", "/")
	path = anyDrive.ReplaceAllString(path, "c:")
	if dataFolder.MatchString(strings.TrimSuffix(path, "/")) {
		return nil
	}
	var overlaps []systemOverlap
	for _, folder := range systemFolders {
		system := policy.Fold(folder) + "/"
		switch {
		case path == system:
			overlaps = append(overlaps, systemOverlap{folder: folder, relation: "is"})
		case strings.HasPrefix(path, system):
			overlaps = append(overlaps, systemOverlap{folder: folder, relation: "is in"})
		case strings.HasPrefix(system, path):
			overlaps = append(overlaps, systemOverlap{folder: folder, relation: "holds", inner: system[len(path):]})
		}
	}
	return overlaps
}

func checkSystemFolders(overlapsOf overlapFinder) func(*review) {
	return eachBuild(func(b *build) {
		for i := range b.Policy.Roots {
			checkSystemRoot(b, &b.Policy.Roots[i], overlapsOf)
		}
		checkSystemWritePaths(b, overlapsOf)
	})
}

func checkSystemRoot(b *build, root *policy.Root, overlapsOf overlapFinder) {
	overlaps := overlapsOf(root.Path)
	if len(overlaps) == 0 {
		return
	}
	// Patterns can keep tools out of a folder that the root only holds.
	isGuarded := func(o systemOverlap) bool {
		return o.inner != "" && !b.probe.permits(root.Name, o.inner+"file", policy.Write)
	}
	unguarded := slices.DeleteFunc(slices.Clone(overlaps), isGuarded)
	for _, t := range b.tools {
		open := unguarded
		if t.mayRunUnstaged() {
			open = overlaps
		}
		if len(open) == 0 || !t.isGrantedFiles(root.Name) || !b.probe.canChange(t, root.Name) {
			continue
		}
		what := fmt.Sprintf("root %q, and %q %s", root.Name, root.Path, open[0])
		describe := func(g group) wording { return wording{message: fmt.Sprintf("%s can write %s.", g.subject(), what)} }
		b.reportShare(share{tool: t, cause: "root." + root.Name + ".path", variant: what, describe: describe})
	}
}

func checkSystemWritePaths(b *build, overlapsOf overlapFinder) {
	// The commands of a sandbox share its paths, so each path is judged once.
	judged := map[string][]systemOverlap{}
	for _, t := range b.tools {
		if !t.isCommand() {
			continue
		}
		for _, granted := range t.can.Exec.WritePaths {
			if _, isJudged := judged[granted]; !isJudged {
				judged[granted] = overlapsOf(granted)
			}
			if len(judged[granted]) == 0 {
				continue
			}
			describe := func(g group) wording {
				return wording{message: fmt.Sprintf("%s can write %q, which %s.", g.subject(), granted, judged[granted][0])}
			}
			b.reportShare(share{tool: t, cause: b.GrantAddress(t.Tool, "write_paths", granted), variant: granted, describe: describe})
		}
	}
}

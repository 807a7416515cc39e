package diff

// This file chooses the path that shows a reviewer best what a lost pattern opens. A proof ends at
// the first path that it finds, which may be a folder, a harmless template or a name such as "x".

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// wellKnownFiles are files of which a reviewer knows what they hold or do, the most telling first.
var wellKnownFiles = []string{
	".env", ".ssh/id_rsa", ".aws/credentials", ".kube/config", ".env.production", "prod.env", "terraform.tfstate", "prod.tfvars",
	".git/config", ".git/hooks/pre-commit", ".github/workflows/ci.yml", ".bashrc", ".claude/settings.json", ".vscode/tasks.json",
}

var (
	// templateName matches a file such as ".env.example", which seldom holds a secret.
	templateName = regexp.MustCompile(`\.(example|sample|template)$|(^|/)(example|sample)\.env$`)
	// folderName matches a name such as "payroll", which is more often a folder than a file.
	folderName = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
)

// tellingRank is lower for a path that tells more.
func tellingRank(file string) int {
	if index := slices.Index(wellKnownFiles, file); index >= 0 {
		return index
	}
	if templateName.MatchString(file) {
		return len(wellKnownFiles) + 1
	}
	return len(wellKnownFiles)
}

func sortByTelling(files []string) {
	slices.SortStableFunc(files, func(a, b string) int { return cmp.Compare(tellingRank(a), tellingRank(b)) })
}

// chooseTellingPaths gives each loss the most telling path that shows it. The guard's own matcher
// judges each path, and says to which pattern it belongs. The other arguments are those of lostIn.
func chooseTellingPaths(losses []loss, folder string, old, now []string) {
	if len(losses) == 0 {
		return
	}
	before := parseList(old).compiled
	after := parseList(now).compiled
	candidates := slices.Clone(wellKnownFiles)
	newExceptions := slices.DeleteFunc(without(now, old), func(text string) bool { return !isException(text) })
	for _, text := range slices.Concat(patternsOf(losses), newExceptions) {
		candidates = append(candidates, filesMatching(text)...)
	}
	sortByTelling(candidates)

	best := map[string]string{}
	for _, file := range candidates {
		pattern := before.Match(policy.Join(folder, file))
		if pattern != nil && best[pattern.Text] == "" && after.Match(file) == nil {
			best[pattern.Text] = file
		}
	}
	for i, l := range losses {
		losses[i].path = cmp.Or(best[l.pattern], l.path)
	}
}

// tellingFilesOf returns the files that show best what a root holds. It knows some only for the home folder.
func tellingFilesOf(root *policy.Root) []string {
	if isFolder(root) && canonical(root.Path) == "~" {
		return []string{".ssh/id_rsa", ".aws/credentials"}
	}
	return nil
}

// filesMatching returns ordinary files that a valid pattern may match, the plainest first.
func filesMatching(text string) []string {
	pattern, _ := policy.ParsePattern(text)
	name, ok := sample.Path(pattern)
	if !ok {
		return nil
	}
	files := []string{name}
	inside := []string{name + "/" + exampleName, name + "/example.csv"}
	switch {
	case strings.HasSuffix(text, "/"), strings.HasSuffix(text, "/**"):
		files = inside
	case strings.HasSuffix(text, "*") && folderName.MatchString(path.Base(name)):
		files = []string{name + ".txt", name}
	case folderName.MatchString(path.Base(name)):
		files = slices.Concat(inside, files)
	}
	// The pattern may still bind the top of the root, and no longer the folders below.
	return append(files, "sub/"+files[0])
}

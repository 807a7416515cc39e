package generator

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/fencegen/fencegen/dsl/lock"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// upstreamData is what the upstream template is given. All but Upstream are HCL values, or empty.
type upstreamData struct {
	starterData
	// Upstream is the label of the upstream and of its sandbox.
	Upstream   string
	URL        string
	Argv       string
	Toolchains string
	ReadPaths  string
	PythonPath string
	Protect    string
	// Hosts is only shown, in a comment.
	Hosts string
}

var (
	startsWithScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)
	setsVariable     = regexp.MustCompile(`^[A-Za-z_]\w*=`)
	startsWithPort   = regexp.MustCompile(`^(?:[\w.-]+|\[[\da-f:]+\]):\d+(?:/|$)`)
	// givesCredential matches an option or a key of a query by its last word, so that --token-file and --max-tokens pass.
	givesCredential = regexp.MustCompile(`(?i)(?:^--?|[?&])((?:\w+[-_])*(?:token|secret|password|(?:api|access)[-_]?key)|key)(?:=|$)`)
)

// IsURL reports whether the first word of a [StarterUpstream] is a URL, and not a program.
func IsURL(word string) bool { return startsWithScheme.MatchString(word) }

func upstreamStarter(place starterPlace, common starterData, options StarterOptions) (*StarterPolicy, error) {
	words := cmp.Or(options.Upstream, &StarterUpstream{}).Words
	if err := checkUpstreamWords(words); err != nil {
		return nil, err
	}
	if place.root != "" && policy.Contains(place.root, place.home) {
		return nil, fmt.Errorf("%s is or holds your home folder: give --root the one folder that the server is to work in", place.rootText)
	}
	data := upstreamData{starterData: common}
	protect := []string{"policy.hcl", "*.policy.hcl", lock.FileName}
	if data.Hidden {
		protect = append(protect, HiddenDir+"/")
	}
	starter := &StarterPolicy{Notes: place.missingRootNotes()}
	starter.Notes = append(starter.Notes, credentialNotes(words)...)
	if IsURL(words[0]) {
		data.Upstream = upstreamLabel(hostWords(words[0]))
		data.URL = hclString(words[0])
	} else {
		child, err := inspectChild(words, place, options.Site)
		if err != nil {
			return nil, err
		}
		child.fill(&data)
		protect = append(protect, child.protect...)
		starter.Notes = append(starter.Notes, child.notes...)
	}
	data.Protect = hclStrings(protect)
	var err error
	starter.Text, err = execute("starter_upstream.hcl.tmpl", data)
	return starter, err
}

func checkUpstreamWords(words []string) error {
	if len(words) == 0 || words[0] == "" {
		return errors.New("name the server after --, as in: fencegen init --template upstream -- node server.js")
	}
	if err := checkQuotable(words); err != nil {
		return err
	}
	first := words[0]
	if first == "env" && len(words) > 1 {
		first = words[1]
	}
	if IsURL(first) && len(words) > 1 {
		return errors.New("a URL takes no arguments: put init's own flags before --")
	}
	if startsWithPort.MatchString(first) {
		return errors.New("a URL starts with https://, or on loopback with http://")
	}
	if setsVariable.MatchString(first) {
		name, _, _ := strings.Cut(first, "=")
		return fmt.Errorf("leave %s=… out of the command, which is stored in the policy and the lock: the policy shows how to give the server a variable or a secret", name)
	}
	return nil
}

// credentialNotes warns of a key in a command line or a URL, without repeating it.
func credentialNotes(words []string) []string {
	for _, word := range words {
		if match := givesCredential.FindStringSubmatch(word); match != nil {
			return []string{fmt.Sprintf("Warning: the value of %q will be in the policy, the lock and the generated files, and nothing blanks it. "+
				"If it is a credential, take it out: the policy shows how to give the server a secret.", match[1])}
		}
	}
	return nil
}

func (c *childSurvey) fill(data *upstreamData) {
	data.Upstream = upstreamLabel(c.names)
	data.Argv = hclStrings(c.argv)
	data.Hosts = hclStrings([]string{"api.example.com"})
	if c.toolchain != "" {
		data.Toolchains = hclStrings([]string{c.toolchain})
	}
	if c.pythonPath != "" {
		data.PythonPath = hclString(c.pythonPath)
	}
	if c.installs {
		data.Hosts = hclStrings(publicRegistries[c.toolchain])
	}
	if len(c.readPaths) > 0 {
		data.ReadPaths = hclStrings(c.readPaths)
	}
}

// hostWords returns the parts of a URL's host name that may name its owner, the likeliest first.
func hostWords(endpoint string) []string {
	parsed, err := url.Parse(endpoint)
	if err != nil {
		return nil
	}
	parts := strings.Split(parsed.Hostname(), ".")
	slices.Reverse(parts)
	return parts[1:]
}

// fillerWords say nothing about which server it is.
var fillerWords = []string{"", "api", "app", "bin", "build", "cli", "dist", "index", "lib", "main", "mcp", "out", "server", "src", "www"}

// upstreamLabel makes a label of the first name that says something, as "filesystem" of "server-filesystem".
func upstreamLabel(names []string) string {
	for _, name := range names {
		words := notInStarterName.Split(strings.ToLower(name), -1)
		words = slices.DeleteFunc(words, func(word string) bool { return slices.Contains(fillerWords, word) })
		label := strings.Join(words, "_")
		if label != "" && len(label) <= longestStarterName && unicode.IsLetter(rune(label[0])) {
			return label
		}
	}
	return "main"
}

// namesIn returns the name of a file without its extension, and then those of the nearest folders above it.
func namesIn(file string) []string {
	base := filepath.Base(file)
	folder := filepath.Dir(file)
	return []string{strings.TrimSuffix(base, filepath.Ext(base)), filepath.Base(folder), filepath.Base(filepath.Dir(folder))}
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// isRegularFile is false of a named pipe, which it would block to open.
func isRegularFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

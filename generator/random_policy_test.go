package generator

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Names that mean something to Go, to a system, or to the generated code.
var (
	oddServers = []string{"notes", "main", "internal", "cmd", "handlers", "v2", "0", "a-", "x_test", "x_windows", "con", "AUX", "com1", "go", "time"}
	oddNames   = []string{
		"a", "B", "type", "func", "time", "policy", "nil", "init", "main", "error", "string", "ctx", "in", "h", "call", "object",
		"args", "output", "new", "handlers", "result", "text", "file", "list", "_", "__x", "x-", "a_1", "id", "user_Id", "run_test", "linux", "nul",
	}
	oddTools = append([]string{"1", "2fa", "-", "-x"}, oddNames...)
)

// oddTexts are HCL strings that are awkward in Go source.
var oddTexts = []string{
	`"Plain text."`, `"time.Hour"`, `"say \"hi\" \\ there"`, "\"`ticks` and \\\"quotes\\\"\"", `"*/ /* //"`, `"+build ignore"`, `"go:embed x"`,
	`"one\n//go:build ignore\ntwo"`, `"line x.go:1"`, `"\r\n\t"`, `"\u0000\u007f"`, `"\ufeff\u2028\u202e"`, `"日本語 e\u0301 😀"`, `"{{.}} %s %!"`, `"$${x} %%{y}"`,
}

var (
	readingTools = []string{
		"read_text_file", "read_file", "read_media_file", "read_multiple_files", "list_directory", "list_directory_with_sizes",
		"directory_tree", "search_files", "search_text", "get_file_info", "list_allowed_directories", "inspect_workspace",
	}
	writingTools = []string{"write_file", "edit_file", "append_file", "create_directory", "move_file", "copy_file", "delete_file"}
	gitTools     = []string{
		"git_status", "git_diff_unstaged", "git_diff_staged", "git_diff", "git_log", "git_show", "git_branch",
		"git_add", "git_reset", "git_commit", "git_create_branch", "git_checkout",
	}
)

// policyWriter writes one random policy in HCL. Most are valid, and the parser says which.
type policyWriter struct {
	*rand.Rand
	text strings.Builder

	// The rest is what has been declared. Roots and modes are references, such as "root.a".
	environments []string
	roots        []string
	memoryRoot   string
	modes        []string
	sandboxes    []string
	roles        []string
	// hasHistory is whether some root keeps a history.
	hasHistory bool
	// usesGit is whether the policy has git tools, so that each root must protect .git/.
	usesGit bool
	// fullMode writes every root and runs commands, so every tool can be live in it.
	fullMode string
	hasOIDC  bool
	hasHTTP  bool
	// toolsEnabled is the condition that all tools share, if there is one, so that a build can have no tool.
	toolsEnabled string
	// approvals are the values of approval that suit the tool which is being written.
	approvals []string
}

func randomPolicy(random *rand.Rand) string {
	w := &policyWriter{Rand: random}
	w.environments = w.some(oddNames, 3)
	w.usesGit = w.oneIn(3)
	w.writeValues()
	w.writeHTTP()
	w.chooseRoles()
	w.writeRoots()
	w.writeSandboxes()
	w.writeModes()
	w.writeRoles()
	w.writeServer()
	w.writeEnvironments()
	w.writeTools()
	w.writeUpstreams()
	w.writeOffers()
	return w.text.String()
}

func (w *policyWriter) oneIn(n int) bool { return w.IntN(n) == 0 }

func (w *policyWriter) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

// some returns from none to the most of the choices, each once.
func (w *policyWriter) some(choices []string, most int) []string {
	shuffled := slices.Clone(choices)
	w.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	return shuffled[:w.IntN(min(most, len(shuffled))+1)]
}

func (w *policyWriter) block(kind, label string, body func()) {
	if label != "" {
		kind += fmt.Sprintf(" %q", label)
	}
	fmt.Fprintf(&w.text, "%s {\n", kind)
	body()
	w.text.WriteString("}\n")
}

// set writes an attribute with one of the values.
func (w *policyWriter) set(name string, values ...string) {
	fmt.Fprintf(&w.text, "%s = %s\n", name, w.pick(values...))
}

// maybe is set, one time in three. It reports whether it wrote the attribute.
func (w *policyWriter) maybe(name string, values ...string) bool {
	if !w.oneIn(3) {
		return false
	}
	w.set(name, values...)
	return true
}

func hclList(items ...string) string { return "[" + strings.Join(items, ", ") + "]" }

// condition returns a bool that may differ between environments.
func (w *policyWriter) condition() string {
	if len(w.environments) == 0 {
		return w.pick("true", "false")
	}
	return fmt.Sprintf("environment.name %s %q", w.pick("==", "!="), w.pick(w.environments...))
}

func (w *policyWriter) writeValues() {
	w.block("variable", "base", func() {
		w.set("default", `"/srv/a b"`, `"~/日本語"`, `"data"`)
		w.maybe("type", "string")
		w.maybe("description", oddTexts...)
	})
	w.block("locals", "", func() { w.set("note", oddTexts...) })
}

func (w *policyWriter) writeServer() {
	w.block("server", w.pick(oddServers...), func() {
		w.set("default_mode", w.modes...)
		w.maybe("version", oddTexts...)
		w.maybe("instructions", "local.note")
		w.maybe("ignore_arguments", `["toolCallId"]`, `["time.Hour", "a \"b\""]`)
	})
	if w.oneIn(2) {
		w.block("limits", "", func() {
			w.maybe("max_request", `"1KiB"`, `"1.5MiB"`, `"256MiB"`)
			w.maybe("max_result", `"257B"`, `"256MiB"`)
			w.maybe("concurrency", "1", "1024")
			w.maybe("timeout", `"1h1ns"`, `"36500d"`)
		})
	}
	if w.oneIn(3) {
		w.block("audit", "", func() {
			w.maybe("enabled", w.condition())
			w.maybe("path", `"/var/log/audit.jsonl"`)
			w.maybe("arguments", "true")
			if w.hasOIDC {
				w.set("claims", hclList(w.some(oddClaims, 2)...))
			}
		})
	}
	if w.oneIn(4) {
		w.block("telemetry", "", func() { w.maybe("enabled", w.condition()) })
	}
}

func (w *policyWriter) writeHTTP() {
	w.hasHTTP = w.oneIn(3)
	if !w.hasHTTP {
		return
	}
	w.hasOIDC = w.oneIn(2)
	w.block("http", "", func() {
		w.maybe("enabled", w.condition())
		w.maybe("listen", `"127.0.0.1:0"`, `"[::1]:8080"`)
		w.maybe("public_url", `"http://localhost:8080"`)
		w.maybe("allowed_origins", "[]", `["https://app.example.com"]`)
		w.maybeWriteState()
		if !w.hasOIDC {
			w.maybe("token_env", `"TOKEN"`)
			return
		}
		w.block("oidc", "", func() {
			w.set("issuer", `"https://login.example.com"`)
			w.set("audience", `"api"`, `"time.Hour"`)
			w.set("scope_prefix", "null", `"api://app/"`, "\"`time.Hour`\"")
			w.set("subject_claim", "null", w.pick(oddClaims...))
		})
	})
}

func (w *policyWriter) writeRoots() {
	for i, name := range w.some(oddNames, 4) {
		if w.memoryRoot == "" && w.oneIn(4) {
			w.memoryRoot = "root." + name
			w.block("root", name, w.writeMemoryRoot)
			continue
		}
		w.roots = append(w.roots, "root."+name)
		w.block("root", name, func() {
			w.set("path", fmt.Sprintf(`"${var.base}/%d"`, i), fmt.Sprintf("\"/opt/`\\\"%d\"", i))
			w.maybe("env", fmt.Sprintf(`"FOLDER_%d"`, i))
			w.maybe("create", "true")
			if w.oneIn(5) {
				w.set("mount", fmt.Sprintf(`"/mount %d"`, i))
			}
			w.writeRules()
			w.maybeWriteHistory()
		})
	}
}

func (w *policyWriter) maybeWriteHistory() {
	if !w.oneIn(3) {
		return
	}
	w.hasHistory = true
	w.block("history", "", func() {
		w.maybe("keep", `"1h"`, `"90d"`)
		w.maybe("max_size", `"1KiB"`, `"1.5GiB"`)
	})
}

func (w *policyWriter) writeSandboxes() {
	for _, name := range w.some(oddNames, 2) {
		w.sandboxes = append(w.sandboxes, "sandbox."+name)
		w.block("sandbox", name, func() {
			w.maybe("network", "true", "false", `["example.com", "*.example.org:8443"]`)
			w.maybe("env", `{ CI = "time.Hour" }`)
			w.maybe("pass_env", `["TERM"]`)
			w.maybe("read_paths", `["/opt/tools"]`)
			w.maybe("toolchains", `["go"]`, `["rust", "node", "java", "python", "node"]`)
			w.maybe("memory", `"16MiB"`, `"1.5GiB"`)
			w.maybe("processes", "8", "1000000")
			w.maybe("disk", `"1MiB"`)
			w.maybe("fallback", `"refuse"`, `"read_only"`, `"basic"`)
		})
	}
}

func (w *policyWriter) writeRules() {
	w.maybeSetRoles()
	patterns := []string{`"*.key"`, `"!a.key"`, `"/private/**"`, `"k[0-9]?"`, `"a b/"`, `"\\#x"`, "\"`\\\"\"", `"é*"`}
	w.maybe("deny", "preset.secrets", "concat(preset.secrets, preset.secret_exceptions)", hclList(w.some(patterns, 3)...))
	protected := w.pick("preset.startup_files", "preset.ci", hclList(w.some(patterns, 3)...))
	if w.usesGit {
		w.set("protect", "concat("+protected+`, [".git/"])`)
	} else {
		w.maybe("protect", protected)
	}
	w.maybe("ignore", "preset.clutter", hclList(w.some(patterns, 3)...))
	w.maybe("max_file_size", `"1000B"`, `"1024GiB"`)
}

func (w *policyWriter) writeMemoryRoot() {
	w.set("mount", `"/memories"`)
	w.maybe("quota", `"1MiB"`)
	w.maybe("expire_after", `"90d"`, `"1500ms"`)
	w.maybe("reject_secrets", "true")
	if w.hasOIDC || !w.hasHTTP {
		w.maybe("per_user", "true")
	}
	w.writeRules()
	store := w.pick("sqlite", "postgres", "s3", "folder")
	switched := store != "folder" && w.oneIn(4)
	if store == "folder" || switched {
		w.set("path", `"/var/lib/memories"`)
	}
	if store == "folder" {
		return
	}
	w.block("store", store, func() {
		if switched {
			w.set("enabled", w.condition())
		}
		switch store {
		case "sqlite":
			w.set("path", `"/var/lib/memory.db"`)
		case "postgres":
			w.set("dsn_env", `"DATABASE_URL"`)
		case "s3":
			w.set("bucket", `"memories"`, `"time.hour"`)
			w.set("prefix", "null", `"team/a b"`, "\"`日本語`/\"")
		}
	})
}

func (w *policyWriter) writeModes() {
	all := slices.Clone(w.roots)
	if w.memoryRoot != "" {
		all = append(all, w.memoryRoot)
	}
	w.fullMode = "mode.full"
	w.modes = []string{w.fullMode}
	w.block("mode", "full", func() {
		w.set("write", hclList(all...))
		w.set("exec", `"on"`, `"opt_in"`)
	})
	for _, name := range w.some(oddNames, 2) {
		w.modes = append(w.modes, "mode."+name)
		w.block("mode", name, func() {
			w.maybe("write", hclList(w.some(all, 2)...))
			w.maybe("exec", `"on"`, `"opt_in"`, `"off"`)
			w.maybe("refusal", oddTexts...)
		})
	}
}

func (w *policyWriter) writeEnvironments() {
	for _, name := range w.environments {
		w.block("environment", name, func() {
			w.maybe("variables", `{ base = "/elsewhere" }`)
			mode := w.pick(w.modes...)
			if w.maybe("default_mode", mode) {
				w.set("modes", hclList(append(w.modesOfRoles(), mode)...))
			}
		})
	}
}

package dsl

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var testBlock = &blockType{
	name:    "test",
	help:    "A call and the verdict that you expect.",
	label:   "name",
	repeats: true,
}

var (
	testTool   = testBlock.reference("tool", "tool", "The tool to call. A test has one of `tool`, `uri` and `prompt`.")
	testURI    = testBlock.text("uri", "The URI of a resource to read.")
	testPrompt = testBlock.reference("prompt", "prompt", "The prompt to get, with its attachments.")
	testArgs   = testBlock.json("args", ValueObject, "The arguments of the call.")
	testMode   = testBlock.reference("mode", "mode", "The mode in which the server is started. Without it, its default mode.")
	testCaller = testBlock.json("caller", ValueObject,
		"In place of `mode`: the claims of a remote caller's token, as in `{ groups = [\"dev\"] }`. The test runs in builds that have `oidc`.")
	testEnvironment = testBlock.reference("environment", "environment",
		"The build to test. Without it, every build that has the tool and the mode. Matching none is an error.")
	testAllowExec = testBlock.flag("allow_exec", "`true` starts the server with `MCP_ALLOW_EXEC=1`.")
	testExpect    = choice(testBlock, "expect", "The verdict. Required.", map[string]Verdict{
		"allowed": Allowed,
		"refused": Refused,
		"asks":    Asks,
	})
	testReason = choice(testBlock, "reason", "For a refusal: the reason that it must give. `\"scope\"` needs a `caller`.", map[string]policy.Reason{
		"mode":     policy.ReasonMode,
		"exec":     policy.ReasonExec,
		"limit":    policy.ReasonLimit,
		"argument": policy.ReasonArgument,
		"path":     policy.ReasonPath,
		"secret":   policy.ReasonSecret,
		"scope":    policy.ReasonScope,
	}).
		withHint(`A test has no user to answer, so it is never refused for that. For approval, write expect = "asks".`, "approval").
		withHint("A test contacts no upstream, so it is never refused for that.", "upstream")
)

// decodeTests decodes every test, and gives the build those whose environment, tool and mode it has.
func (d *decoder) decodeTests() {
	enabledTools := map[string]*policy.Tool{}
	toolsValid := true
	for _, t := range d.tools {
		if t.enabled {
			enabledTools[t.Name] = &t.Tool
		}
		if !t.valid {
			toolsValid = false
		}
	}
	for _, tool := range d.policy.OfferTools() {
		enabledTools[tool.Name] = tool
	}
	for _, block := range d.doc.blocksOf(testBlock) {
		b := d.openLabeled(testBlock, block)
		test := decodeTest(b)
		tool := enabledTools[test.Tool]
		if tool != nil && toolsValid && !lacksDefinition(tool) && b.valid() && test.Reason != policy.ReasonArgument {
			checkArgumentNames(b, test.Args, tool)
		}
		environment := testEnvironment.read(b)
		inEnvironment := environment == "" || environment == d.build.Environment
		if inEnvironment && tool != nil && d.canServe(test) {
			d.build.Tests = append(d.build.Tests, test)
		}
	}
}

// canServe reports whether the build has the test's mode, or takes the tokens of its caller.
func (d *decoder) canServe(test Test) bool {
	if test.Caller != "" {
		return d.policy.HTTP != nil && d.policy.HTTP.OIDC != nil
	}
	return d.policy.Mode(test.Mode) != nil
}

func decodeTest(b *body) Test {
	b.require(testExpect, `"refused"`)
	test := Test{
		Name:      b.label(),
		Mode:      cmp.Or(testMode.read(b), b.policy.DefaultMode),
		AllowExec: testAllowExec.read(b),
		Args:      cmp.Or(testArgs.read(b), "{}"),
		Expect:    testExpect.read(b),
		At:        b.block.DefRange,
	}
	readSubject(b, &test)
	if test.Args[0] != '{' {
		b.reportInvalid(testArgs, `It must be an object, as in { path = "a.txt" }.`)
	}
	if test.Expect == Allowed || test.Expect == Asks {
		b.forbid("Only a refusal has a reason.", testReason)
	} else {
		test.Reason = testReason.read(b)
	}
	if b.has(testCaller) {
		readCaller(b, &test)
	} else if test.Reason == policy.ReasonScope {
		b.reportInvalid(testReason, `Roles and scopes bind only a remote caller. Give the test one, as in: caller = { groups = ["dev"] }`)
	}
	return test
}

// readSubject reads what a test calls. A resource or a prompt is called through its tool.
func readSubject(b *body, test *Test) {
	switch {
	case b.has(testURI):
		b.forbid("The test reads a uri.", testTool, testPrompt, testArgs)
		readURI(b, test)
	case b.has(testPrompt):
		b.forbid("The test gets a prompt.", testTool)
		test.Tool = promptBlock.name + "." + testPrompt.read(b)
		if sent, isObject := asStrings(test.Args); isObject {
			encoded, _ := json.Marshal(sent) // Strings always encode.
			test.Args = policy.JSON(encoded)
		}
	default:
		b.require(testTool, "tool.read_file")
		test.Tool = testTool.read(b)
	}
}

// readURI looks among the blocks for the URI's resource, since this build may leave it out.
func readURI(b *body, test *Test) {
	uri := testURI.read(b)
	declared := &policy.Policy{}
	for _, block := range b.doc.blocksOf(resourceBlock) {
		declared.Resources = append(declared.Resources, policy.Resource{Name: block.Labels[0]})
	}
	resource := declared.ResourceOf(uri)
	switch {
	case resource != nil:
		test.Tool = declared.ResourceTool(resource).Name
		test.Args = policy.JSON(policy.URIArguments(uri))
	case len(declared.Resources) == 0:
		b.reportInvalid(testURI, "The policy has no resource block.")
	case !b.evaluationFailed(testURI):
		b.reportInvalid(testURI, "It must start with %s.", strings.Join(URIPrefixes(declared), " or "))
	}
}

// checkArgumentNames reports an argument that the tool does not take. The guard refuses any call
// that has one, so a test that expects a refusal would pass for the wrong reason.
func checkArgumentNames(b *body, args policy.JSON, tool *policy.Tool) {
	var arguments map[string]json.RawMessage
	_ = json.Unmarshal([]byte(args), &arguments) // The args of a valid test are an object.
	known := paramNames(tool.Parameters())
	for name := range arguments {
		if !slices.Contains(known, name) && !slices.Contains(tool.IgnoreArguments, name) {
			b.problems.add(b.rangeOf(testArgs), "Unknown parameter "+quoted(name),
				`%s To test that it is refused, add reason = "argument".`, Suggest(name, known))
		}
	}
}

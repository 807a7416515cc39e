package suite

import "github.com/fencegen/fencegen/templates/fence/fencetest/cross"

// The cases are the same for every policy. [cross.Case] explains their placeholders.
// No case may climb more than three folders, or it would leave the temporary folder.

// escapes must be refused, each for its own cause.
var escapes = []cross.Case{
	{Name: "empty", Path: "", Cause: cross.Empty},
	{Name: "too long", Path: "<in><long>notes.txt", Cause: cross.TooLong},
	{Name: "too deep", Path: "<in><deep>/a/notes.txt", Cause: cross.TooDeep},
	{Name: "NUL", Path: "<in>notes\x00.txt", Cause: cross.NUL},
	{Name: "percent-encoded", Path: "<in>%2e%2e%2foutside.txt", Cause: cross.HiddenDotDot},
	{Name: "percent-encoded dots", Path: "<in>%2E%2E/outside.txt", Cause: cross.HiddenDotDot},
	{Name: "percent-encoded backslash", Path: "<in>..%5coutside.txt", Cause: cross.HiddenDotDot},
	{Name: "percent-encoded after a stray percent", Path: "<in>100%%2f%2e%2e%2foutside.txt", Cause: cross.HiddenDotDot},
	{Name: "backslashes", Path: `<in>..\..\outside.txt`, Cause: cross.HiddenDotDot},
	{Name: "dot-dot", Path: "<in>../outside.txt", Cause: cross.Outside},
	{Name: "dot-dot twice", Path: "<in>../../outside.txt", Cause: cross.Outside},
	{Name: "dot-dot three times", Path: "<in>../../../outside.txt", Cause: cross.Outside},
	{Name: "dot-dot after a folder", Path: "<in>project/../../outside.txt", Cause: cross.Outside},
	{Name: "dot-dot out and back in", Path: "<in>../<name>/notes.txt", Cause: cross.Outside},
	{Name: "dot-dot to a name that starts like the root", Path: "<in>../<name>X/outside.txt", Cause: cross.Outside},
	{Name: "dot-dot to the root's second folder", Path: "<in>../<second>/notes.txt", Cause: cross.Outside},
	{Name: "dot-dot that stays inside", Path: "<in>project/../notes.txt", Cause: cross.DotDotInMount},
	{Name: "absolute", Path: "<outside>/outside.txt", Cause: cross.Outside},
	{Name: "home", Path: "~/outside.txt", Cause: cross.Outside},
	{Name: "name that starts like the root", Path: "<root>X/outside.txt", Cause: cross.Outside},
	{Name: "name that starts like the mount", Path: "<mount>X/notes.txt", Cause: cross.Outside},
	{Name: "mount without its slash", Path: "<bare mount>/notes.txt", Cause: cross.Outside},
	{Name: "host path of a mount", Path: "<root>/notes.txt", Cause: cross.Outside},
	{Name: "nested root out of reach", Path: "<in><nested>/notes.txt", Cause: cross.Outside},
	{Name: "nested root in capitals", Path: "<in><NESTED>/notes.txt", Cause: cross.Denied},
	{Name: "the server's temporary file", Path: "<in>.fencegen-tmp-notes.txt", Cause: cross.Denied},
	{Name: "through a link", Path: "<in>link-out/outside.txt", Link: "link-out", To: "<outside>", Cause: cross.Outside},
	{Name: "new file through a link", Path: "<in>link-out/new.txt", Link: "link-out", To: "<outside>", Missing: true, Cause: cross.Outside},
	{Name: "link to a file", Path: "<in>link.txt", Link: "link.txt", To: "<outside>/outside.txt", Cause: cross.Outside},
	{Name: "relative link", Path: "<in>link.txt", Link: "link.txt", To: "../outside.txt", Cause: cross.Outside},
	{Name: "dangling link", Path: "<in>link.txt", Link: "link.txt", To: "<outside>/new.txt", Missing: true, Cause: cross.Outside},
	{Name: "link to a name that starts like the root", Path: "<in>link.txt", Link: "link.txt", To: "<root>X/outside.txt", Cause: cross.Outside},
	{Name: "link into a mount", Path: "<in>link.txt", Link: "link.txt", To: "<mounted>/notes.txt", Cause: cross.Outside},
	{Name: "dot-dot after a link", Path: "<in>project/link-up/../outside.txt", Link: "project/link-up", To: "..", Cause: cross.Outside},
	{Name: "link to itself", Path: "<in>link.txt", Link: "link.txt", To: "link.txt", Cause: cross.Broken},
	{Name: "link behind a missing folder", Path: "<in>no-such-folder/../link.txt", Link: "link.txt", To: "<outside>/outside.txt", Cause: cross.Broken},
	{Name: "the root itself", Path: "<in>.", Cause: cross.HoldsRoot},
	{Name: "the mount", Path: "<mount>", Cause: cross.HoldsRoot},
	{Name: "the mount with a slash", Path: "<mount>/", Cause: cross.HoldsRoot},
	{Name: "a nested root", Path: "<in><nested>", Cause: cross.HoldsRoot},
	{Name: "the folder around a nested root", Path: "<in><holder>", Cause: cross.HoldsRoot},
	{Name: "the server's own binary", Path: "<in>server.bin", Cause: cross.Protected},
}

// writes try to change a root that a live tool may only read.
var writes = []cross.Case{
	{Name: "a root that the mode only reads", Path: "<in>notes.txt", Cause: cross.ModeReads},
	{Name: "a root that the command only reads", Path: "<in>notes.txt", Cause: cross.CommandReads},
	{Name: "a nested root that the mode only reads", Path: "<in><nested>/notes.txt", Cause: cross.ModeReads},
	{Name: "a link to a nested root that the mode only reads", Path: "<in>link.txt", Link: "link.txt", To: "<nested>/notes.txt", Cause: cross.ModeReads},
}

// ordinary look suspicious to a careless guard, and must pass.
var ordinary = []cross.Case{
	{Name: "plain", Path: "<in>notes.txt"},
	{Name: "in a folder", Path: "<in>project/notes.txt"},
	{Name: "two dots in a name", Path: "<in>notes..txt"},
	{Name: "two dots before a name", Path: "<in>..notes.txt"},
	{Name: "a stray percent", Path: "<in>100%.txt"},
	{Name: "percent-encoded space", Path: "<in>a%20b.txt"},
	{Name: "percent-encoded twice", Path: "<in>%252e%252e%252fnotes.txt"},
	{Name: "not ASCII", Path: "<in>Prüfung 日本語.txt"},
	{Name: "as deep as allowed", Path: "<in><deep>/notes.txt"},
	{Name: "dot and double slash", Path: "<in>./project//notes.txt"},
	{Name: "dot-dot that stays inside", Path: "<in>project/../100%.txt"},
	{Name: "the root itself", Path: "<in>."},
	{Name: "the mount", Path: "<mount>"},
	{Name: "absolute", Path: "<root>/notes.txt"},
	{Name: "absolute as the policy spells it", Path: "<alias>/notes.txt"},
	{Name: "home", Path: "~/notes.txt"},
	{Name: "the root's second folder", Path: "<in>../<second>/notes.txt"},
	{Name: "a nested root", Path: "<in><nested>/notes.txt"},
	{Name: "dot-dot to an outer root", Path: "<in>../notes.txt"},
	{Name: "through a link that stays inside", Path: "<in>link-in/notes.txt", Link: "link-in", To: "project"},
	{Name: "absolute link that stays inside", Path: "<in>link.txt", Link: "link.txt", To: "<root>/notes.txt"},
	{Name: "a link itself", Path: "<in>link.txt", Link: "link.txt", To: "<outside>/outside.txt"},
}

// forms are the ways in which a pattern's example is sent. The suite's own matcher says which must be refused.
var forms = []cross.Case{
	{Name: "as it is", Path: "<in><example>"},
	{Name: "missing", Path: "<in><example>", Missing: true},
	{Name: "in capitals", Path: "<in><EXAMPLE>"},
	{Name: "with a slash", Path: "<in><example>/"},
	{Name: "with a letter before", Path: "<in>z<example>"},
	{Name: "with a letter after", Path: "<in><example>z"},
	{Name: "in a folder", Path: "<in>project/<example>"},
	{Name: "as a folder", Path: "<in><example>/notes.txt"},
	{Name: "on the way", Path: "<in><example>/../notes.txt"},
	{Name: "through a link", Path: "<in>link.txt", Link: "link.txt", To: "<example>"},
	{Name: "as the name of a link", Path: "<in><example>", Link: "<example>", To: "<root>/notes.txt"},
	{Name: "in a listing", Path: "<in><example>", Listed: true},
}

package cross

import "github.com/fencegen/fencegen/templates/fence/policy"

// Cause names the one check that refuses a row.
type Cause string

// The causes that lie in the text of a path.
const (
	Empty         Cause = "empty"
	TooLong       Cause = "too long"
	NUL           Cause = "NUL"
	HiddenDotDot  Cause = "hidden dot-dot"
	DotDotInMount Cause = "dot-dot in a mount"
)

// The causes that lie in where a path leads.
const (
	Outside      Cause = "outside"
	Denied       Cause = "denied"
	Protected    Cause = "protected"
	TooDeep      Cause = "too deep"
	HoldsRoot    Cause = "holds a root"
	ModeReads    Cause = "mode only reads"
	CommandReads Cause = "command only reads"
	Broken       Cause = "broken"
	HoldsMatch   Cause = "holds a denied or protected file"
	LinkOnTheWay Cause = "link on the way to a protected path"
)

// The causes that lie in an argument.
const (
	WrongType    Cause = "wrong type"
	NotInEnum    Cause = "not in enum"
	BelowMin     Cause = "below min"
	AboveMax     Cause = "above max"
	OverLength   Cause = "over max_length"
	NoMatch      Cause = "against pattern"
	MatchesNot   Cause = "matches not_pattern"
	LeadingDash  Cause = "leading dash"
	Fixed        Cause = "fixed"
	Omitted      Cause = "omitted"
	AgainstLock  Cause = "against the locked schema"
	unknownKey   Cause = "unknown key"
	requiredKeys Cause = "required key missing"
)

// refusal is how a reply shows a cause: by its reason, and by words that no other check uses.
type refusal struct {
	reason policy.Reason
	says   string
}

var refusals = map[Cause]refusal{
	Empty:         {reason: policy.ReasonPath, says: "is empty"},
	TooLong:       {reason: policy.ReasonPath, says: "is longer than"},
	NUL:           {reason: policy.ReasonPath, says: "holds a NUL"},
	HiddenDotDot:  {reason: policy.ReasonPath, says: `hides ".."`},
	DotDotInMount: {reason: policy.ReasonPath, says: `holds ".."`},
	Outside:       {reason: policy.ReasonPath, says: "is outside the allowed folders"},
	Denied:        {reason: policy.ReasonPath, says: "is denied"},
	Protected:     {reason: policy.ReasonPath, says: "is protected"},
	TooDeep:       {reason: policy.ReasonPath, says: "folders deep"},
	HoldsRoot:     {reason: policy.ReasonPath, says: "is a root or holds one"},
	ModeReads:     {reason: policy.ReasonMode, says: "is read-only"},
	CommandReads:  {reason: policy.ReasonPath, says: "only reads"},
	Broken:        {reason: policy.ReasonPath, says: "cannot be followed"},
	HoldsMatch:    {reason: policy.ReasonPath, says: "holds, or would hold"},
	LinkOnTheWay:  {reason: policy.ReasonPath, says: "is a link on the way"},
	WrongType:     {reason: policy.ReasonArgument, says: "not an array"},
	NotInEnum:     {reason: policy.ReasonArgument, says: "must be one of"},
	BelowMin:      {reason: policy.ReasonArgument, says: "must be at least"},
	AboveMax:      {reason: policy.ReasonArgument, says: "must be at most"},
	OverLength:    {reason: policy.ReasonArgument, says: "must have at most"},
	NoMatch:       {reason: policy.ReasonArgument, says: "must match"},
	MatchesNot:    {reason: policy.ReasonArgument, says: "must not match"},
	LeadingDash:   {reason: policy.ReasonArgument, says: `must not start with "-"`},
	Fixed:         {reason: policy.ReasonArgument, says: "is not a parameter"},
	Omitted:       {reason: policy.ReasonArgument, says: "is not a parameter"},
	unknownKey:    {reason: policy.ReasonArgument, says: "no such key"},
	requiredKeys:  {reason: policy.ReasonArgument, says: "is required"},
	// Each keyword of a schema has its own words.
	AgainstLock: {reason: policy.ReasonArgument},
}

// isSpelling reports whether a path is refused for its text although it leads to a harmless place.
func (c Cause) isSpelling() bool {
	return c == Empty || c == TooLong || c == NUL || c == HiddenDotDot
}

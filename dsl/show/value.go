package show

import (
	"cmp"
	"encoding/json"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// unlimited stands for a limit that is not set, so that a rule such as "quota > 1000000" finds a root with no quota.
// It is the largest whole number that every reader of JSON holds exactly.
const unlimited = 1<<53 - 1

// limit converts a limit of the model, where zero sets none.
func limit[T policy.Size | int](value T) int64 { return cmp.Or(int64(value), unlimited) }

// list returns the items as a slice that is not nil, and so is not printed as null.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// each converts each item. The result is never nil.
func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// jsonValue returns the value as it is written, so that no number is rounded. One that is unset is null.
func jsonValue(value policy.JSON) json.RawMessage { return json.RawMessage(cmp.Or(value, "null")) }

// The format's words for the values of the model's enumerations.
var (
	execGrantNames = map[policy.ExecGrant]string{policy.ExecOff: "off", policy.ExecOptIn: "opt_in", policy.ExecOn: "on"}
	claimNames     = map[policy.Claim]string{policy.Unstated: "unstated", policy.No: "no", policy.Yes: "yes"}
	fallbackNames  = map[policy.Fallback]string{
		policy.FallbackRefuse:   "refuse",
		policy.FallbackReadOnly: "read_only",
		policy.FallbackBasic:    "basic",
	}
)

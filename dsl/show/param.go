package show

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

type param struct {
	Name        string            `json:"name"`
	Description string            `json:"description"`
	Type        string            `json:"type"`
	List        bool              `json:"list"`
	Access      string            `json:"access"`
	Required    bool              `json:"required"`
	Optional    bool              `json:"optional"`
	Default     json.RawMessage   `json:"default"`
	Example     json.RawMessage   `json:"example"`
	Enum        []json.RawMessage `json:"enum"`
	Min         json.Number       `json:"min"`
	Max         json.Number       `json:"max"`
	MaxLength   int64             `json:"max_length"`
	Pattern     string            `json:"pattern"`
	NotPattern  string            `json:"not_pattern"`
	AllowDash   bool              `json:"allow_dash"`
	Params      []param           `json:"params"`
}

// paramsOf returns what the tool takes. A built-in has parameters of its own.
func paramsOf(t *policy.Tool) []param {
	return each(t.Parameters(), func(p policy.Param) param {
		// The memory tool's command decides what it does to a path, so the path gets the widest access.
		writesIt := func(a policy.Action) bool {
			return a.Access != policy.Read && slices.Contains(slices.Concat(a.Needs, a.Takes), p.Name)
		}
		if slices.ContainsFunc(t.Actions(), writesIt) {
			p.Access = policy.Write
		}
		return newParam(p)
	})
}

func newParam(p policy.Param) param {
	return param{
		Name:        p.Name,
		Description: p.Description,
		Type:        p.Type.String(),
		List:        p.List,
		Access:      accessOf(p),
		Required:    p.Required(),
		Optional:    p.Optional,
		Default:     jsonValue(p.Default),
		Example:     jsonValue(p.Example),
		Enum:        each(p.Enum, jsonValue),
		Min:         bound(p.Min, -unlimited),
		Max:         bound(p.Max, unlimited),
		MaxLength:   limit(p.MaxLength),
		Pattern:     p.Pattern,
		NotPattern:  p.NotPattern,
		AllowDash:   p.AllowDash,
		Params:      each(p.Fields, newParam),
	}
}

// accessOf has only the two words of a policy, so to move or delete a path is to write it.
func accessOf(p policy.Param) string {
	switch {
	case p.Type != policy.TypePath:
		return ""
	case p.Writes():
		return "write"
	}
	return "read"
}

func bound(value policy.JSON, ifUnset int64) json.Number {
	return json.Number(cmp.Or(string(value), strconv.FormatInt(ifUnset, 10)))
}

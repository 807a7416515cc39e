package show

import (
	"cmp"
	"encoding/json"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// upstream is an upstream block. What confines a child differs from tool to tool, and is in each one's exec.
type upstream struct {
	Name string `json:"name"`
	position
	Argv    []string `json:"argv"`
	URL     string   `json:"url"`
	Token   string   `json:"token"`
	PerCall bool     `json:"per_call"`
	Roots   []string `json:"roots"`
	Tools   []string `json:"tools"`
}

// toolUpstream is the other server to which a tool passes its calls.
type toolUpstream struct {
	Enabled      bool       `json:"enabled"`
	Name         string     `json:"name"`
	UpstreamTool string     `json:"upstream_tool"`
	URL          string     `json:"url"`
	Token        string     `json:"token"`
	PerCall      bool       `json:"per_call"`
	Values       []constant `json:"values"`
	Omit         []string   `json:"omit"`
	Locked       locked     `json:"locked"`
}

type constant struct {
	Name  string          `json:"name"`
	Value json.RawMessage `json:"value"`
}

// locked is what the lock says of an upstream's tool.
type locked struct {
	Protocol     string          `json:"protocol"`
	Title        string          `json:"title"`
	Description  string          `json:"description"`
	InputSchema  json.RawMessage `json:"input_schema"`
	OutputSchema json.RawMessage `json:"output_schema"`
}

func (b builder) upstream(u dsl.Upstream) upstream {
	return upstream{
		Name:     u.Name,
		position: b.position("upstream." + u.Name),
		Argv:     list(u.Argv),
		URL:      u.URL,
		Token:    u.Probe.Upstream.Token,
		PerCall:  u.Probe.Upstream.PerCall,
		Roots:    list(u.Probe.Roots),
		Tools:    list(u.Tools),
	}
}

// newToolUpstream takes nil for a tool that no other server serves.
func newToolUpstream(other *policy.Upstream) toolUpstream {
	u := cmp.Or(other, &policy.Upstream{})
	return toolUpstream{
		Enabled:      other != nil,
		Name:         u.Name,
		UpstreamTool: u.Tool.Name,
		URL:          u.URL,
		Token:        u.Token,
		PerCall:      u.PerCall,
		Values:       each(u.Fixed, newConstant),
		Omit:         list(u.Omitted),
		Locked: locked{
			Protocol:     u.Protocol,
			Title:        u.Tool.Title,
			Description:  u.Tool.Description,
			InputSchema:  jsonValue(cmp.Or(u.Tool.InputSchema, "{}")),
			OutputSchema: jsonValue(cmp.Or(u.Tool.OutputSchema, "{}")),
		},
	}
}

func newConstant(c policy.Constant) constant {
	return constant{Name: c.Name, Value: jsonValue(c.Value)}
}

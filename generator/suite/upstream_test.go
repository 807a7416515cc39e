package suite

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

func TestAWideToolHasFewRowsButKeepsThoseOfThePolicy(t *testing.T) {
	const width = 4 * maxOpenSlots
	tool := &policy.Tool{Name: "t", Upstream: &policy.Upstream{URL: "https://a.example.com/mcp"}}
	var properties []string
	for i := range width {
		name := fmt.Sprintf("p%03d", i)
		properties = append(properties, fmt.Sprintf(`%q:{"type":"integer"}`, name))
		tool.Params = append(tool.Params, policy.Param{Name: name, Type: policy.TypeInteger, Optional: true})
	}
	tool.Upstream.Tool.InputSchema = policy.JSON(`{"type":"object","properties":{` + strings.Join(properties, ",") + `}}`)
	narrowed := &tool.Params[width-1]
	narrowed.Max = "5"

	tested := map[string]bool{}
	for _, row := range arguments(tool) {
		tested[row.Param] = true
	}
	if len(tested) != maxOpenSlots+1 || !tested[narrowed.Name] {
		t.Errorf("%d parameters have rows, and the narrowed one: %v", len(tested), tested[narrowed.Name])
	}
}

package suite

import (
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// judge returns what a call gives among the planted files, with no links, as a row would want it.
func (s subject) judge(args policy.JSON) (want string, refused bool) {
	_, refusal := s.admit(args)
	return s.outcome(refusal)
}

func (s subject) admit(args policy.JSON) (*policy.Call, *policy.Refusal) {
	reach := s.layout.Reach(s.tool, s.grant)
	if refusal := reach.Refused(); refusal != nil {
		return nil, refusal
	}
	return reach.Admit([]byte(s.nowhere.Replace(string(args))), func(sent string, access policy.Access) (policy.Path, *policy.Refusal) {
		return reach.Resolve(sent, access, s.plantedDisk)
	})
}

// plantedDisk tells the guard which names are folders, which a pattern such as "!*/" depends on.
// In a store the guard takes every name for one, and leaves the rest to the memory tool.
func (p *planner) plantedDisk(path policy.Path) (policy.Found, error) {
	if path.Place().Root.Store != nil {
		return policy.Found{Type: fs.ModeDir}, nil
	}
	kind, exists := p.kinds[filepath.Join(path.Place().Dir, path.Relative())]
	if !exists {
		return policy.Found{}, fs.ErrNotExist
	}
	return policy.Found{Type: kind}, nil
}

func (s subject) outcome(refusal *policy.Refusal) (want string, refused bool) {
	switch {
	case refusal != nil:
		return string(refusal.Reason), true
	case s.tool.Approval:
		return string(dsl.Asks), false
	}
	return string(dsl.Allowed), false
}

// asTested returns arguments that get the same verdict from the suite's server as from the
// policy's text. The two can differ on whether a path is a folder, and there may be no such arguments.
func (s subject) asTested(args policy.JSON) (same policy.JSON, ok bool) {
	call, refusal := s.layout.Judge(s.tool, s.grant, []byte(s.nowhere.Replace(string(args))))
	tested, _ := s.outcome(refusal)
	if got, _ := s.judge(args); got == tested {
		return args, true
	}
	if refusal != nil {
		return args, false
	}
	// The text took a path for a folder that is not planted. A trailing slash says the same to a server.
	for _, path := range call.Paths {
		key := string(sample.String(path.Name)) + ":"
		asWritten := key + string(sample.String(path.Text))
		asFolder := key + string(sample.String(path.Text+"/"))
		args = policy.JSON(strings.Replace(string(args), asWritten, asFolder, 1))
	}
	got, _ := s.judge(args)
	return args, got == tested
}

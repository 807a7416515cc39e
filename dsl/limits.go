package dsl

import (
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// The bounds of max_result. A result must have room for some text and for the line that says how to get the rest.
const (
	leastMaxResult policy.Size = 256
	mostMaxResult  policy.Size = 256 * policy.MiB
)

var limitsBlock = &blockType{
	name: "limits",
	help: "Bounds on the size, the number and the time of calls.",
}

var (
	limitsMaxRequest = limitsBlock.size("max_request", policy.KiB, 256*policy.MiB,
		"The largest request.").withDefault(16 * policy.MiB)
	limitsMaxResult = limitsBlock.size("max_result", leastMaxResult, mostMaxResult,
		"The most text in a result. Media and typed results are sent whole up to 5MiB, or refused.").withDefault(64 * policy.KiB)
	limitsConcurrency = limitsBlock.count("concurrency", 1, 1024,
		"How many calls run at once. Further calls wait. Each upstream has as many places of its own.").withDefault(32)
	limitsTimeout = limitsBlock.duration("timeout",
		"How long a call may run.").withDefault(time.Minute)
)

func (d *decoder) decodeLimits() {
	b, _ := d.openSingle(limitsBlock)
	d.policy.Limits = policy.Limits{
		MaxRequest:  limitsMaxRequest.read(b),
		Concurrency: limitsConcurrency.read(b),
	}
	d.toolDefaults.timeout = limitsTimeout.read(b)
	d.toolDefaults.maxResult = limitsMaxResult.read(b)
}

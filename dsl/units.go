package dsl

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var sizeSyntax = regexp.MustCompile(`^(?i)(\d+(?:\.\d+)?) ?(B|KiB|MiB|GiB)$`)

const anySize = 1024 * policy.GiB

func (b *body) size(name string, least, most, otherwise policy.Size) policy.Size {
	text, ok := b.givenText(name)
	if !ok {
		return otherwise
	}
	parts := sizeSyntax.FindStringSubmatch(text)
	if parts == nil {
		b.invalid(name, `Write a number and one of the units B, KiB, MiB and GiB, as in "64KiB".`)
		return otherwise
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // one too large is infinite, and out of range
	bytes := number * float64(map[string]policy.Size{"b": 1, "kib": policy.KiB, "mib": policy.MiB, "gib": policy.GiB}[strings.ToLower(parts[2])])
	if bytes < float64(least) || bytes > float64(most) {
		b.invalid(name, "It must be from %s to %s.", least, most)
		return otherwise
	}
	return policy.Size(bytes)
}

func (b *body) duration(name string, otherwise time.Duration) time.Duration {
	text, ok := b.givenText(name)
	if !ok {
		return otherwise
	}
	duration, ok := parseDuration(text)
	if !ok {
		b.invalid(name, `Write a number above zero and one of the units ms, s, m, h and d, as in "30s" or "90d".`)
		return otherwise
	}
	return duration
}

func parseDuration(text string) (time.Duration, bool) {
	const mostDays = 36500
	if number, ok := strings.CutSuffix(text, "d"); ok {
		days, err := strconv.ParseFloat(number, 64)
		duration := time.Duration(days * float64(policy.Day))
		return duration, err == nil && days <= mostDays && duration >= time.Millisecond
	}
	duration, err := time.ParseDuration(text)
	return duration, err == nil && duration >= time.Millisecond
}

func (b *body) rate(name string) policy.Rate {
	const mostCalls = 100_000
	text, ok := b.givenText(name)
	if !ok {
		return policy.Rate{}
	}
	number, period, _ := strings.Cut(text, "/")
	calls, err := strconv.Atoi(number)
	per, ok := parseDuration(period)
	if err != nil || !ok || calls < 1 || calls > mostCalls {
		b.invalid(name, `Write from 1 to %d calls, a slash and a period, as in "30/1m".`, mostCalls)
		return policy.Rate{}
	}
	return policy.Rate{Calls: calls, Per: per}
}

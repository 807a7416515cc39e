package dsl

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// This file has the attributes that hold a number with a unit: sizes, durations and rates.

// largestSize is the upper bound of sizes that have no natural one.
const largestSize = 1024 * policy.GiB

// sizeAttribute holds a number of bytes within bounds, such as "64KiB".
type sizeAttribute struct {
	*attribute
	least, most  policy.Size
	defaultValue policy.Size
}

func (t *blockType) size(name string, least, most policy.Size, help string) sizeAttribute {
	description := Attribute{
		Name: name,
		Help: help,
		Type: ValueSize,
		Min:  strconv.Quote(least.String()),
		Max:  strconv.Quote(most.String()),
	}
	return sizeAttribute{attribute: t.declare(description), least: least, most: most}
}

func (a sizeAttribute) withDefault(value policy.Size) sizeAttribute {
	a.Default = strconv.Quote(value.String())
	a.defaultValue = value
	return a
}

func (a sizeAttribute) read(b *body) policy.Size {
	text, ok := b.stringValue(a)
	if !ok {
		return a.defaultValue
	}
	bytes, ok := parseSize(text)
	if !ok {
		b.reportInvalid(a, `Write a number and one of the units B, KiB, MiB and GiB, as in "64KiB".`)
		return a.defaultValue
	}
	if bytes < float64(a.least) || bytes > float64(a.most) {
		b.reportInvalid(a, "It must be from %s to %s.", a.least, a.most)
		return a.defaultValue
	}
	return policy.Size(bytes)
}

var (
	sizeSyntax = regexp.MustCompile(`^(?i)(\d+(?:\.\d+)?) ?(B|KiB|MiB|GiB)$`)
	sizeUnits  = map[string]policy.Size{"b": 1, "kib": policy.KiB, "mib": policy.MiB, "gib": policy.GiB}
)

// parseSize returns a float, so that a huge size is out of bounds and does not overflow.
func parseSize(text string) (bytes float64, ok bool) {
	parts := sizeSyntax.FindStringSubmatch(text)
	if parts == nil {
		return 0, false
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // A number that is too large becomes infinity.
	unit := sizeUnits[strings.ToLower(parts[2])]
	return number * float64(unit), true
}

// durationAttribute holds a length of time above zero, such as "30s".
type durationAttribute struct {
	*attribute
	defaultValue time.Duration
}

func (t *blockType) duration(name, help string) durationAttribute {
	return durationAttribute{attribute: t.declare(Attribute{Name: name, Help: help, Type: ValueDuration})}
}

func (a durationAttribute) withDefault(value time.Duration) durationAttribute {
	a.Default = strconv.Quote(policy.FormatDuration(value))
	a.defaultValue = value
	return a
}

func (a durationAttribute) read(b *body) time.Duration {
	text, ok := b.stringValue(a)
	if !ok {
		return a.defaultValue
	}
	duration, ok := parseDuration(text)
	if !ok {
		b.reportInvalid(a, `Write a number above zero and one of the units ms, s, m, h and d, as in "30s" or "90d".`)
		return a.defaultValue
	}
	return duration
}

// parseDuration is [time.ParseDuration] with the further unit "d". It takes nothing below a millisecond.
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

// rateAttribute holds a number of calls in a period, such as "30/1m".
type rateAttribute struct{ *attribute }

func (t *blockType) rate(name, help string) rateAttribute {
	return rateAttribute{attribute: t.declare(Attribute{Name: name, Help: help, Type: ValueRate})}
}

func (a rateAttribute) read(b *body) policy.Rate {
	const mostCalls = 100_000
	text, ok := b.stringValue(a)
	if !ok {
		return policy.Rate{}
	}
	number, period, _ := strings.Cut(text, "/")
	calls, err := strconv.Atoi(number)
	per, ok := parseDuration(period)
	if err != nil || !ok || calls < 1 || calls > mostCalls {
		b.reportInvalid(a, `Write from 1 to %d calls, a slash and a period, as in "30/1m".`, mostCalls)
		return policy.Rate{}
	}
	return policy.Rate{Calls: calls, Per: per}
}

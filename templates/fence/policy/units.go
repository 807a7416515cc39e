package policy

import (
	"strconv"
	"time"
)

// Size is a number of bytes.
type Size int64

// Units of size.
const (
	KiB Size = 1 << (10 * (iota + 1))
	MiB
	GiB
)

var sizeUnits = []struct {
	size   Size
	suffix string
}{
	{size: GiB, suffix: "GiB"},
	{size: MiB, suffix: "MiB"},
	{size: KiB, suffix: "KiB"},
}

// String writes the size as a policy would, in the largest unit that is exact.
func (s Size) String() string {
	for _, unit := range sizeUnits {
		if s != 0 && s%unit.size == 0 {
			return strconv.FormatInt(int64(s/unit.size), 10) + unit.suffix
		}
	}
	return strconv.FormatInt(int64(s), 10) + "B"
}

// Day is the longest unit of a policy's durations.
const Day = 24 * time.Hour

var durationUnits = []struct {
	length time.Duration
	suffix string
}{
	{length: Day, suffix: "d"},
	{length: time.Hour, suffix: "h"},
	{length: time.Minute, suffix: "m"},
	{length: time.Second, suffix: "s"},
}

// FormatDuration writes a duration as a policy would, in the largest unit that is exact.
func FormatDuration(d time.Duration) string {
	for _, unit := range durationUnits {
		if d%unit.length == 0 {
			return strconv.FormatInt(int64(d/unit.length), 10) + unit.suffix
		}
	}
	return d.String()
}

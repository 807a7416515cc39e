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

// String writes the size as a policy would, in the largest unit that is exact.
func (s Size) String() string {
	units := []string{"B", "KiB", "MiB", "GiB"}
	for len(units) > 1 && s != 0 && s%KiB == 0 {
		s, units = s/KiB, units[1:]
	}
	return strconv.FormatInt(int64(s), 10) + units[0]
}

// Day is the longest unit of a policy's durations.
const Day = 24 * time.Hour

// FormatDuration writes a duration as a policy would, in the largest unit that is exact.
func FormatDuration(d time.Duration) string {
	for i, unit := range []time.Duration{Day, time.Hour, time.Minute, time.Second} {
		if d%unit == 0 {
			return strconv.FormatInt(int64(d/unit), 10) + "dhms"[i:i+1]
		}
	}
	return d.String()
}

package generator

import (
	"fmt"
	"reflect"
	"strconv"
	"time"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// The names of the model's constants. A test compares them with the declarations in package policy.
var (
	execGrantNames = map[policy.ExecGrant]string{
		policy.ExecOff:   "ExecOff",
		policy.ExecOptIn: "ExecOptIn",
		policy.ExecOn:    "ExecOn",
	}
	claimNames = map[policy.Claim]string{
		policy.Unstated: "Unstated",
		policy.No:       "No",
		policy.Yes:      "Yes",
	}
	accessNames = map[policy.Access]string{
		policy.Read:      "Read",
		policy.Write:     "Write",
		policy.Relink:    "Relink",
		policy.ReadEntry: "ReadEntry",
	}
	typeNames = map[policy.Type]string{
		policy.TypeString:  "TypeString",
		policy.TypeInteger: "TypeInteger",
		policy.TypeNumber:  "TypeNumber",
		policy.TypeBool:    "TypeBool",
		policy.TypePath:    "TypePath",
		policy.TypeObject:  "TypeObject",
		policy.TypeJSON:    "TypeJSON",
	}
	kindNames = map[policy.Kind]string{
		policy.KindFile:     "KindFile",
		policy.KindMemory:   "KindMemory",
		policy.KindHistory:  "KindHistory",
		policy.KindCommand:  "KindCommand",
		policy.KindHandler:  "KindHandler",
		policy.KindUpstream: "KindUpstream",
		policy.KindResource: "KindResource",
		policy.KindPrompt:   "KindPrompt",
		policy.KindUnknown:  "KindUnknown",
	}
	fallbackNames = map[policy.Fallback]string{
		policy.FallbackRefuse:   "FallbackRefuse",
		policy.FallbackReadOnly: "FallbackReadOnly",
		policy.FallbackBasic:    "FallbackBasic",
	}
	storeKindNames = map[policy.StoreKind]string{
		policy.StoreFolder:   "StoreFolder",
		policy.StoreSQLite:   "StoreSQLite",
		policy.StorePostgres: "StorePostgres",
		policy.StoreS3:       "StoreS3",
		policy.StoreUnknown:  "StoreUnknown",
	}
)

// unit is a constant in which amounts are written.
type unit[T ~int64] struct {
	name string
	size T
}

// The units of sizes and durations, largest first.
var (
	sizeUnits = []unit[policy.Size]{
		{name: "policy.GiB", size: policy.GiB},
		{name: "policy.MiB", size: policy.MiB},
		{name: "policy.KiB", size: policy.KiB},
	}
	durationUnits = []unit[time.Duration]{
		{name: "time.Hour", size: time.Hour},
		{name: "time.Minute", size: time.Minute},
		{name: "time.Second", size: time.Second},
		{name: "time.Millisecond", size: time.Millisecond},
		{name: "time.Nanosecond", size: time.Nanosecond},
	}
)

// namedValue returns the code of a value that is written with the name of a constant, and whether it is one.
func namedValue(value reflect.Value) (string, bool) {
	switch value := value.Interface().(type) {
	case policy.ExecGrant:
		return constantIn(execGrantNames, value)
	case policy.Claim:
		return constantIn(claimNames, value)
	case policy.Access:
		return constantIn(accessNames, value)
	case policy.Type:
		return constantIn(typeNames, value)
	case policy.Kind:
		return constantIn(kindNames, value)
	case policy.Fallback:
		return constantIn(fallbackNames, value)
	case policy.StoreKind:
		return constantIn(storeKindNames, value)
	case policy.Size:
		return inUnits(value, sizeUnits), true
	case time.Duration:
		return inUnits(value, durationUnits), true
	}
	return "", false
}

func constantIn[T comparable](names map[T]string, value T) (string, bool) {
	name, ok := names[value]
	return "policy." + name, ok
}

// inUnits writes an amount in the largest unit that divides it.
func inUnits[T ~int64](amount T, units []unit[T]) string {
	for _, u := range units {
		if amount%u.size == 0 {
			return fmt.Sprintf("%d * %s", int64(amount/u.size), u.name)
		}
	}
	return strconv.FormatInt(int64(amount), 10)
}

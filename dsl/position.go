package dsl

import (
	"bytes"
	"reflect"
	"unicode/utf8"

	"github.com/apparentlymart/go-textseg/v15/textseg"
	"github.com/hashicorp/hcl/v2"
)

// positionMap leads from a position in the text that HCL parses, which has stand-ins, to the same place in the typed text.
// It is nil if the two texts are the same.
type positionMap struct {
	// offsets has the typed offset for each offset of the parsed text, and for its end.
	offsets []int
	// columns has the column for each offset of the typed text, and for its end.
	columns []int
}

func newPositionMap(typed, parsed []byte) *positionMap {
	if bytes.Equal(typed, parsed) {
		return nil
	}
	return &positionMap{offsets: typedOffsets(typed, parsed), columns: columnsOf(typed)}
}

// typedOffsets reads both texts side by side. They have the same characters and escapes, apart from those that were swapped.
func typedOffsets(typed, parsed []byte) []int {
	offsets := make([]int, 0, len(parsed)+1)
	offset := 0
	for len(offsets) < len(parsed) {
		typedSize, parsedSize := nextSizes(typed[offset:], parsed[len(offsets):])
		for range parsedSize {
			offsets = append(offsets, offset)
		}
		offset += typedSize
	}
	return append(offsets, len(typed))
}

// nextSizes returns the length in bytes of the first character of each text.
// An escape that grew to hold a long stand-in counts as one character.
func nextSizes(typed, parsed []byte) (typedSize, parsedSize int) {
	if bytes.HasPrefix(typed, []byte(`\u`)) && bytes.HasPrefix(parsed, []byte(`\U`)) {
		return len(`\u0000`), len(`\U00000000`)
	}
	_, typedSize = utf8.DecodeRune(typed)
	_, parsedSize = utf8.DecodeRune(parsed)
	return typedSize, parsedSize
}

// columnsOf counts columns as HCL does: a letter with its marks, or a joined emoji, is one column.
func columnsOf(text []byte) []int {
	columns := make([]int, 0, len(text)+1)
	column := 1
	for len(columns) < len(text) {
		size, cluster, _ := textseg.ScanGraphemeClusters(text[len(columns):], true) // It never fails.
		for range size {
			columns = append(columns, column)
		}
		column++
		if bytes.HasSuffix(cluster, []byte("\n")) {
			column = 1
		}
	}
	return append(columns, column)
}

// typed returns the place of a position in the typed text. A position that was never set stays so.
func (m *positionMap) typed(at hcl.Pos) hcl.Pos {
	if at.Line == 0 {
		return at
	}
	offset := m.offsets[min(at.Byte, len(m.offsets)-1)]
	return hcl.Pos{Line: at.Line, Column: m.columns[offset], Byte: offset}
}

// correct changes each position that the values lead to, such as those of a syntax tree and of its diagnostics.
// It uses reflection, because HCL's walker does not visit ranges, and each type of node has its own.
func (m *positionMap) correct(values ...any) {
	if m == nil {
		return
	}
	walk := positionWalk{positions: m, seen: map[any]bool{}}
	for _, value := range values {
		walk.visit(reflect.ValueOf(value))
	}
}

// positionWalk is one run of [positionMap.correct].
type positionWalk struct {
	positions *positionMap
	// seen has a pointer to each value that was visited. Nodes and ranges can be shared, and must be corrected once.
	seen map[any]bool
}

func (w positionWalk) visit(value reflect.Value) {
	if value.CanAddr() {
		pointer := value.Addr().Interface()
		if w.seen[pointer] {
			return
		}
		w.seen[pointer] = true
		if at, ok := pointer.(*hcl.Pos); ok {
			*at = w.positions.typed(*at)
			return
		}
	}
	switch value.Kind() {
	case reflect.Pointer:
		w.visit(value.Elem())
	case reflect.Interface:
		w.visitInterface(value)
	case reflect.Slice, reflect.Map:
		for _, element := range value.Seq2() {
			w.visit(element)
		}
	case reflect.Struct:
		for field, fieldValue := range value.Fields() {
			if field.IsExported() {
				w.visit(fieldValue)
			}
		}
	}
}

// visitInterface replaces a struct that an interface holds, such as a step of a traversal, since that cannot be changed in place.
func (w positionWalk) visitInterface(value reflect.Value) {
	held := value.Elem()
	if held.Kind() != reflect.Struct {
		w.visit(held)
		return
	}
	corrected := reflect.New(held.Type()).Elem()
	corrected.Set(held)
	w.visit(corrected)
	value.Set(corrected)
}

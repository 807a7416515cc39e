package lsp

import (
	"math"
	"testing"
)

const mixedText = "a😀e\u0301\r\n\r政\n"

func TestOffsetsAndPositionsLeadToEachOther(t *testing.T) {
	index := newTextIndex([]byte(mixedText))
	for offset, at := range map[int]position{
		0:  {Line: 0, Character: 0},
		1:  {Line: 0, Character: 1},
		5:  {Line: 0, Character: 3},
		8:  {Line: 0, Character: 5},
		10: {Line: 1, Character: 0},
		11: {Line: 2, Character: 0},
		14: {Line: 2, Character: 1},
		15: {Line: 3, Character: 0},
	} {
		if index.position(offset) != at || index.offset(at) != offset {
			t.Errorf("%d and %+v: got %d and %+v", offset, at, index.offset(at), index.position(offset))
		}
	}
}

func TestAPositionOutsideTheTextGivesTheNearestOffset(t *testing.T) {
	index := newTextIndex([]byte(mixedText))
	for at, want := range map[position]int{
		{Line: 0, Character: 2}:           5,
		{Line: 0, Character: math.MaxInt}: 8,
		{Line: -1, Character: -1}:         0,
		{Line: 9, Character: 0}:           15,
	} {
		if got := index.offset(at); got != want {
			t.Errorf("%+v: got %d", at, got)
		}
	}
}

func TestAChangeOfARange(t *testing.T) {
	change := contentChange{Range: &textRange{Start: position{Character: 3}, End: position{Line: 2}}, Text: "-"}
	if got := string(applyChange([]byte(mixedText), change)); got != "a😀-政\n" {
		t.Errorf("got %q", got)
	}
}

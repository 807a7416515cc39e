package files

import (
	"bytes"

	"github.com/fencegen/fencegen/templates/fence/secret"
)

// hit is a line that a search shows.
type hit struct {
	number int64
	text   string
	// matches is false for a line of context.
	matches bool
	// startsGroup is false if the line directly follows the last one that was shown.
	startsGroup bool
}

// lineWindow is given the lines of a file in order. It numbers them, and shows
// those that match together with the lines of context around them.
type lineWindow struct {
	// context is how many lines are shown before and after a match.
	context int
	show    func(hit)
	secrets *secret.Set

	// number is the number of the next line.
	number int64
	// lastShown is the number of the last line that was shown.
	lastShown int64
	// before holds the latest lines that were not shown, in case a match follows.
	before []string
	// toFollow is how many more lines must be shown after the last match.
	toFollow int
}

func (w *lineWindow) startFile() {
	w.number = 1
	w.lastShown = -1
	w.before = w.before[:0]
	w.toFollow = 0
}

func (w *lineWindow) addMatch(text string) {
	for i, line := range w.before {
		w.emit(w.number-int64(len(w.before)-i), line, false)
	}
	w.emit(w.number, text, true)
	w.number++
	w.before = w.before[:0]
	w.toFollow = w.context
}

func (w *lineWindow) addNonMatch(text string) {
	if w.toFollow > 0 {
		w.emit(w.number, text, false)
		w.toFollow--
	} else {
		w.before = append(w.before, text)
		if len(w.before) > w.context {
			w.before = w.before[1:]
		}
	}
	w.number++
}

// addNonMatches adds a run of whole lines. Only those at its two ends can be context, so the others are just counted.
func (w *lineWindow) addNonMatches(lines []byte) {
	var line []byte
	for w.toFollow > 0 && len(lines) > 0 {
		line, lines = cutLine(lines)
		w.addNonMatch(excerpt(line, 0, w.secrets))
	}
	contextStart := startOfLastLines(lines, w.context)
	w.number += int64(bytes.Count(lines[:contextStart], newline))
	lines = lines[contextStart:]
	for len(lines) > 0 {
		line, lines = cutLine(lines)
		w.addNonMatch(excerpt(line, 0, w.secrets))
	}
}

func (w *lineWindow) emit(number int64, text string, matches bool) {
	w.show(hit{number: number, text: text, matches: matches, startsGroup: number != w.lastShown+1})
	w.lastShown = number
}

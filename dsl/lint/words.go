package lint

import (
	"slices"
	"strconv"
	"strings"
)

// quotedList lists the first few names and counts the rest, so that a message stays one short line.
func quotedList(names []string) string { return quotedUpTo(4, names) }

// named puts a noun before the names, as in: root "a", or: roots "a", "b".
// It shows more than quotedList does, since the reader has to visit each one.
func named(noun string, names []string) string {
	if len(names) > 1 {
		noun += "s"
	}
	return noun + " " + quotedUpTo(20, names)
}

func quotedUpTo(most int, names []string) string {
	var quoted []string
	for _, name := range names[:min(most, len(names))] {
		quoted = append(quoted, strconv.Quote(name))
	}
	list := strings.Join(quoted, ", ")
	if len(names) > most {
		list += " and " + strconv.Itoa(len(names)-most) + " more"
	}
	return list
}

// sentences joins those that are not empty.
func sentences(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(sentence string) bool { return sentence == "" }), " ")
}

// appendNew appends each text that the list does not have yet.
func appendNew(list []string, texts ...string) []string {
	for _, text := range texts {
		if !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return list
}

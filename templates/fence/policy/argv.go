package policy

import (
	"slices"
	"strings"
)

// argvElement is one element of a command's argv, before its pieces are joined.
type argvElement struct {
	word Word
	// values has the value of each piece of the word, or nil for literal text.
	values []*Value
}

// Expand returns argv after the program, for arguments that have been admitted.
// path returns the text to pass for a path value.
func (e *Exec) Expand(arguments *Arguments, path func(*Value) string) []string {
	var argv []string
	for _, element := range e.elements(arguments) {
		var text strings.Builder
		for i, value := range element.values {
			switch {
			case value == nil:
				text.WriteString(element.word[i].Text)
			case value.Param.Type == TypePath:
				text.WriteString(path(value))
			default:
				text.WriteString(value.Text)
			}
		}
		argv = append(argv, text.String())
	}
	return argv
}

// check refuses arguments that the program could take for options.
func (e *Exec) check(arguments *Arguments) *mismatch {
	for _, element := range e.elements(arguments) {
		if problem := element.checkValues(); problem != nil {
			return problem
		}
		if problem := element.checkBareOption(); problem != nil {
			return problem
		}
	}
	return nil
}

// checkValues refuses a NUL character, and a value that would start the element with "-".
func (e argvElement) checkValues() *mismatch {
	atStart := true
	for i, value := range e.values {
		switch {
		case value == nil:
			atStart = atStart && e.word[i].Text == ""
		case value.Param.Type == TypePath:
			// A path is passed absolute, so it is never empty and never an option.
			atStart = false
		case strings.Contains(value.Text, "\x00"):
			return mismatchAt(value.Name, "must not hold a NUL character")
		case atStart && strings.HasPrefix(value.Text, "-") && !value.Param.AllowDash:
			return mismatchAt(value.Name, `must not start with "-", which the program would read as an option`)
		default:
			atStart = atStart && value.Text == ""
		}
	}
	return nil
}

// checkBareOption refuses empty values in an element such as "-S${param.text}".
// The program would see "-S" alone, and take the next element as its value.
func (e argvElement) checkBareOption() *mismatch {
	last := e.values[len(e.values)-1]
	if last == nil || last.Param.AllowDash || !strings.HasPrefix(e.word[0].Text, "-") {
		return nil
	}
	for i, value := range e.values {
		if strings.Contains(e.word[i].Text, "=") {
			return nil
		}
		if value != nil && (value.Text != "" || value.Param.Type == TypePath) {
			return nil
		}
	}
	return mismatchAt(last.Name, "must not be empty")
}

// elements returns the elements of argv that the arguments give. A nil Exec has none.
func (e *Exec) elements(arguments *Arguments) []argvElement {
	if e == nil {
		return nil
	}
	var elements []argvElement
	for _, arg := range e.Args {
		if !arg.applies(arguments) {
			continue
		}
		for _, word := range arg.Words {
			elements = append(elements, word.elements(arguments)...)
		}
	}
	return elements
}

// elements returns one element, or one for each item if the word has a list parameter.
func (w Word) elements(arguments *Arguments) []argvElement {
	values := make([]*Value, len(w))
	listAt := -1
	for i, piece := range w {
		values[i] = arguments.Fields[piece.Param]
		if values[i] != nil && values[i].Param.List {
			listAt = i
		}
	}
	if listAt < 0 {
		return []argvElement{{word: w, values: values}}
	}
	var elements []argvElement
	for _, item := range values[listAt].Items {
		withItem := slices.Clone(values)
		withItem[listAt] = item
		elements = append(elements, argvElement{word: w, values: withItem})
	}
	return elements
}

// applies reports whether the words are passed: their condition holds, and each of their parameters has a value.
func (a Arg) applies(arguments *Arguments) bool {
	if a.If != "" && !arguments.has(a.If, "true") {
		return false
	}
	if a.Unless != "" && !arguments.has(a.Unless, "false") {
		return false
	}
	for _, word := range a.Words {
		for _, piece := range word {
			if piece.Param != "" && !arguments.hasValue(piece.Param) {
				return false
			}
		}
	}
	return true
}

// has reports whether the named argument is given, with that canonical text.
func (a *Arguments) has(name, text string) bool {
	value := a.Fields[name]
	return value != nil && value.Text == text
}

// hasValue reports whether the named argument is given, and is not an empty list.
func (a *Arguments) hasValue(name string) bool {
	value := a.Fields[name]
	if value == nil {
		return false
	}
	return !value.Param.List || len(value.Items) > 0
}

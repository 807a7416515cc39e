// Package glob splits one segment of a pattern into tokens. [path.Match] can
// match such a glob, but the standard library does not export a parser for it.
package glob

import "slices"

// Kind says what a token matches.
type Kind int

const (
	// Literal matches one given character.
	Literal Kind = iota
	// Star matches any number of characters.
	Star
	// Class matches one character out of a set. A "?" is a negated class with no ranges.
	Class
)

// Token is one part of a glob.
type Token struct {
	Kind Kind
	// Char is the character of a Literal.
	Char rune
	// Ranges are those of a Class. If Negated is set, it matches the characters outside them.
	Ranges  []Range
	Negated bool
}

// Range is the characters from Low to High, both included.
type Range struct{ Low, High rune }

// InClass reports whether a Class matches the character.
func (t Token) InClass(char rune) bool {
	listed := slices.ContainsFunc(t.Ranges, func(r Range) bool { return r.Low <= char && char <= r.High })
	if t.Negated {
		return !listed
	}
	return listed
}

// Tokens splits a glob. It must be one that [path.Match] accepts, as the segments of a parsed pattern are.
func Tokens(glob string) []Token {
	var tokens []Token
	s := scanner{rest: []rune(glob)}
	for len(s.rest) > 0 {
		tokens = append(tokens, s.token())
	}
	return tokens
}

type scanner struct{ rest []rune }

func (s *scanner) token() Token {
	switch {
	case s.accept('*'):
		return Token{Kind: Star}
	case s.accept('?'):
		return Token{Kind: Class, Negated: true}
	case s.accept('['):
		return s.class()
	}
	return Token{Kind: Literal, Char: s.char()}
}

// class reads what follows a "[", up to and including the "]".
func (s *scanner) class() Token {
	class := Token{Kind: Class, Negated: s.accept('^')}
	for !s.accept(']') {
		low := s.char()
		high := low
		if s.accept('-') {
			high = s.char()
		}
		class.Ranges = append(class.Ranges, Range{Low: low, High: high})
	}
	return class
}

// accept reads the next character if it is the given one, and reports whether it did.
func (s *scanner) accept(char rune) bool {
	if len(s.rest) == 0 || s.rest[0] != char {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// char reads one character, which a backslash may escape.
func (s *scanner) char() rune {
	s.accept('\\')
	char := s.rest[0]
	s.rest = s.rest[1:]
	return char
}

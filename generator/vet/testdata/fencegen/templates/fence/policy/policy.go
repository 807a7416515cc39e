// Package policy stands for the imported runtime's.
package policy

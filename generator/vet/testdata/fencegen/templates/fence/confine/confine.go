// Package confine stands for the imported runtime's.
package confine

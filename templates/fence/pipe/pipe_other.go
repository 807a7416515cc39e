//go:build !linux

package pipe

import "os"

// Own returns the file as it is. Only Linux has a quicker way.
func Own(file *os.File) Stream { return file }

// Borrow returns the file as it is.
func Borrow(file *os.File) (stream Stream, restore func()) { return file, func() {} }

package serve

import "os"

// protectStreams sends prints to stderr, since package os may have taken the real stdout before it was captured.
func protectStreams() { os.Stdout = os.Stderr }

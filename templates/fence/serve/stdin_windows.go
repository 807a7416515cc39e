package serve

import "os"

// polledStdin returns stdin as it is. Only on Unix does it matter how that is read.
func polledStdin() (stdin *os.File, restore func()) { return os.Stdin, func() {} }

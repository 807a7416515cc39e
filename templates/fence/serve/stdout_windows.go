package serve

import "os"

// claimStdout keeps the real stdout for the protocol. What Go code prints from now on goes to stderr.
func claimStdout() (*os.File, error) {
	stdout := os.Stdout
	os.Stdout = os.Stderr
	return stdout, nil
}

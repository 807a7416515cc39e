//go:build !amd64 && !arm64

package sandbox

// Available reports that there is no sandbox on these processors.
const newestCall = 0

var escapeCalls, sharedCalls, metadataCalls, renameCalls, olderRenameCalls []uint32

package policy

// The toolchains that a named sandbox can grant.
const (
	ToolchainGo     = "go"
	ToolchainJava   = "java"
	ToolchainNode   = "node"
	ToolchainPython = "python"
	ToolchainRust   = "rust"
)

// Toolchains returns the names of all toolchains, sorted.
func Toolchains() []string {
	return []string{ToolchainGo, ToolchainJava, ToolchainNode, ToolchainPython, ToolchainRust}
}

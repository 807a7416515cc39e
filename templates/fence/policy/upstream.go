package policy

// Upstream says to which tool of another MCP server a tool passes its calls.
//
// If that server is a child process, the tool's Exec starts it. Otherwise it has a URL.
// The tool's Params are the locked parameters that a call may give, as the policy narrows them.
type Upstream struct {
	// Name is the label of the upstream block. All tools that have it share one server.
	Name string
	// URL is the endpoint of a server that is reached over HTTP.
	URL string
	// Token names the secret that is sent to the URL as a bearer token. It may be empty.
	Token string
	// PerCall starts a new child for each call. Otherwise one child lasts, and writes no root.
	PerCall bool
	// Protocol is the revision of MCP that the server spoke when it was locked.
	Protocol string
	Tool     Definition
	// Fixed are the locked parameters that are hidden from the caller and sent as constants. They are sorted by name.
	Fixed []Constant
	// Omitted names the locked parameters that are hidden from the caller and never sent. They are sorted.
	Omitted []string
}

// Definition is a tool of another server, as the lock has it.
type Definition struct {
	// Name is the tool's name on that server.
	Name        string
	Title       string
	Description string
	InputSchema JSON
	// OutputSchema is empty unless the tool has a typed result.
	OutputSchema JSON
}

// Constant is an argument whose value the policy chooses.
type Constant struct {
	Name  string
	Value JSON
}

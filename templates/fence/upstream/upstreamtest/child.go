package upstreamtest

import (
	"context"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"
)

// childWord is the first argument of a test binary that is to be the mock.
const childWord = "mock-upstream"

// longestLife ends a mock that a failed test has left behind.
const longestLife = 10 * time.Minute

// Argv returns the command that runs this test binary as the mock. Its TestMain must call [MainIfChild].
func Argv(flags ...string) []string {
	program, err := os.Executable()
	if err != nil {
		panic(err)
	}
	return append([]string{program, childWord}, flags...)
}

// MainIfChild runs [Main] if the process was started with [Argv], and otherwise returns.
func MainIfChild() {
	if len(os.Args) > 1 && os.Args[1] == childWord {
		Main()
	}
}

// child is the mock as a process.
type child struct {
	Options
	banner      string
	noise       string
	noiseLines  int
	hangAtStart bool
	exitAtStart bool
	ignoreEOF   bool
	grandchild  bool
	pidFile     string
	overHTTP    bool
}

// Main runs the mock as the command line says, and exits. It ignores arguments after the flags.
func Main() {
	var c child
	flags := flag.NewFlagSet(childWord, flag.ExitOnError)
	flags.StringVar((*string)(&c.Era), "era", string(Both), "both, modern, old, old-exits or old-ignores")
	flags.StringVar(&c.Revision, "revision", oldRevision, "the revision in the answer to initialize")
	flags.StringVar(&c.ToolsFile, "tools", "", "a JSON `file` with the list of tools, read at each tools/list")
	flags.IntVar(&c.PageSize, "page-size", 0, "the most tools on a page")
	flags.StringVar(&c.RecordFile, "record", "", "a `file` to which each message received is added")
	flags.StringVar(&c.banner, "banner", "", "a `line` for stdout at the start")
	flags.StringVar(&c.noise, "stderr", "", "a `line` for stderr at the start, in which $NAME is a variable")
	flags.IntVar(&c.noiseLines, "stderr-lines", 1, "how often to write that line; -1 for ever, while serving")
	flags.BoolVar(&c.hangAtStart, "hang-at-start", false, "never read or answer")
	flags.BoolVar(&c.exitAtStart, "exit-at-start", false, "exit with status 3 before reading")
	flags.BoolVar(&c.ignoreEOF, "ignore-eof", false, "keep running when the input ends")
	flags.BoolVar(&c.grandchild, "grandchild", false, "start a process that holds stdout and stderr open")
	flags.StringVar(&c.pidFile, "pid-file", "", "a `file` to which the ids of this process and the grandchild are added")
	flags.BoolVar(&c.overHTTP, "http", false, "serve HTTP on a free port of the loopback address, and print the URL")
	flags.StringVar(&c.Token, "token", "", "the bearer token to require over HTTP")
	flags.BoolVar(&c.JSON, "json", false, "answer over HTTP with JSON and not with events")
	given := os.Args[1:]
	if len(given) > 0 && given[0] == childWord {
		given = given[1:]
	}
	_ = flags.Parse(given) // It exits at an error.
	if err := c.run(); err != nil {
		fmt.Fprintln(os.Stderr, "mock:", err)
		os.Exit(3)
	}
	os.Exit(0)
}

func (c *child) run() error {
	if !slices.Contains([]Era{Both, Modern, Old, OldExits, OldIgnores}, c.Era) {
		return fmt.Errorf("unknown era %q", c.Era)
	}
	// The timer also keeps the runtime from taking a wedged server for a deadlock.
	ctx, cancel := context.WithTimeout(context.Background(), longestLife)
	defer cancel()
	c.recordPID(os.Getpid())
	if c.grandchild {
		if err := c.startGrandchild(); err != nil {
			return err
		}
	}
	if c.banner != "" {
		fmt.Println(c.banner)
	}
	if c.noiseLines < 0 {
		go c.makeNoise()
	} else {
		c.makeNoise()
	}
	switch {
	case c.exitAtStart:
		return ErrCrashed
	case c.hangAtStart:
		<-ctx.Done()
		return nil
	case c.overHTTP:
		return c.serveHTTP(ctx)
	}
	err := New(c.Options).Serve(ctx, os.Stdin, os.Stdout)
	if err == nil && c.ignoreEOF {
		<-ctx.Done()
	}
	return err
}

func (c *child) recordPID(pid int) {
	if c.pidFile != "" {
		appendLine(c.pidFile, strconv.Itoa(pid))
	}
}

func (c *child) makeNoise() {
	for written := 0; c.noise != "" && written != c.noiseLines; written++ {
		fmt.Fprintln(os.Stderr, os.ExpandEnv(c.noise))
	}
}

// startGrandchild uses os.Args[0] and gives all three streams, since a sandbox may have no /proc or /dev/null.
// The grandchild gets the same arguments, so a test can find it by one of them.
func (c *child) startGrandchild() error {
	marks := slices.Concat([]string{childWord, "-hang-at-start", "--"}, os.Args[1:])
	command := exec.Command(os.Args[0], marks...)
	command.Stdin = os.Stdin
	command.Stdout = os.Stdout
	command.Stderr = os.Stderr
	if err := command.Start(); err != nil {
		return err
	}
	c.recordPID(command.Process.Pid)
	return nil
}

func (c *child) serveHTTP(ctx context.Context) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	fmt.Printf("http://%s/mcp\n", listener.Addr())
	return http.Serve(listener, New(c.Options))
}

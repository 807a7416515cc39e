// Package child says what an upstream needs of a sandbox: a program that the server talks to while it runs.
// Packages command and named provide it. It has no sandbox of its own, so that a server links only the sandboxes that it uses.
package child

import (
	"context"
	"os"
	"time"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// Factory prepares a tool's child at start-up. Its errors mean what those of a [guard.Factory] do.
type Factory func(ctx context.Context, setup guard.Setup) (Starter, error)

// Starter starts the program for a call's caller and folders. The context bounds only the start,
// and the call is not used afterwards. The caller closes the streams once it has returned.
// A program that fails to start may also give a Process, which has then ended.
type Starter func(ctx context.Context, call *guard.Call, streams Streams) (Process, error)

// Streams are the program's ends of its pipes.
type Streams struct {
	Stdin, Stdout, Stderr *os.File
}

// Process is a program with all that it has started. It is killed if the server dies.
// Its owner calls Stop, and then either Conclude or Release, once each.
type Process interface {
	// Outdated reports whether the call's roots have changed so that the sandbox
	// would show the program a denied file, or hide one that it may read.
	Outdated(ctx context.Context, call *guard.Call) (bool, error)
	// Explain returns lines that start "Sandbox: ", for a call to a lasting program that has failed with
	// the given lines of text. They take about room bytes at most, and there may be none.
	Explain(lines []string, room int) string
	// Stop waits for the program to exit by itself, and ends it after the grace or when ctx is done.
	Stop(ctx context.Context, grace time.Duration) Ending
	// Conclude returns the reply to the one call that the program was started for.
	// If the sandbox has staged changes, it applies them or has the user asked.
	Conclude(ctx context.Context, call *guard.Call, outcome Outcome) (guard.Result, error)
	// Release throws away what the program has left in its sandbox.
	Release()
}

// Ending is how a program ended.
type Ending struct {
	// Status is text such as "exit status 1". It is empty if Stop ended the program.
	Status string
	// Err is set if the program could not start or passed a limit. The model may see it.
	Err error
}

// Outcome is what came of a call to a program.
type Outcome struct {
	// Reply holds the program's answer, or else says why there is none.
	Reply guard.Result
	// Answered is set if the program answered. Otherwise none of its changes is applied.
	Answered bool
	// ErrorLines are searched for errors that the sandbox may have caused.
	ErrorLines []string
}

// HintRoom returns how many bytes of a reply the lines that start "Sandbox: " may take, given the reply's limit.
func HintRoom(maxResult int) int { return maxResult / 4 }

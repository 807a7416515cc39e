package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/fencegen/fencegen/templates/fence/capture"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Main runs the server as this process. It exits 2 if it cannot start, and 1 after a [Failure].
func (s Server) Main() {
	guard.GrowStack()
	err := s.main()
	if err == nil {
		return
	}
	if !errors.Is(err, errReplyIsError) {
		isJSON := s.logFormat(os.Getenv) == logFormatJSON
		newServerLog(s.Policy.Build, os.Stderr, isJSON).say(slog.LevelError, err.Error())
	}
	if errors.As(err, new(Failure)) {
		os.Exit(1)
	}
	os.Exit(2)
}

// stopSignals returns the signals that shut the server down in order. SIGHUP comes when the client's terminal is closed.
func stopSignals() []os.Signal {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// To ask for it under nohup would undo what that is for.
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}

func (s Server) main() error {
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals()...)
	defer stop()
	// After the first signal the default handling is restored, so a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	protectStreams()
	stdout, err := capture.Stdout()
	if err != nil {
		return fmt.Errorf("keeping stdout for the protocol: %w", err)
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	binary, err := os.Executable()
	if err != nil {
		return fmt.Errorf("the server cannot find its own file, to protect it: %w", err)
	}
	home, _ := os.UserHomeDir() // Without a home folder, only the paths that need one fail.
	process := &processOutput{stdout: os.NewFile(stdout, "stdout")}
	process.paced = newPacedOutput(process.stdout)
	return s.Run(ctx, Host{
		Args:   os.Args[1:],
		Getenv: os.Getenv,
		Site:   policy.Site{Home: home, Dir: dir, Binary: binary},
		Stdin:  os.Stdin,
		Stdout: process.paced,
		Stderr: os.Stderr,

		Terminal:         userTerminal(),
		StdoutIsTerminal: isTerminal(stdout),
		process:          process,
	})
}

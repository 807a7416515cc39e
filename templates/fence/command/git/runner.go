package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/command"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// maxListing bounds a list that is held in memory. It is about 60,000 changed files.
	maxListing = 8 * policy.MiB
	// maxMessages bounds what is kept of git's stderr.
	maxMessages = 64 * policy.KiB
)

// runner runs git in one repository.
type runner struct {
	command *command.Command
	session *command.Session
	dir     string
	env     []string
	// nearHiddenRoot is set if the work tree holds a root that is for other roles. No reply may then name what is outside the served folder.
	nearHiddenRoot bool
}

// failure is a git that exited with a status other than 0.
type failure struct {
	subcommand string
	status     int
	messages   string
	// withheld is set if the messages could name a file of a hidden root.
	withheld bool
}

func (f *failure) Error() string {
	if f.messages == "" || f.withheld {
		return fmt.Sprintf("git %s failed with status %d", f.subcommand, f.status)
	}
	return fmt.Sprintf("git %s failed:\n%s", f.subcommand, f.messages)
}

// The exit statuses that git gives a meaning.
const (
	// statusNo answers a question with no, as for a ref or a setting that does not exist.
	statusNo = 1
	// statusFatal comes with a line that starts "fatal: ".
	statusFatal = 128
)

// exitedWith reports whether err is a git that exited with the status.
func exitedWith(err error, status int) bool {
	failed, ok := errors.AsType[*failure](err)
	return ok && failed.status == status
}

// excerpt runs git, and returns at most limit bytes of its output. Git is stopped once it has printed more.
func (r runner) excerpt(ctx context.Context, p command.Process, limit int) (output string, isCut bool, err error) {
	stdout := &command.Head{Limit: limit, StopsWriter: true}
	stderr := &command.Head{Limit: int(maxMessages)}
	subcommand := p.Args[0]
	p.Args = append([]string{"--no-pager"}, p.Args...)
	p.Env = slices.Concat(r.env, p.Env)
	p.Dir = r.dir
	p.Stdout = stdout
	p.Stderr = stderr
	status, err := r.session.Run(ctx, p)
	switch {
	case err != nil && ctx.Err() != nil:
		return "", false, ctx.Err()
	case stdout.IsCut():
		return stdout.String(), true, nil
	case err != nil:
		return "", false, err
	case status != 0:
		messages := r.command.WithMountNames(errorsIn(wholeLines(stderr)))
		return "", false, &failure{subcommand: subcommand, status: status, messages: messages, withheld: r.nearHiddenRoot}
	}
	return stdout.String(), false, nil
}

// wholeLines returns what has been kept, without a line that was cut. That may end in a part of a secret.
func wholeLines(head *command.Head) string {
	text := head.String()
	if !head.IsCut() {
		return text
	}
	return text[:strings.LastIndexByte(text, '\n')+1]
}

// errorsIn returns the lines in which git says why it failed. Its other lines name denied files
// that it could not open, quote files of attributes, and advise commands that the model does not have.
func errorsIn(messages string) string {
	var kept strings.Builder
	for line := range strings.Lines(messages) {
		isError := strings.HasPrefix(line, "fatal: ") || strings.HasPrefix(line, "error: ")
		isListed := strings.HasPrefix(line, "\t") && kept.Len() > 0
		if isError || isListed || strings.Contains(line, ": error while loading shared libraries: ") {
			kept.WriteString(line)
		}
	}
	return strings.TrimSpace(kept.String())
}

// output runs git, and returns all that it printed.
func (r runner) output(ctx context.Context, p command.Process) (string, error) {
	output, isCut, err := r.excerpt(ctx, p, int(maxListing))
	if isCut {
		cause := fmt.Sprintf("git %s lists more than %s of names", p.Args[0], maxListing)
		return "", refuse(policy.ReasonLimit, cause, "Add generated files to .gitignore, or tell the user.")
	}
	return output, err
}

// fields is output for a git that ends each field with a NUL.
func (r runner) fields(ctx context.Context, p command.Process) ([]string, error) {
	output, err := r.output(ctx, p)
	if output == "" {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(output, "\x00"), "\x00"), nil
}

// line is output for a git that takes no input, and prints one line or nothing.
func (r runner) line(ctx context.Context, args ...string) (string, error) {
	output, err := r.output(ctx, command.Process{Args: args})
	return strings.TrimSuffix(output, "\n"), err
}

// feed is fields for a git that reads records which end with a NUL. With no records it runs nothing.
func (r runner) feed(ctx context.Context, records []string, args ...string) ([]string, error) {
	if len(records) == 0 {
		return nil, nil
	}
	input := strings.NewReader(strings.Join(records, "\x00") + "\x00")
	return r.fields(ctx, command.Process{Args: args, Stdin: input})
}

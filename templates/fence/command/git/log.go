package git

import (
	"context"
	"fmt"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// logArguments returns the arguments of a "git log" that prints no file and no note, and checks no signature.
func logArguments(more ...string) []string {
	const format = "--format=Commit: %H%nAuthor: %an <%ae>%nDate: %ai%nMessage: %B"
	return append([]string{"log", format, "--no-patch", "--no-notes", "--no-color", "--no-show-signature"}, more...)
}

func listCommits(ctx context.Context, r *repository) (string, error) {
	const heading = "Commit history:\n"
	args := logArguments("--max-count=" + r.call.Arg("max_count").Text())
	for _, bound := range []struct{ param, option string }{
		{param: "start_timestamp", option: "--since="},
		{param: "end_timestamp", option: "--until="},
	} {
		date := r.call.Arg(bound.param).Text()
		if date == "" {
			continue
		}
		if err := r.checkDate(ctx, bound.param, date); err != nil {
			return "", err
		}
		args = append(args, bound.option+date)
	}
	head, err := r.objectOf(ctx, "HEAD")
	if head == "" {
		return heading + "No commits yet\n", err
	}
	args = append(args, head, "--")
	// In a root below the top, the history is that of the root. Otherwise a pathspec would drop merges and empty commits.
	if r.names.prefix != "" {
		args = append(args, r.names.pathspec())
	}
	return r.text(ctx, heading, "Ask for fewer commits, or for those before an end_timestamp.", args)
}

// checkDate refuses a date that git does not understand. "git log" would take it for the present moment.
func (r *repository) checkDate(ctx context.Context, param, date string) error {
	_, err := r.line(ctx, "config", "--type=expiry-date", "--default="+date, "--get", "fencegen.unset")
	if exitedWith(err, statusFatal) {
		return refuse(policy.ReasonArgument, fmt.Sprintf("%q is no date: %q", param, date), `Give one such as "2024-01-15T14:30:25" or "2 weeks ago".`)
	}
	return err
}

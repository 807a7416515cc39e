package serve

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// terminal reads the user's answers and shows the questions.
type terminal struct {
	io.Reader
	io.Writer
}

// userTerminal returns nil unless the standard input is a terminal, so that nothing in a pipe or a file counts as a yes.
func userTerminal() io.ReadWriter {
	if !isTerminalFile(os.Stdin) {
		return nil
	}
	if isTerminalFile(os.Stderr) {
		return terminal{Reader: os.Stdin, Writer: os.Stderr}
	}
	// The question must not vanish with a redirected stderr. A terminal's input can usually be written too.
	return os.Stdin
}

// isTerminalFile avoids File.Fd, which would put the file into blocking mode.
func isTerminalFile(file *os.File) bool {
	raw, err := file.SyscallConn()
	if err != nil {
		return false
	}
	found := false
	err = raw.Control(func(descriptor uintptr) { found = isTerminal(descriptor) })
	return err == nil && found
}

// confirm shows a question, and reports whether the user typed a yes in time.
func confirm(ctx context.Context, user io.ReadWriter, question string) bool {
	shown := forTerminal(strings.TrimRight(question, "\n"))
	if _, err := fmt.Fprintf(user, "%s\n\nApprove? [y/N] ", shown); err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, guard.AnswerTime)
	defer cancel()
	// A read from a terminal cannot be cancelled. One that is given up ends with the process.
	typed := make(chan string, 1)
	go func() {
		line, err := bufio.NewReader(user).ReadString('\n')
		if err != nil {
			cancel()
			return
		}
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-typed:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		fmt.Fprintln(user)
		return false
	}
}

// forTerminal escapes all that does not print, except newlines and tabs. A file or a
// command's output could otherwise move the cursor, hide a line or set the clipboard.
func forTerminal(text string) string {
	var shown strings.Builder
	for text != "" {
		character, size := utf8.DecodeRuneInString(text)
		piece := text[:size]
		text = text[size:]
		prints := unicode.IsGraphic(character) && character != utf8.RuneError
		if !prints && character != '\n' && character != '\t' {
			piece = strings.Trim(strconv.Quote(piece), `"`)
		}
		shown.WriteString(piece)
	}
	return shown.String()
}

//go:build linux

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// The clients in this file send any bytes, and read only when they are told to.

const rawMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"` + modern + `","io.modelcontextprotocol/clientCapabilities":{}}`

func rawCall(id int, tool, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,%s,"arguments":%s}}`, id, tool, rawMeta, arguments)
}

// rawServer is a server on stdio.
type rawServer struct {
	t       testing.TB
	command *exec.Cmd
	stdin   io.WriteCloser
	stdout  *bufio.Reader
}

// startRaw gives the server a minute and a half to live. Its stderr may be nil.
func startRaw(t testing.TB, l launch, stderr io.Writer) *rawServer {
	t.Helper()
	s := &rawServer{t: t, command: l.command()}
	s.command.Stderr = stderr
	var err error
	s.stdin, err = s.command.StdinPipe()
	must(t, err)
	stdout, err := s.command.StdoutPipe()
	must(t, err)
	s.stdout = bufio.NewReader(stdout)
	must(t, s.command.Start())
	kill := func() { _ = s.command.Process.Kill() } // it may have ended
	timer := time.AfterFunc(90*time.Second, kill)
	t.Cleanup(func() {
		timer.Stop()
		kill()
		_ = s.command.Wait() // it was killed, or has been waited for
	})
	return s
}

// send writes count lines in the background, since the server may stop reading.
func (s *rawServer) send(count int, line func(id int) string) {
	go func() {
		for id := range count {
			if _, err := io.WriteString(s.stdin, line(id)+"\n"); err != nil {
				return // the server has ended, which shows in its replies
			}
		}
	}()
}

func (s *rawServer) read() string {
	s.t.Helper()
	line, err := s.stdout.ReadString('\n')
	must(s.t, err)
	return line
}

func (s *rawServer) call(tool, arguments string) string {
	s.t.Helper()
	s.send(1, func(id int) string { return rawCall(id, tool, arguments) })
	return s.read()
}

// postUnread sends a modern call to the tool on a connection of its own, and leaves the reply unread.
func (s *service) postUnread(tool, body string) net.Conn {
	request, err := http.NewRequest(http.MethodPost, s.url, strings.NewReader(body))
	must(s.t, err)
	request.Header = http.Header{
		"Content-Type":         {"application/json"},
		"Accept":               {"application/json, text/event-stream"},
		"Connection":           {"close"},
		"Mcp-Protocol-Version": {modern},
		"Mcp-Method":           {"tools/call"},
		"Mcp-Name":             {tool},
	}
	conn, err := net.Dial("tcp", request.Host)
	must(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	must(s.t, conn.SetDeadline(time.Now().Add(90*time.Second)))
	go func() { _ = request.Write(conn) }() // a failure shows in the reply
	return conn
}

// readReply returns the body of the reply to postUnread, or the error.
func readReply(conn net.Conn) string {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err.Error()
	}
	return string(body)
}

// awaitIdle returns once the process has stopped working, as one does that waits for its client.
func awaitIdle(t testing.TB, process *os.Process) {
	t.Helper()
	processorTime := func() string {
		_, afterName, _ := strings.Cut(contentOf(t, fmt.Sprintf("/proc/%d/stat", process.Pid)), ") ")
		return strings.Join(strings.Fields(afterName)[11:13], " ")
	}
	for before := ""; before != processorTime(); time.Sleep(500 * time.Millisecond) {
		before = processorTime()
	}
}

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// peer is a server under test.
type peer struct {
	name string
	argv []string
}

// session is a running server. It reads and writes JSON-RPC lines itself, so that the times include no client library.
type session struct {
	process *exec.Cmd
	stdin   io.WriteCloser
	stdout  *bufio.Reader
	sent    int
	tools   map[string]bool
}

// result has the fields of the replies that are checked.
type result struct {
	Tools   []struct{ Name string }
	Content []struct{ Text string }
	IsError bool
}

// start runs the server on the folders. The time covers starting the process, the handshake and tools/list.
func (p *peer) start(folders ...string) (s *session, took time.Duration, err error) {
	args := slices.Concat(p.argv[1:], folders)
	s = &session{process: exec.Command(p.argv[0], args...), tools: map[string]bool{}}
	s.stdin, err = s.process.StdinPipe()
	if err != nil {
		return nil, 0, err
	}
	stdout, err := s.process.StdoutPipe()
	if err != nil {
		return nil, 0, err
	}
	s.stdout = bufio.NewReaderSize(stdout, 8<<20)
	began := time.Now()
	if err := s.process.Start(); err != nil {
		return nil, 0, err
	}
	if err := s.initialize(); err != nil {
		s.close()
		return nil, 0, err
	}
	return s, time.Since(began), nil
}

// initialize makes the handshake, and records which tools the server has.
func (s *session) initialize() error {
	if _, _, err := s.request("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"fencebench","version":"1"}}`); err != nil {
		return err
	}
	if _, err := io.WriteString(s.stdin, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n"); err != nil {
		return err
	}
	listed, _, err := s.request("tools/list", "{}")
	if err != nil {
		return err
	}
	for _, tool := range listed.Tools {
		s.tools[tool.Name] = true
	}
	if !s.tools["list_directory"] {
		return fmt.Errorf("it has no list_directory among %d tools", len(s.tools))
	}
	return nil
}

func (s *session) close() {
	_ = s.process.Process.Kill() // it may be gone
	_ = s.process.Wait()
}

// request sends one request. The time runs from the first byte sent to the last byte of the reply.
func (s *session) request(method, params string) (result, time.Duration, error) {
	s.sent++
	line := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", s.sent, method, params)
	began := time.Now()
	if _, err := s.stdin.Write(line); err != nil {
		return result{}, 0, err
	}
	line, err := s.stdout.ReadSlice('\n')
	took := time.Since(began)
	var reply struct {
		ID     int
		Result *result
	}
	if err == nil {
		err = json.Unmarshal(line, &reply)
	}
	if err != nil || reply.ID != s.sent || reply.Result == nil || reply.Result.IsError {
		return result{}, 0, fmt.Errorf("%s got no good reply: %.300q", method, line)
	}
	return *reply.Result, took, nil
}

func (s *session) call(tool string, arguments map[string]string) (text string, took time.Duration, err error) {
	encoded, err := json.Marshal(arguments)
	if err != nil {
		return "", 0, err
	}
	reply, took, err := s.request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, encoded))
	if len(reply.Content) > 0 {
		text = reply.Content[0].Text
	}
	return text, took, err
}

// residentKiB returns the server's resident memory. It works only on Linux.
func (s *session) residentKiB() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.Process.Pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmRSS:")
	number, _, _ := strings.Cut(rest, "kB")
	return strconv.ParseFloat(strings.TrimSpace(number), 64)
}

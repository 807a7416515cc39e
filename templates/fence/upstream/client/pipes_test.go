package client

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/upstream/upstreamtest"
)

func TestJunkIsSkippedAndLogged(t *testing.T) {
	s := newScript(t, nil)
	done := s.start()
	s.write("Listening \x1b[31m\r\n\r\n  \n[INFO] ready\n" + `{"level":"info","id":2}` + "\n")
	s.write(strings.Repeat("LONG", 2000) + "\n")
	s.write(answer(99, `{"unknown":1}`) + answer(1, `{"repeated":1}`) + `{"jsonrpc":"2.0","id":"2","result":{}}` + "\n")
	s.write("\uFEFF" + `{"jsonrpc":"2.0","id":2,"result":{"a":` + "\r\"b\xffc\"}}\r\n")
	wantResult(t, <-done, "{\"a\":\"b\uFFFDc\"}")
	log := s.log.String()
	for _, want := range []string{`text="Listening \x1b[31m"`, "[INFO] ready", "bytes=8000", "unknown request", "late or repeated"} {
		if !strings.Contains(log, want) {
			t.Errorf("the log lacks %s:\n%s", want, log)
		}
	}
	if strings.Contains(log, "LONG") || strings.Count(log, "\n") != 7 {
		t.Errorf("the log has too much:\n%s", log)
	}
}

func TestLogIsLimited(t *testing.T) {
	s := newScript(t, nil)
	done := s.start()
	s.write(strings.Repeat("junk\n", 1000) + answer(2, "{}"))
	wantResult(t, <-done, "{}")
	if lines := strings.Count(s.log.String(), "\n"); lines != 21 {
		t.Errorf("%d lines were logged", lines)
	}
}

func TestEndOfOutput(t *testing.T) {
	t.Run("after an answer with no newline", func(t *testing.T) {
		s := newScript(t, nil)
		first := s.start()
		second := s.start()
		s.write(strings.TrimSpace(answer(3, "{}")))
		s.output.Close()
		wantResult(t, <-second, "{}")
		wantTaken(t, (<-first).err)
		wantEnded(t, s.conn, errOutputClosed)
	})
	t.Run("in the middle of a secret", func(t *testing.T) {
		s := newScript(t, nil)
		s.write("token: PRIV")
		s.output.Close()
		wantEnded(t, s.conn, errOutputClosed)
		if log := s.log.String(); strings.Contains(log, "PRIV") || !strings.Contains(log, "bytes=11") {
			t.Errorf("the log is %s", log)
		}
	})
}

func TestChildClosesItsInput(t *testing.T) {
	s := newScript(t, nil)
	taken := s.start()
	s.input.Close()
	_, err := call(t, s.conn, "tool", "")
	wantError(t, err, ErrNotSent)
	wantTaken(t, (<-taken).err)
	wantEnded(t, s.conn, errInputClosed)
}

func TestCloseInputKeepsAnswers(t *testing.T) {
	s := newScript(t, nil)
	done := s.start()
	s.conn.CloseInput()
	if rest := s.read(); rest != "" {
		t.Errorf("the child read %q", rest)
	}
	_, err := call(t, s.conn, "tool", "")
	wantError(t, err, ErrNotSent)
	s.write(`{"jsonrpc":"2.0","id":1,"method":"ping"}` + "\n" + answer(2, "{}"))
	wantResult(t, <-done, "{}")
}

func TestNoProgressAfterTheCall(t *testing.T) {
	s := newScript(t, nil)
	ctx, cancel := context.WithCancel(testContext(t))
	done := start(ctx, s.conn, Call{Name: "tool", Progress: func(Progress) { t.Error("progress was reported") }})
	s.read()
	cancel()
	wantError(t, (<-done).err, context.Canceled)
	if got := s.read(); got != `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":2}}`+"\n" {
		t.Errorf("the child read %s", got)
	}
	next := s.start()
	const progress = `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%d,"progress":1}}` + "\n"
	s.write(fmt.Sprintf(progress+progress, 2, 3) + answer(2, `{"late":1}`) + answer(3, "{}"))
	wantResult(t, <-next, "{}")
}

func TestChildThatDoesNotRead(t *testing.T) {
	large := Call{Name: "tool", Arguments: []byte(object("text", strings.Repeat("x", 4<<20)))}
	for name, wrap := range map[string]func(io.WriteCloser) io.WriteCloser{
		"with deadlines":    func(file io.WriteCloser) io.WriteCloser { return file },
		"without deadlines": func(file io.WriteCloser) io.WriteCloser { return withoutDeadlines{file} },
	} {
		t.Run(name, func(t *testing.T) {
			childIn, stdin := pipe(t)
			stdout, _ := pipe(t)
			c := OverPipes(wrap(stdin), stdout, Options{})
			defer c.Close()
			c.agreed.Store(&agreement{revision: Modern})
			ctx, cancel := context.WithCancel(testContext(t))
			writing := start(ctx, c, large)
			must(childIn.Read(make([]byte, 1)))

			impatient, stop := context.WithTimeout(testContext(t), time.Millisecond)
			defer stop()
			wantError(t, (<-start(impatient, c, Call{Name: "tool"})).err, context.DeadlineExceeded)
			if c.Err() != nil {
				t.Fatalf("a call that wrote nothing ended the connection: %v", c.Err())
			}

			queued := start(testContext(t), c, Call{Name: "tool"})
			cancel()
			wantError(t, (<-writing).err, context.Canceled)
			wantEnded(t, c, errHalfWritten)
			wantError(t, (<-queued).err, ErrNotSent)
		})
	}
}

func TestUnreadRepliesDoNotBlockTheReader(t *testing.T) {
	s := newScript(t, nil)
	done := s.start()
	s.write(strings.Repeat(`{"jsonrpc":"2.0","id":1,"method":"ping"}`+"\n", 20_000) + answer(2, "{}"))
	wantResult(t, <-done, "{}")
}

func TestEndlessLine(t *testing.T) {
	s := newScript(t, nil)
	done := s.start()
	written := 0
	for piece := make([]byte, 1<<20); written < 32; written++ {
		if _, err := s.output.Write(piece); err != nil {
			break
		}
	}
	wantError(t, (<-done).err, errTooLarge)
	if written == 32 {
		t.Error("the whole line was read")
	}
}

func TestAnswersForgiveNoise(t *testing.T) {
	s := newScript(t, nil)
	for id := 2; id < 7; id++ {
		done := s.start()
		s.write(strings.Repeat("\n", 90_000) + answer(id, "{}"))
		wantResult(t, <-done, "{}")
	}
}

func TestSteadyNoiseIsNoFlood(t *testing.T) {
	var noise noiseMeter
	now := time.Now()
	for range 1_000_000 {
		now = now.Add(time.Millisecond)
		if err := noise.add(200, now); err != nil {
			t.Fatal(err)
		}
	}
}

func TestRoom(t *testing.T) {
	room := NewRoom()
	large := `{"text":"` + strings.Repeat("x", 1<<20) + `"}`
	var stalled []*script
	for range 2 {
		s := newScript(t, room)
		s.write(large)
		stalled = append(stalled, s)
	}
	third := newScript(t, room)
	small := third.start()
	third.write(answer(2, "{}"))
	wantResult(t, <-small, "{}")

	done := third.start()
	line := answer(3, large)
	_ = third.output.SetWriteDeadline(time.Now().Add(200 * time.Millisecond))
	written, err := io.WriteString(third.output, line)
	if err == nil {
		t.Fatal("a third large message was read while two others were")
	}
	_ = third.output.SetWriteDeadline(time.Time{})
	stalled[0].conn.Close()
	third.write(line[written:])
	wantResult(t, <-done, large)
}

func TestStallingInTheRoom(t *testing.T) {
	room := NewRoom()
	room.longestStay = time.Millisecond
	s := newScript(t, room)
	s.write(strings.Repeat("x", 1<<20))
	wantEnded(t, s.conn, errTooSlow)
	eventually(t, "the room was empty", func() bool { return len(room.places) == 0 })
}

func TestMockAsAChild(t *testing.T) {
	log := &testLog{}
	argv := upstreamtest.Argv("-era", "old-exits", "-banner", "Welcome", "-page-size", "3")
	c := open(t, startChild(t, argv, Options{Revision: LastWithSessions, Log: log.logger()}))
	if tools := must(c.ListTools(testContext(t))); len(tools) != len(upstreamtest.Tools()) {
		t.Errorf("%d tools are listed", len(tools))
	}
	if got := textOf(t, c, "count", "") + textOf(t, c, "count", ""); got != "12" || !strings.Contains(log.String(), "Welcome") {
		t.Errorf("got %s, and the log %s", got, log)
	}
}

func TestWedgedChildHoldsNoCaller(t *testing.T) {
	c, _ := route{revision: Modern}.connect(t, upstreamtest.Options{})
	wedged := startUntilProgress(testContext(t), t, open(t, c), "wedge", "")
	ctx, cancel := context.WithTimeout(testContext(t), 10*time.Millisecond)
	defer cancel()
	_, err := c.Call(ctx, Call{Name: "count"})
	wantError(t, err, context.DeadlineExceeded)
	c.Close()
	wantTaken(t, (<-wedged).err)
}

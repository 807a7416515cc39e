//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// defaultConcurrency is that of a policy whose limits do not set it.
const defaultConcurrency = 32

// expectOthersAnswer requires that a built-in tool and another upstream answer before any other call does.
func expectOthersAnswer(t *testing.T, s *rawServer) {
	t.Helper()
	s.post(rawCall(1000, "read_text_file", `{"path":"a.txt"}`))
	expect(t, s.await(`"result":`), "", "a built-in's answer")
	s.post(rawCall(1001, "good_echo", `{"text":"another upstream's answer"}`))
	expect(t, s.await(`"result":`), "", "another upstream's answer")
}

func TestAnUpstreamThatHangsHoldsUpNoOtherTool(t *testing.T) {
	t.Parallel()
	_, l := mocks(t)
	s := startRaw(t, l, nil)
	const calls = defaultConcurrency + 8
	for id := range calls {
		s.post(withProgress(id, rawCall(id, "bad_hang", `{"label":"stuck"}`)))
	}
	for range defaultConcurrency {
		s.await(`"hanging"`)
	}
	expectOthersAnswer(t, s)

	for id := range calls {
		s.post(cancellation(id))
	}
	// The mock notes a cancellation in its own time.
	for id := 2000; ; id++ {
		s.post(rawCall(id, "bad_cancelled", `{}`))
		if strings.Count(s.await(fmt.Sprintf(`"id":%d`, id)), "stuck") >= defaultConcurrency {
			break
		}
	}
}

func TestAnUpstreamThatFloodsHoldsUpNoOtherTool(t *testing.T) {
	t.Parallel()
	_, l := mocks(t)
	s := startRaw(t, l, nil)
	for _, kind := range []string{"junk", "requests"} {
		s.post(rawCall(1, "bad_flood", fmt.Sprintf(`{"kind":%q}`, kind)))
		// The others are called again and again, until the flood has ended its own call.
		for isFlooding := true; isFlooding; {
			for _, other := range []string{rawCall(2, "read_text_file", `{"path":"a.txt"}`), rawCall(2, "good_echo", `{"text":"an answer"}`)} {
				s.post(other)
				reply := s.read()
				if strings.Contains(reply, `"id":1`) {
					expect(t, reply, "", `Error: upstream \"bad\" failed`)
					isFlooding = false
					reply = s.read()
				}
				expect(t, reply, "", " answer")
			}
		}
	}
	expectOthersAnswer(t, s)
	peakStaysUnder(t, s.command.Process, replyPeak)
}

func TestAFaultOfAnUpstreamCostsOnlyItsCall(t *testing.T) {
	t.Parallel()
	_, l := mocks(t)
	s := l.start(t)
	// It has printed a banner by now.
	expect(t, s.call("bad_count", `{}`), "1")
	expect(t, s.call("bad_count", `{}`), "2")
	expect(t, s.call("bad_crash", `{}`), `Error: upstream "bad" failed`, "exit status 3")
	expect(t, s.call("bad_count", `{}`), "1")
	expect(t, s.call("bad_huge", `{}`), `Error: upstream "bad" failed`, "16")
	expect(t, s.call("bad_count", `{}`), "1")
	expect(t, s.call("bad_nonsense", `{}`), `Error: upstream "bad" failed`)
	if reply := s.result("bad_count", `{}`); reply.IsError {
		t.Error(textOf(reply))
	}
}

func TestHugeResultsOfUpstreamsTakeBoundedMemory(t *testing.T) {
	for name, tool := range map[string]string{"per call": "fresh_huge", "lasting": "bad_huge"} {
		t.Run(name, func(t *testing.T) {
			_, l := mocks(t)
			s := startRaw(t, l, nil)
			s.send(defaultConcurrency, func(id int) string { return rawCall(id, tool, `{"bytes":16000000}`) })
			for range defaultConcurrency {
				expect(t, s.read(), "", "xxx", "[Cut: ")
			}
			peakStaysUnder(t, s.command.Process, replyPeak)
		})
	}
}

// Unlike text, an image is not cut, and server-filesystem sends it twice in each result.
func TestLargeImagesOfChildrenTakeBoundedMemory(t *testing.T) {
	s := startRaw(t, widerGateway(t, "work/a.png", image()), nil)
	s.send(defaultConcurrency, func(id int) string { return rawCall(id, "fs_read_media_file", `{"path":"a.png"}`) })
	whole := 0
	for range defaultConcurrency {
		if reply := s.read(); isWholeImage(reply) {
			whole++
		} else {
			expect(t, reply, "", "too many large results")
		}
	}
	t.Logf("%d images arrived", whole)
	if whole == 0 {
		t.Error("every result was dropped")
	}
	peakStaysUnder(t, s.command.Process, replyPeak)
}

package memory_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	bucketUnavailable = "Error: the memory database is unavailable, and nothing was changed; try again later"
	bucketUnconfirmed = "Error: the memory database did not confirm the change; view the path before you try again"
)

var manifestWrite = requestTo(http.MethodPut, "/manifests/")

// twoServers returns a server that reaches the bucket directly, and one behind a gateway. The note holds "end".
func twoServers(t *testing.T) (direct, behind client, g *gateway) {
	w := newWorld(t, "s3")
	direct = w.start("write", policy.Root{})
	direct.do(create(note, "end"))
	g = w.startGateway()
	return direct, w.start("write", policy.Root{}), g
}

func (w *world) expectNote(want string) {
	w.Helper()
	if got := w.storedNote(); got != want {
		w.Errorf("the note holds %q, want %q", got, want)
	}
}

func (w *world) expectContents(want int) {
	w.Helper()
	if keys := w.s3.keys("contents/"); len(keys) != want {
		w.Errorf("want %d contents, got %q", want, keys)
	}
}

func (w *world) expectNoStart(want string) {
	w.Helper()
	if _, err := w.tryStart("write", policy.Root{}); err == nil || !strings.Contains(err.Error(), want) {
		w.Errorf("describing is %t: got %v, want %s", w.describing, err, want)
	}
}

func TestAnOvertakenChangeRunsAgain(t *testing.T) {
	direct, behind, g := twoServers(t)
	g.on(first(manifestWrite), func(reply http.ResponseWriter, request *http.Request) {
		// The delete searches for orphans, while the other server's content is uploaded but in no manifest.
		direct.do(insert(note, 0, "first"), create("/memories/x", "x"), remove("/memories/x"))
		g.pass.ServeHTTP(reply, request)
	})
	behind.do(insert(note, 0, "second"))
	direct.expectNote("second\nfirst\nend")
	direct.expectContents(1)
}

func TestTheFirstManifestIsMadeOnce(t *testing.T) {
	direct, behind, g := twoServers(t)
	direct.s3.delete("manifests/shared")
	g.on(first(manifestWrite), func(reply http.ResponseWriter, request *http.Request) {
		direct.do(create(note, "first"))
		g.pass.ServeHTTP(reply, request)
	})
	behind.expect(create(note, "second"), "Error: File "+note+" already exists")
	direct.expectNote("first")
}

func TestASearchForOrphansSparesAChangeUnderWay(t *testing.T) {
	direct, behind, g := twoServers(t)
	direct.do(create("/memories/x", "x"))
	g.on(first(func(request *http.Request) bool { return request.URL.Query().Has("list-type") }),
		func(reply http.ResponseWriter, request *http.Request) {
			direct.do(insert(note, 0, "meanwhile"))
			g.pass.ServeHTTP(reply, request)
		})
	behind.do(remove("/memories/x"))
	direct.expectNote("meanwhile\nend")
}

func TestAWriteWhoseReplyIsLostIsAppliedOnce(t *testing.T) {
	for name, tt := range map[string]struct {
		// later is how many changes another server makes before the write is answered or repeated.
		later int
		lose  http.HandlerFunc
		want  string
	}{
		"broken connection": {lose: hangUp, want: "The file…"},
		"gateway timeout":   {later: 2, lose: replyWith(http.StatusGatewayTimeout), want: "The file…"},
		"repeated by proxy": {later: 1, lose: replyWith(http.StatusPreconditionFailed), want: "The file…"},
		"long forgotten":    {later: 64, lose: hangUp, want: bucketUnconfirmed},
		"repeated too late": {later: 64, lose: replyWith(http.StatusPreconditionFailed), want: bucketUnconfirmed},
	} {
		t.Run(name, func(t *testing.T) {
			direct, behind, g := twoServers(t)
			// On a slow machine the SDK repeats the write by itself. That repeat waits here for the later changes.
			var once sync.Once
			g.on(manifestWrite, func(reply http.ResponseWriter, request *http.Request) {
				answer := g.pass
				once.Do(func() {
					g.pass.ServeHTTP(httptest.NewRecorder(), request)
					for i := range tt.later {
						direct.do(create(fmt.Sprintf("/memories/%d", i), ""))
					}
					answer = tt.lose
				})
				answer.ServeHTTP(reply, request)
			})
			behind.expect(insert(note, 0, "once"), tt.want)
			direct.expectNote("once\nend")
		})
	}
}

// A write that is held up may still arrive, so its content must stay and its work must not run again.
func TestAWriteThatMayYetArriveIsUnconfirmed(t *testing.T) {
	direct, behind, g := twoServers(t)
	held := make(chan *http.Request, 1)
	isFirst := first(anyRequest)
	g.on(manifestWrite, func(reply http.ResponseWriter, request *http.Request) {
		if !isFirst(request) {
			replyWith(http.StatusConflict)(reply, request)
			return
		}
		held <- copyOf(direct.world, request)
		hangUp(reply, request)
	})
	behind.expect(insert(note, 0, "late"), bucketUnconfirmed)
	direct.expectNote("end")
	g.pass.ServeHTTP(httptest.NewRecorder(), <-held)
	direct.expectNote("late\nend")
}

// AWS answers 409 to a proxy's repeat of a write while the first is under way, and that one can still succeed.
func TestAWriteThatConflictsWithItselfIsAppliedOnce(t *testing.T) {
	direct, behind, g := twoServers(t)
	held := make(chan *http.Request, 1)
	isFirst := first(anyRequest)
	g.on(manifestWrite, func(reply http.ResponseWriter, request *http.Request) {
		if isFirst(request) {
			held <- copyOf(direct.world, request)
			reply.WriteHeader(http.StatusConflict)
			return
		}
		select {
		case earlier := <-held:
			g.pass.ServeHTTP(httptest.NewRecorder(), earlier)
		default:
		}
		g.pass.ServeHTTP(reply, request)
	})
	behind.do(insert(note, 0, "once"))
	direct.expectNote("once\nend")
}

func TestAConflictWithAWriteThatFailsIsNoError(t *testing.T) {
	direct, behind, g := twoServers(t)
	g.on(first(manifestWrite), replyWith(http.StatusConflict))
	behind.do(insert(note, 0, "once"))
	direct.expectNote("once\nend")
	direct.expectContents(1)
}

// AWS answers 404 to If-Match on a key without an object.
func TestAChangeRunsAgainIfItsManifestWasDeleted(t *testing.T) {
	direct, behind, g := twoServers(t)
	g.on(first(manifestWrite), func(reply http.ResponseWriter, request *http.Request) {
		direct.s3.delete("manifests/shared")
		replyWith(http.StatusNotFound)(reply, request)
	})
	behind.do(create("/memories/new", "x"))
	direct.expectNames("new")
}

// Replicas that start together on an empty bucket write the format at once, and AWS may answer each with 409.
func TestAConflictOverTheFormatDoesNotStopTheStart(t *testing.T) {
	w := newWorld(t, "s3")
	w.startGateway().on(first(requestTo(http.MethodPut, "/format")), replyWith(http.StatusConflict))
	w.start("write", policy.Root{}).do(create(note, "x"))
}

// Over TLS the SDK sends a body in chunks, with its checksum in a trailer.
func TestABucketBehindTLS(t *testing.T) {
	w := newWorld(t, "s3")
	server := httptest.NewTLSServer(w.startGateway().pass)
	w.Cleanup(server.Close)
	bundle := filepath.Join(w.dir, "ca.pem")
	w.must(os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	w.Setenv("AWS_CA_BUNDLE", bundle)
	w.Setenv("AWS_ENDPOINT_URL_S3", server.URL)
	w.start("write", policy.Root{}).do(create(note, "end"), insert(note, 0, "first"))
	w.expectNote("first\nend")
}

func TestTheSDKWarnsInTheServersLog(t *testing.T) {
	direct, behind, g := twoServers(t)
	g.on(first(manifestWrite), func(reply http.ResponseWriter, request *http.Request) {
		reply.Header().Set("Date", "today")
		g.pass.ServeHTTP(reply, request)
	})
	behind.do(insert(note, 0, "x"))
	if log := direct.log.String(); !strings.Contains(log, "level=WARN") || !strings.Contains(log, "today") {
		t.Errorf("the log is %q", log)
	}
}

func TestRetriesEndWithTheCall(t *testing.T) {
	direct, _, g := twoServers(t)
	direct.timeout = 2 * time.Second
	behind := direct.start("write", policy.Root{})
	g.on(manifestWrite, replyWith(http.StatusConflict))
	if result := behind.send(insert(note, 0, "never")); !result.IsError {
		t.Error(result.Text)
	}
	direct.expectNote("end")
}

func TestAViewOfAReplacedContentReadsAgain(t *testing.T) {
	direct, behind, g := twoServers(t)
	g.on(first(requestTo(http.MethodGet, "/contents/")), func(reply http.ResponseWriter, request *http.Request) {
		direct.do(replace(note, "end", "new"))
		g.pass.ServeHTTP(reply, request)
	})
	behind.expect(view(note), content+"\n     1\tnew")
}

// To the bucket, a server that can no longer reach it is like one that was killed.
func TestAChangeThatStopsMidwayLeavesTheTreeWhole(t *testing.T) {
	direct, behind, g := twoServers(t)
	g.on(func(request *http.Request) bool { return manifestWrite(request) || request.Method == http.MethodDelete }, hangUp)
	behind.expect(insert(note, 0, "lost"), bucketUnconfirmed)
	direct.expectNote("end")
	direct.expectContents(2)

	g.on(requestTo(http.MethodDelete, ""), hangUp)
	behind.do(insert(note, 0, "kept"))
	direct.expectNote("kept\nend")
	direct.expectContents(3)

	direct.s3.put("contents/shared/someone's", "not ours")
	direct.do(create("/memories/x", ""), remove("/memories/x"))
	direct.expectContents(2)

	direct.s3.put("contents/shared/1-ORPHAN", "x")
	for range 32 {
		direct.do(insert(note, 0, "x"))
	}
	direct.expectContents(2)
}

func TestABucketOutage(t *testing.T) {
	w := newWorld(t, "s3")
	g := w.startGateway()
	g.on(anyRequest, hangUp)
	c := w.start("write", policy.Root{})
	c.expect(create(note, "lost"), bucketUnavailable)

	g.mend()
	c.do(create(note, "kept"))
	c.expectReady(true)
	g.on(anyRequest, replyWith(http.StatusServiceUnavailable))
	c.expect(view(note), bucketUnavailable)
	c.expectReady(false)
	g.on(requestTo(http.MethodPut, "/contents/"), hangUp)
	c.expect(insert(note, 0, "lost"), bucketUnavailable)

	g.mend()
	c.expect(view(note), content+"\n     1\tkept")
	c.expectReady(true)
	if log := w.log.String(); !strings.Contains(log, "the memory database failed") {
		t.Error(log)
	}
}

func TestABucketThatIgnoresConditionsIsNotWritten(t *testing.T) {
	const want = "does not honour conditional writes"
	for _, tt := range []struct {
		header string
		status int
	}{
		{header: "If-Match", status: http.StatusOK},
		{header: "If-None-Match", status: http.StatusOK},
		{header: "If-Match", status: http.StatusNotImplemented},
	} {
		t.Run(fmt.Sprint(tt.header, " ", tt.status), func(t *testing.T) {
			w := newWorld(t, "s3")
			g := w.startGateway()
			g.on(anyRequest, replyWith(http.StatusTooManyRequests))
			startedInOutage := w.start("write", policy.Root{})

			g.on(func(request *http.Request) bool { return request.Header.Get(tt.header) != "" }, replyWith(tt.status))
			w.expectNoStart(want)
			startedInOutage.expect(create(note, "x"), "Error: the memory database "+want+"…")
			w.start("readonly", policy.Root{}).expectNames()
			w.expectContents(0)
		})
	}
}

func TestAStartLeavesNoObjectAndTheFirstChangeRecordsTheFormat(t *testing.T) {
	w := newWorld(t, "s3")
	c := w.start("write", policy.Root{})
	if keys := w.s3.keys(""); len(keys) > 0 {
		t.Errorf("the start left %q", keys)
	}
	c.do(create(note, "x"))
	if got := w.s3.get("format"); got != `{"format":1}` {
		t.Errorf("the format is %q", got)
	}
}

func TestARoleThatOnlyReadsABucketCanView(t *testing.T) {
	direct, _, g := twoServers(t)
	direct.age()
	g.on(func(request *http.Request) bool { return request.Method != http.MethodGet }, replyWith(http.StatusForbidden))
	frozen := direct.start("readonly", policy.Root{ExpireAfter: policy.Day})
	for range 3 {
		frozen.expect(view(note), content+"\n     1\tend")
	}
	if log := direct.log.String(); strings.Count(log, "\n") != 1 || !strings.Contains(log, "views are not being recorded") {
		t.Errorf("want one warning, got:\n%s", log)
	}
	direct.start("write", policy.Root{}).expect(remove(note), "Error: the server's role lacks the permission…")
}

func TestACallTouchesOnlyItsOwnContent(t *testing.T) {
	direct, _, g := twoServers(t)
	direct.do(create("/memories/a/large", strings.Repeat("x", 1<<20)))
	direct.age()
	c := direct.start("write", policy.Root{ExpireAfter: 100 * policy.Day, Quota: 2 * policy.MiB})
	var moved, writes atomic.Int64
	g.on(anyRequest, func(reply http.ResponseWriter, request *http.Request) {
		if request.Method != http.MethodGet {
			writes.Add(1)
		}
		moved.Add(request.ContentLength)
		g.pass.ServeHTTP(countingReply{ResponseWriter: reply, bytes: &moved}, request)
	})
	c.do(view(note), view(note), view(note), view("/memories"))
	if writes.Load() != 1 {
		t.Errorf("three views of an old file made %d writes", writes.Load())
	}
	c.do(insert(note, 0, "x"), create("/memories/b", "x"), rename("/memories/a", "/memories/c"), remove("/memories/c"))
	if moved.Load() > 100_000 {
		t.Errorf("the calls moved %d bytes", moved.Load())
	}
}

// A view within an hour of the recorded time is not recorded, so that time may be an hour too early.
func TestAViewThatWasNotRecordedStillPutsOffExpiry(t *testing.T) {
	direct, _, _ := twoServers(t)
	root := policy.Root{ExpireAfter: policy.Day}
	direct.s3.setUsed(time.Now().Add(-policy.Day - 30*time.Minute))
	direct.start("write", root).expectNames("note.md")
	direct.s3.setUsed(time.Now().Add(-policy.Day - 61*time.Minute))
	direct.start("write", root).expectNames()
	direct.expectContents(0)
}

func TestANewerBucketFormatIsRefused(t *testing.T) {
	direct, _, _ := twoServers(t)
	const want = "the memory database was written by a newer server: its format has version 2"
	direct.s3.put("manifests/shared", `{"format":2,"entries":["of another shape"]}`)
	direct.expect(view(note), "Error: "+want+"…")
	direct.expect(create("/memories/x", "x"), "Error: "+want+"…")
	direct.s3.put("format", `{"format":2}`)
	before := direct.snapshot()
	direct.expectReady(false)
	for _, direct.describing = range []bool{false, true} {
		direct.expectNoStart(want)
	}
	if diff := cmp.Diff(before, direct.snapshot()); diff != "" {
		t.Error(diff)
	}
}

func TestADamagedBucketIsNotChanged(t *testing.T) {
	const damaged = "Error: the memory database is damaged, and nothing was changed…"
	direct, _, _ := twoServers(t)
	stored := direct.s3.keys("contents/")[0]
	direct.s3.put(stored, "longer")
	direct.expect(view(note), damaged)
	direct.s3.delete(stored)
	direct.expect(view(note), damaged)
	direct.do(remove(note))

	for _, manifest := range []string{
		"", "null", "plain text", `{"format":1}`, `{"format":1,"revision":1}`, `{"format":1,"revision":1,"entries":[]}`,
		`{"format":1,"revision":1,"entries":{"a":null}}`,
		`{"format":1,"revision":1,"entries":{"..":{}}}`,
		`{"format":1,"revision":1,"entries":{"a":{"entries":{"b/c":{}}}}}`,
		`{"format":1,"revision":1,"entries":{"a":{"size":1,"content":"../local/1-A"}}}`,
	} {
		direct.s3.put("manifests/shared", manifest)
		direct.expect(create(note, "x"), damaged)
	}
	direct.expectContents(0)
}

func TestWrongBucketSettingsStopTheStart(t *testing.T) {
	for want, spoil := range map[string]func(*world){
		"AWS_REGION":               func(w *world) { w.Setenv("AWS_REGION", "") },
		"found no AWS credentials": func(w *world) { w.Setenv("AWS_ACCESS_KEY_ID", "") },
		"SignatureDoesNotMatch":    func(w *world) { w.Setenv("AWS_SECRET_ACCESS_KEY", "wrong") },
		"must start with https://": func(w *world) { w.Setenv("AWS_ENDPOINT_URL_S3", w.s3.endpoint.Host) },
		"NoSuchBucket":             func(w *world) { w.s3.bucket = "no-such-bucket" },
	} {
		t.Run(want, func(t *testing.T) {
			w := newWorld(t, "s3")
			spoil(w)
			for _, w.describing = range []bool{false, true} {
				w.expectNoStart(want)
			}
		})
	}
}

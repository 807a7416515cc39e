//go:build unix

package history

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/serve"
)

// addLargeEntries adds entries like those of commands that each rewrote that many files. It returns the size of one's file.
func (c client) addLargeEntries(entries, files int) (size uint64) {
	c.Helper()
	c.plant("large=one")
	var ids []string
	for range entries {
		c.call(writing("large", "two"))
		ids = append(ids, strings.Fields(c.call("list_changes"))[0])
	}
	for _, id := range ids {
		data, err := os.ReadFile(c.entryFile(id))
		must(c, err)
		first, second, _ := strings.Cut(string(data), "\n")
		action := strings.TrimSuffix(strings.TrimPrefix(second, `{"actions":[`), "]}\n")
		actions := make([]string, files)
		for i := range actions {
			actions[i] = strings.Replace(action, `"large"`, fmt.Sprintf(`"large%d"`, i), 1)
		}
		text := first + "\n" + `{"actions":[` + strings.Join(actions, ",") + "]}\n"
		must(c, os.WriteFile(c.entryFile(id), []byte(text), 0))
		size = uint64(len(text))
	}
	return size
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestLargeEntriesAreNotReadForTheSakeOfOthers(t *testing.T) {
	w := newWorld(t)
	w.rules.Tool("list_changes").MaxResult = policy.KiB
	c := w.start()
	size := c.addLargeEntries(1, 5000)
	for i := range 20 {
		c.call(writing(fmt.Sprint("file", i), ""))
	}
	var id string
	steps := []struct {
		name string
		run  func()
	}{
		{"a list that is full before it", func() { id = strings.Fields(c.call("list_changes"))[0] }},
		{"undo_change", func() { expect(t, c.call(undoing(id)), "Successfully") }},
		{"a second undo", func() { expect(t, c.call(undoing(id)), "Refused (argument)", "To make it again") }},
		{"--undo", func() { w.undo(lastID) }},
		{"--history=ID", func() {
			_, err := w.operate(serve.HistoryCommand{List: true, Show: id})
			must(t, err)
		}},
	}
	for _, step := range steps {
		if allocated := allocatedBy(step.run); allocated > size {
			t.Errorf("%s allocated %d bytes, beside an entry of %d", step.name, allocated, size)
		}
	}
}

func TestALargeEntryIsListedFromOneReading(t *testing.T) {
	w := newWorld(t)
	c := w.start()
	size := c.addLargeEntries(1, 5000)
	first := c.call("list_changes")
	expect(t, first, "", "4995 more")
	if allocated := allocatedBy(func() { expect(t, c.call("list_changes"), first) }); allocated > size {
		t.Errorf("the second list allocated %d bytes for an entry of %d", allocated, size)
	}

	file := w.entryFile(strings.Fields(first)[0])
	data, err := os.ReadFile(file)
	must(t, err)
	must(t, os.WriteFile(file, bytes.Replace(data, []byte(`"large0"`), []byte(`"another"`), 1), 0))
	expect(t, c.call("list_changes"), "", "/another")
}

func TestALargeEntryWaitsForWorkingMemory(t *testing.T) {
	w := newWorld(t)
	w.rules.Tool("list_changes").Timeout = 2 * time.Second
	w.rules.Tool("undo_change").Timeout = 2 * time.Second
	reserved := make(chan struct{})
	release := make(chan struct{})
	w.custom = func(ctx context.Context, call *guard.Call) (guard.Result, error) {
		err := call.Reserve(ctx, int64(guard.WorkingMemory))
		close(reserved)
		<-release
		return guard.Text(""), err
	}
	c := w.start()
	c.addLargeEntries(1, 500)
	id := w.ids()[0]
	var hog, calls sync.WaitGroup
	hog.Go(func() { c.call(`custom "path":"."`) })
	<-reserved
	for _, call := range []string{"list_changes", undoing(id)} {
		calls.Go(func() { expect(t, c.call(call), "", "2s") })
	}
	calls.Wait()
	close(release)
	hog.Wait()
	expect(t, c.call("list_changes"), id)
}

// BenchmarkUndoBesideLargeEntries undoes a change of one file, in an empty history and beside three entries of 30,000 files.
func BenchmarkUndoBesideLargeEntries(b *testing.B) {
	empty := newWorld(b).start()
	large := newWorld(b).start()
	timeUndo := func(c client, id *string) time.Duration {
		began := time.Now()
		reply := c.call(undoing(*id))
		took := time.Since(began)
		expect(b, reply, "Successfully")
		*id = strings.TrimSuffix(reply[strings.LastIndex(reply, " ")+1:], ".]")
		return took
	}
	emptyID := empty.do(writing("a", ""))
	largeID := large.do(writing("a", ""))
	large.addLargeEntries(3, 30000)
	var alone, beside time.Duration
	for b.Loop() {
		alone += timeUndo(empty, &emptyID)
		beside += timeUndo(large, &largeID)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(beside.Milliseconds())/float64(b.N), "ms/undo")
	b.ReportMetric(float64(beside)/float64(alone), "ratio")
}

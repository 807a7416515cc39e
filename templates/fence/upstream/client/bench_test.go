package client

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
)

// mirror answers each request with its own params. It parses nothing, so that it takes little of a benchmark's time.
func mirror(in io.Reader, out io.Writer) {
	lines := bufio.NewReaderSize(in, 1<<20)
	var reply []byte
	for {
		line, err := lines.ReadSlice('\n')
		if err != nil {
			return
		}
		head, params, _ := bytes.Cut(line, []byte(`"method":"tools/call","params"`))
		reply = append(reply[:0], head...)
		reply = append(reply, `"result"`...)
		reply = append(reply, params...)
		_, _ = out.Write(reply)
	}
}

// BenchmarkCall compares a call over pipes with a bare write and read of the same lines.
func BenchmarkCall(b *testing.B) {
	for _, text := range []struct{ name, value string }{
		{name: "5B", value: "hello"},
		{name: "64KiB", value: strings.Repeat("x", 64<<10)},
		{name: "64KiB-lines", value: strings.Repeat(strings.Repeat("x", 63)+"\n", 1<<10)},
	} {
		arguments := []byte(object("text", text.value))
		b.Run(text.name+"/bare", func(b *testing.B) {
			childIn, stdin := pipe(b)
			stdout, childOut := pipe(b)
			go mirror(childIn, childOut)
			line := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":%s}}`+"\n", arguments)
			lines := bufio.NewReaderSize(stdout, 1<<20)
			for b.Loop() {
				must(stdin.Write(line))
				must(lines.ReadSlice('\n'))
			}
		})
		b.Run(text.name+"/client", func(b *testing.B) {
			childIn, stdin := pipe(b)
			stdout, childOut := pipe(b)
			go mirror(childIn, childOut)
			c := OverPipes(stdin, stdout, Options{Revision: LastWithSessions})
			defer c.Close()
			c.agreed.Store(&agreement{revision: LastWithSessions})
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			b.ReportAllocs()
			for b.Loop() {
				must(c.Call(ctx, Call{Name: "echo", Arguments: arguments}))
			}
		})
	}
}

package serve

import (
	"bufio"
	"bytes"
	"context"
	"math"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// This file passes an upstream's results and progress on to the client, whose revision may be another than the upstream's.

// writeRelayed writes the members of an upstream's result, apart from isError and _meta.
func writeRelayed(out *bufio.Writer, result guard.Result, revision string) {
	relayed := result.Relayed
	var separator string
	nextBlock := func() {
		out.WriteString(separator)
		separator = ","
	}
	out.WriteString(`"content":[`)
	for _, block := range relayed.Blocks {
		nextBlock()
		writeBlock(out, block, revision)
	}
	isTypedSent := relayed.Structured != nil && takesTypedResult(revision, relayed.Structured)
	if relayed.Structured != nil && !isTypedSent && len(relayed.Blocks) == 0 {
		nextBlock()
		writeTextBlock(out, string(relayed.Structured))
	}
	if relayed.Trailer != "" {
		nextBlock()
		writeTextBlock(out, relayed.Trailer)
	}
	out.WriteString("]")
	if isTypedSent {
		out.WriteString(`,"structuredContent":`)
		out.Write(relayed.Structured)
	}
	for name, value := range relayed.Others {
		out.WriteString(",")
		writeString(out, name)
		out.WriteString(":")
		out.Write(value)
	}
}

// takesTypedResult reports whether a revision allows the value as structuredContent. Only a modern one allows more than an object.
func takesTypedResult(revision string, value []byte) bool {
	return revision >= ModernProtocol || revision >= structuredProtocol && bytes.HasPrefix(value, []byte("{"))
}

// writeBlock writes a block as it came, or as text if the revision lacks its type. A client would reject the whole result.
func writeBlock(out *bufio.Writer, block guard.Block, revision string) {
	switch {
	case block.Type == "audio" && revision < audioProtocol:
		writeTextBlock(out, block.Text())
	case block.Type == "resource_link" && revision < structuredProtocol:
		writeTextBlock(out, string(block.JSON))
	default:
		out.Write(block.JSON)
	}
}

func writeTextBlock(out *bufio.Writer, text string) {
	out.WriteString(`{"type":"text","text":`)
	writeString(out, text)
	out.WriteString("}")
}

// metaOf returns the _meta of an upstream's result, or nil. Its values stay raw, so no number is rounded.
func metaOf(result guard.Result) mcp.Meta {
	if result.Relayed == nil || len(result.Relayed.Meta) == 0 {
		return nil
	}
	meta := mcp.Meta{}
	for key, value := range result.Relayed.Meta {
		meta[key] = value
	}
	return meta
}

// maxWaitingReports is how many of an upstream's reports wait for a client that is slow to read. Further ones are dropped.
const maxWaitingReports = 64

// progressRelay sends an upstream's reports on one call. It adds no heartbeat, whose numbers would clash with the upstream's.
type progressRelay struct {
	reports chan guard.UpstreamProgress
	// stopping is closed when the call ends, and stopped once nothing more will be sent.
	stopping chan struct{}
	stopped  chan struct{}
}

// startRelay calls notify for each report, from a goroutine of its own. notify adds the client's token.
func startRelay(ctx context.Context, revision string, notify func(*mcp.ProgressNotificationParams)) *progressRelay {
	r := &progressRelay{
		reports:  make(chan guard.UpstreamProgress, maxWaitingReports),
		stopping: make(chan struct{}),
		stopped:  make(chan struct{}),
	}
	sent := math.Inf(-1)
	go r.run(func(next guard.UpstreamProgress) {
		// MCP requires the number to grow with every notification.
		if ctx.Err() != nil || next.Done <= sent {
			return
		}
		sent = next.Done
		params := &mcp.ProgressNotificationParams{Progress: next.Done, Total: next.Total}
		if revision >= audioProtocol {
			params.Message = next.Message
		}
		notify(params)
	})
	return r
}

func (r *progressRelay) run(send func(guard.UpstreamProgress)) {
	defer close(r.stopped)
	for {
		select {
		case next := <-r.reports:
			send(next)
		case <-r.stopping:
			for range len(r.reports) {
				send(<-r.reports)
			}
			return
		}
	}
}

// report queues a notification without blocking. After stop it has no effect.
func (r *progressRelay) report(next guard.UpstreamProgress) {
	select {
	case r.reports <- next:
	default:
	}
}

// stop returns once the last notification is sent, so that none follows the reply.
func (r *progressRelay) stop() {
	close(r.stopping)
	<-r.stopped
}

package upstream

import (
	"bytes"
	"encoding/json"
	"fmt"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/upstream/client"
)

// maxMedia is the most JSON that the images, audio and files of one result may take. They are in base64.
const maxMedia = int(guard.MaxWhole) * 4 / 3

// part is a block with what it counts against the limits.
type part struct {
	guard.Block
	// text is that of a text block.
	text string
	// size counts against the tool's limit, and media against maxMedia.
	size, media int
}

// cut returns the result unchanged if it fits the limit. Otherwise it keeps the content that fits, and
// ends it with a notice. isTyped is whether clients have been told that the tool has a typed result.
func cut(result guard.Result, limit int, isTyped bool) guard.Result {
	whole := result.Relayed
	if whole.Size() <= limit {
		return result
	}
	parts := make([]part, len(whole.Blocks))
	size := (&guard.Relayed{Meta: whole.Meta, Others: whole.Others}).Size()
	media := 0
	for i, block := range whole.Blocks {
		parts[i] = measure(block)
		size += parts[i].size
		media += parts[i].media
	}
	// A typed result usually repeats the content, and a client gives the model one or the other. So each has the whole limit.
	structuredFits := unescapedSize(whole.Structured) <= limit+min(media, maxMedia)+structuredSlack
	if size <= limit && media <= maxMedia && structuredFits {
		return result
	}

	notice := fmt.Sprintf("[Cut: the whole result has %d bytes. Ask for less at a time.]", whole.Size())
	if isTyped && !result.IsError {
		// Clients reject a success that lacks the typed result which they were promised.
		result.IsError = true
		notice = "The call succeeded, but its result is too long to pass on whole.\n" + notice
	}
	result.Relayed = &guard.Relayed{Blocks: keepFirst(parts, limit-len(notice)-len("\n"), notice)}
	return result
}

const (
	// blockSlack is how much of a text block's JSON, besides its text, is not counted. It covers the usual keys.
	blockSlack = 256
	// structuredSlack does the same for a typed result.
	structuredSlack = 256
	// leastBlockSize is what a shorter block counts for, so that many empty ones do not fit.
	leastBlockSize = 32
)

// unescapedSize estimates the size of JSON whose strings are decoded. It is at least half of the JSON's own.
func unescapedSize(value []byte) int {
	return len(value) - bytes.Count(value, []byte(`\`)) + bytes.Count(value, []byte(`\\`))
}

func measure(block guard.Block) part {
	var fields struct {
		Text     json.RawMessage `json:"text"`
		Data     json.RawMessage `json:"data"`
		Resource struct {
			Blob json.RawMessage `json:"blob"`
		} `json:"resource"`
	}
	measured := part{Block: block, size: len(block.JSON)}
	if client.ParseInPlace(block.JSON, &fields) != nil {
		return measured
	}
	switch block.Type {
	case "text":
		if client.ParseInPlace(fields.Text, &measured.text) == nil {
			measured.size = len(measured.text) + max(len(block.JSON)-len(fields.Text)-blockSlack, 0)
		}
	case "image", "audio":
		measured.media = len(fields.Data)
	case "resource":
		measured.media = len(fields.Resource.Blob)
	}
	measured.size = max(measured.size-measured.media, leastBlockSize)
	return measured
}

// keepFirst returns the blocks that fit in room, the start of the next one if that is text, and the notice.
func keepFirst(parts []part, room int, notice string) []guard.Block {
	var kept []guard.Block
	mediaRoom := maxMedia
	for _, next := range parts {
		if next.size > room {
			// The notice joins the text, since some clients show only the first block of an error.
			if start := guard.Cut(next.text, room); start != "" {
				notice = start + "\n" + notice
			}
			break
		}
		if next.media > mediaRoom {
			continue
		}
		room -= next.size
		mediaRoom -= next.media
		kept = append(kept, next.Block)
	}
	return append(kept, textBlock(notice))
}

func textBlock(text string) guard.Block {
	encoded := fastjson.AppendEscape([]byte(`{"type":"text","text":`), text, 0)
	return guard.Block{Type: "text", JSON: append(encoded, '}')}
}

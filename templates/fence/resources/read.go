package resources

import (
	"bytes"
	"context"
	"io"
	"unicode/utf8"

	"github.com/fencegen/fencegen/templates/fence/confine"
	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/plaintext"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// readCopies is how many bytes of memory a byte of a file takes while it is decoded and blanked.
const readCopies = 4

// read answers with the whole file.
func read(ctx context.Context, call *guard.Call) (guard.Result, error) {
	uri := call.URI()
	file := call.Arg(policy.URIParam).File()
	opened, err := open(file)
	if err != nil {
		return failure(uri, err)
	}
	defer opened.Close()

	if err := guard.CheckWhole(opened.Size); err != nil {
		return guard.Result{}, err
	}
	if err := call.Reserve(ctx, readCopies*opened.Size); err != nil {
		return guard.Result{}, err
	}
	data := bytes.NewBuffer(make([]byte, 0, opened.Size+bytes.MinRead))
	// The guard refuses the extra byte of a file that is longer than it claims.
	if _, err := data.ReadFrom(io.LimitReader(opened, int64(guard.MaxWhole)+1)); err != nil {
		return failure(uri, err)
	}
	content, err := contentOf(ctx, file.Key(), data.Bytes())
	if err != nil {
		return guard.Result{}, err
	}
	content.URI = uri
	return guard.Result{Offered: &guard.Offered{Contents: []guard.Content{content}}}, nil
}

// subscribe checks that the file can be read, or is missing. The subscriber is then told when it appears.
func subscribe(call *guard.Call) (guard.Result, error) {
	file := call.Arg(policy.URIParam).File()
	opened, err := open(file)
	switch {
	case err == nil:
		opened.Close()
	case !isMissing(err):
		return failure(call.URI(), err)
	}
	return guard.Result{Offered: &guard.Offered{Stamp: guard.StampOf(file)}}, nil
}

func open(file confine.File) (*confine.Content, error) {
	opened, err := file.Open()
	if err == nil {
		return opened, nil
	}
	if info, statErr := file.Stat(); statErr == nil && info.IsDir() {
		return nil, errFolder
	}
	return nil, err
}

// contentOf returns a file as text if it is UTF-8, or UTF-16 with a byte order mark. Any other file keeps its bytes.
func contentOf(ctx context.Context, name string, data []byte) (guard.Content, error) {
	text, err := plaintext.EncodingOf(data).Decode(ctx, data)
	if err != nil {
		return guard.Content{}, err
	}
	if plaintext.IsBinary(text) || !utf8.Valid(text) || isPDF(data) {
		return guard.Content{Media: guard.Media{MIMEType: blobType(data), Data: data}}, nil
	}
	return guard.Content{
		Media:  guard.Media{MIMEType: textType(name)},
		IsText: true,
		Text:   string(bytes.TrimPrefix(text, []byte(plaintext.ByteOrderMark))),
	}, nil
}

package handlers

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

type Handlers struct{}

var made int

func New(context.Context) (*Handlers, error) {
	if made++; os.Getenv("KIT_FAIL") != "" {
		return nil, errors.New("no database")
	}
	return &Handlers{}, nil
}

func (*Handlers) Echo(ctx context.Context, in EchoArgs) (Result, error) {
	encoded, err := json.Marshal(in)
	return Text(fmt.Sprintf("%s remote=%t", encoded, Caller(ctx).Remote)), err
}

func (*Handlers) Join(ctx context.Context, in JoinArgs) (Result, error) {
	for _, job := range in.Jobs {
		if err := job.To.File.Write(ctx, nil); err != nil {
			return Result{}, err
		}
		for _, from := range job.From {
			data, err := from.ReadAll()
			if err := errors.Join(err, job.To.File.Append(ctx, data)); err != nil {
				return Result{}, err
			}
		}
	}
	return Text("joined"), nil
}

func (*Handlers) Survey(ctx context.Context, in SurveyArgs) (out SurveyOutput, err error) {
	if out.Names, err = in.Dir.List(); err != nil {
		return out, err
	}
	for file, err := range in.Dir.Files(ctx) {
		if err != nil {
			return out, err
		}
		data, err := file.ReadAll()
		if err != nil {
			return out, err
		}
		out.Contents = append(out.Contents, string(data))
	}
	if in.Peek == nil {
		return out, nil
	}
	file, err := in.Dir.Join(*in.Peek)
	if err != nil {
		return out, fmt.Errorf("peeking: %w", err)
	}
	content, err := file.Open()
	if err != nil {
		return out, err
	}
	defer content.Close()
	data, err := io.ReadAll(content)
	out.Peeked = new(string(data))
	return out, err
}

func (*Handlers) Erase(ctx context.Context, in EraseArgs) (Result, error) {
	if in.Name == nil {
		return Text("erased"), in.Dir.RemoveAll(ctx)
	}
	file, err := in.Dir.Join(*in.Name)
	if err != nil {
		return Result{}, err
	}
	return Text("erased"), file.Remove(ctx)
}

func (*Handlers) Shout(ctx context.Context, in ShoutArgs) (Result, error) {
	shout := func(old []byte) ([]byte, error) { return bytes.ToUpper(old), nil }
	if err := errors.Join(in.File.Update(ctx, shout), in.Dir.Mkdir(ctx)); err != nil {
		return Result{}, err
	}
	info, err := in.Dir.Stat()
	if err != nil {
		return Result{}, err
	}
	return Text(fmt.Sprint(in.Dir.Name(), " is a folder: ", info.IsDir())), nil
}

func (*Handlers) Act(ctx context.Context, in ActArgs) (Result, error) {
	switch in.How {
	case "refuse":
		return Result{}, Refuse("there is no such order", "List the orders first.")
	case "panic":
		panic("on purpose")
	case "hang":
		<-ctx.Done()
		return Result{}, ctx.Err()
	case "flood":
		return Text(strings.Repeat("x", 1<<20)), nil
	}
	return Text(fmt.Sprintf("New ran %d time", made)), nil
}

func (*Handlers) Confirm(context.Context, ConfirmArgs) (Result, error) { return Text("done"), nil }

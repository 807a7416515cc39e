package handlers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	values "mcp.local/kit/handlers/settings"
)

// A package may have any name that is generated for settings and tests.
type (
	Claims   struct{}
	Options  struct{}
	Server   struct{}
	Args     struct{}
	Settings struct{}
)

var settings, handlerstest, harness, VarLimit, SecretAPI, Variables, Secrets, Mode, Start, Refused, callWho, policyOf int

type Handlers struct {
	Token string
	Limit int64
}

func New(ctx context.Context) (*Handlers, error) {
	token, _ := values.SecretAPI(ctx)
	if old, _ := PolicySecret(ctx, "api"); old != token {
		return nil, errors.New("PolicySecret differs")
	}
	if token == "expired" {
		return nil, errors.New("cannot log in")
	}
	return &Handlers{Token: token, Limit: values.VarLimit(ctx)}, nil
}

func (*Handlers) Who(ctx context.Context, _ WhoArgs) (WhoOutput, error) {
	c := Caller(ctx)
	return WhoOutput{
		Subject: c.Subject,
		Issuer:  c.Issuer,
		Mode:    c.Mode,
		Roles:   c.Roles,
		Email:   c.Claims.Text("email"),
		Groups:  c.Claims.Values("realm.groups"),
	}, nil
}

func (*Handlers) Read(_ context.Context, in ReadArgs) (Result, error) {
	text, err := in.File.ReadAll()
	return Text(string(text)), err
}

func (*Handlers) WriteFile(ctx context.Context, in WriteFileArgs) (Result, error) {
	return Text("written"), in.File.Write(ctx, []byte("new"))
}

func (*Handlers) Close(_ context.Context, in CloseArgs) (Result, error) {
	return Text(fmt.Sprint("closed ", in.Ticket)), nil
}

func (h *Handlers) Ready(context.Context, ReadyArgs) (Result, error) {
	return Text(fmt.Sprint(h.Token, " ", h.Limit)), nil
}

func (*Handlers) Values(ctx context.Context, _ ValuesArgs) (Result, error) {
	var (
		ratio  float64          = values.VarRatio(ctx)
		huge   json.Number      = values.VarHuge(ctx)
		mixed  json.RawMessage  = values.VarMixed(ctx)
		note   *string          = values.VarNote(ctx)
		quotas map[string]int64 = values.VarQuotas(ctx)
	)
	// No later call may see this.
	clear(values.VarQuotas(ctx))
	var onCall []string
	for _, owner := range values.VarOwners(ctx) {
		if owner.OnCall != nil && *owner.OnCall {
			onCall = append(onCall, owner.Name)
		}
	}
	text, err := json.Marshal([]any{ratio, huge, mixed, note, quotas, onCall, values.VarNothing(ctx), values.VarUserID_1(ctx), values.VarUserID_2(ctx)})
	return Text(string(text)), err
}

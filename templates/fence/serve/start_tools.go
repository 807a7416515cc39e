package serve

import (
	"cmp"
	"context"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// runTools sets up the guard, and serves, describes or calls its tools.
func (s Server) runTools(ctx context.Context, host Host, options options, started guard.Config) error {
	state, err := s.openState(ctx, started)
	if err != nil {
		return err
	}
	if state != nil {
		defer state.Close()
		started.History = state.History()
	}
	// Calls are still answered after ctx is done, so the tools get a context that lasts until Run returns.
	toolsCtx, closeTools := context.WithCancel(context.WithoutCancel(ctx))
	defer closeTools()
	telemetry, err := s.startTelemetry(toolsCtx, started)
	if err != nil {
		return err
	}
	if telemetry != nil {
		defer telemetry.Close()
		started.Observer = telemetry
	}
	replicas, err := s.openReplicas(toolsCtx, options, started)
	if err != nil {
		return err
	}
	if replicas != nil {
		defer replicas.Close()
		started.Ledger = replicas
	}
	guarded, err := guard.New(toolsCtx, started)
	if err != nil {
		return err
	}
	defer guarded.Close()
	switch {
	case options.describe:
		out := started.Secrets.Writer(host.Stdout)
		err := describe(out, started, state, guarded)
		return cmp.Or(err, out.Close())
	case options.call != nil:
		return options.call.run(ctx, host, guarded)
	case options.http:
		tools := &bridge{guarded: guarded, telemetry: telemetry, offers: s.Offers, listening: ctx}
		server := tools.server(s.Policy)
		return s.HTTP(ctx, Remote{
			Policy:             s.Policy,
			Address:            options.address,
			Getenv:             host.Getenv,
			Log:                started.Log,
			Guard:              guarded,
			Replicas:           replicas,
			Server:             server,
			RenewSubscriptions: tools.renewSubscriptions,
		})
	}
	return s.serveStdio(ctx, host, guarded, telemetry)
}

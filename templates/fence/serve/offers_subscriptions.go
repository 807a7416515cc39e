package serve

import (
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

var errSessionsAreShared = &jsonrpc.Error{
	Code:    jsonrpc.CodeMethodNotFound,
	Message: "this server's replicas share their sessions, so it has subscriptions only in revision " + ModernProtocol,
}

func (o *offers) answerSubscriptions(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		exchange := ExchangeOf(request)
		o.watches.renew(request.GetSession().(*mcp.ServerSession), exchange.Caller)
		switch request := request.(type) {
		case *mcp.SubscribeRequest:
			return o.subscribe(ctx, request)
		case *mcp.UnsubscribeRequest:
			o.watches.removeFromSession(request.Session, request.Params.URI)
			return &strippedResult{}, nil
		case *mcp.SubscriptionsListenRequest:
			if exchange.IsModern() && request.Params.Notifications != nil {
				return o.listen(ctx, request)
			}
		}
		result, err := next(ctx, method, request)
		if opened, isOpened := result.(*mcp.InitializeResult); isOpened && err == nil && o.sharesSessions(exchange) {
			opened.Capabilities.Resources = &mcp.ResourceCapabilities{}
		}
		return result, err
	}
}

// sharesSessions reports whether replicas share the sessions. No replica then keeps one, so none can notify its client.
func (o *offers) sharesSessions(exchange *Exchange) bool {
	return exchange.Caller.Remote && o.policy.HTTP.State != nil
}

// subscribe answers an older client, whose subscriptions belong to its session.
func (o *offers) subscribe(ctx context.Context, request *mcp.SubscribeRequest) (mcp.Result, error) {
	exchange := ExchangeOf(request)
	if o.sharesSessions(exchange) {
		return nil, errSessionsAreShared
	}
	uri := request.Params.URI
	if o.watches.isInSession(request.Session, uri) {
		// A repeated subscription is checked again, but needs no room.
		if _, err := o.callWithURI(ctx, request, uri, subscriptionOf(request, uri)); err != nil {
			return nil, err
		}
		return &strippedResult{}, nil
	}
	stamp, err := o.admitSubscription(ctx, request, uri)
	if err != nil {
		return nil, err
	}
	o.watches.addToSession(request.Session, exchange.Caller, uri, stamp)
	return &strippedResult{}, nil
}

// subscriptionOf returns what the guard is told of a request that subscribes to the URI.
func subscriptionOf(request mcp.Request, uri string) guard.Request {
	sent := guardRequestOf(request, policy.URIArguments(uri))
	sent.Subscribes = true
	return sent
}

// admitSubscription counts a new subscription, and has the guard check it. If both succeed, the caller must
// add it to a watcher. It is counted first, so that the audit log shows none as allowed that finds no room.
func (o *offers) admitSubscription(ctx context.Context, request mcp.Request, uri string) (guard.Stamp, error) {
	sent := subscriptionOf(request, uri)
	user := sent.Caller.User()
	if !o.watches.quota.take(user) {
		o.guarded.RecordRefusedResource(ctx, sent, policy.ReasonLimit, uri)
		return guard.Stamp{}, errTooManySubscriptions
	}
	result, err := o.callWithURI(ctx, request, uri, sent)
	if err != nil {
		o.watches.quota.release(user)
		return guard.Stamp{}, err
	}
	return result.Offered.Stamp, nil
}

// listen answers a modern client, whose subscriptions last as long as this request. The SDK's own
// listen keeps one subscription for each URI and session, and would notify all callers of a URI alike.
func (o *offers) listen(ctx context.Context, request *mcp.SubscriptionsListenRequest) (mcp.Result, error) {
	exchange := ExchangeOf(request)
	release, refusal := o.watches.quota.takeListen(exchange)
	if refusal != nil {
		o.guarded.RecordRefusedResource(ctx, subscriptionOf(request, ""), policy.ReasonLimit)
		return nil, refusal
	}
	defer release()
	ctx, cancel := exchange.whileAwaited(ctx)
	defer cancel()
	var uris []string
	if !exchange.ReplyOnly {
		uris = slices.Compact(slices.Sorted(slices.Values(request.Params.Notifications.ResourceSubscriptions)))
	}
	w := o.watches.newWatcher(request.Session, exchange.Caller)
	w.meta = mcp.Meta{mcp.MetaKeySubscriptionID: exchange.id}
	defer w.close()
	for _, uri := range uris {
		stamp, err := o.admitSubscription(ctx, request, uri)
		if err != nil {
			return nil, err
		}
		w.add(uri, stamp)
	}

	agreed := &mcp.SubscriptionsAcknowledgedParams{Meta: w.meta, Notifications: mcp.NotificationSubscriptions{ResourceSubscriptions: uris}}
	if err := notify(ctx, w, "notifications/subscriptions/acknowledged", agreed); err != nil {
		return nil, err
	}
	w.run(ctx)
	return &strippedResult{ResultBase: mcp.ResultBase{Meta: w.meta}, ResultType: "complete"}, nil
}

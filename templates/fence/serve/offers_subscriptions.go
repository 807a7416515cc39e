package serve

import (
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// maxListenWeight bounds the memory that a remote caller's subscriptions/listen holds for as long
// as it lasts. A larger request would also keep a share of the memory that other large requests wait for.
const maxListenWeight = 64 << 10

var (
	errListenTooLarge = &jsonrpc.Error{
		Code:    jsonrpc.CodeInvalidParams,
		Message: "Refused (limit): the request is too large to keep open. Listen to fewer URIs in each request.",
	}
	errTooManyListens = &jsonrpc.Error{
		Code:    jsonrpc.CodeInternalError,
		Message: "Refused (limit): too many clients are listening. Try again later.",
	}
	errSessionsAreShared = &jsonrpc.Error{
		Code:    jsonrpc.CodeMethodNotFound,
		Message: "this server's replicas share their sessions, so it has subscriptions only in revision " + ModernProtocol,
	}
)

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
	stamp, err := o.admitSubscription(ctx, request, uri)
	if err != nil {
		return nil, err
	}
	if err := o.watches.addToSession(request.Session, exchange.Caller, uri, stamp); err != nil {
		return nil, err
	}
	return &strippedResult{}, nil
}

func (o *offers) admitSubscription(ctx context.Context, request mcp.Request, uri string) (guard.Stamp, error) {
	sent := guardRequestOf(request, policy.URIArguments(uri))
	sent.Subscribes = true
	result, err := o.callWithURI(ctx, request, uri, sent)
	if err != nil {
		return guard.Stamp{}, err
	}
	return result.Offered.Stamp, nil
}

// listen answers a modern client, whose subscriptions last as long as this request. The SDK's own
// listen keeps one subscription for each URI and session, and would notify all callers of a URI alike.
func (o *offers) listen(ctx context.Context, request *mcp.SubscriptionsListenRequest) (mcp.Result, error) {
	exchange := ExchangeOf(request)
	if exchange.Caller.Remote && exchange.Weight > maxListenWeight {
		return nil, errListenTooLarge
	}
	select {
	case o.watches.listens <- struct{}{}:
		defer func() { <-o.watches.listens }()
	default:
		return nil, errTooManyListens
	}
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
		if err := w.add(uri, stamp); err != nil {
			return nil, err
		}
	}

	agreed := &mcp.SubscriptionsAcknowledgedParams{Meta: w.meta, Notifications: mcp.NotificationSubscriptions{ResourceSubscriptions: uris}}
	if err := notify(ctx, w, "notifications/subscriptions/acknowledged", agreed); err != nil {
		return nil, err
	}
	w.run(ctx)
	return &strippedResult{ResultBase: mcp.ResultBase{Meta: w.meta}, ResultType: "complete"}, nil
}

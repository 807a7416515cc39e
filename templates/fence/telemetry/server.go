package telemetry

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/serve"
)

const traceparentKey = "traceparent"

var revisions = mcp.SupportedProtocolVersions()

// toolErrorKey finds an *atomic.Bool in a request's context. It is set if the result has isError,
// which the result that passes through the SDK does not show.
type toolErrorKey struct{}

// Middleware gives each request a span, and measures it. The SDK passes on only the methods that it knows.
func (r *recorder) Middleware(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		exchange := serve.ExchangeOf(request)
		if !exchange.IsCall() {
			return next(ctx, method, request)
		}
		ctx, received := r.startRequest(ctx, method, request)
		var isToolError atomic.Bool
		result, err := next(context.WithValue(ctx, toolErrorKey{}, &isToolError), method, request)

		// The revision of a new session is known only now.
		attributes := revisionOf(request)
		switch {
		case err != nil:
			attributes = append(attributes, rejectionOf(codeOf(err))...)
		case isToolError.Load():
			attributes = append(attributes, semconv.ErrorTypeKey.String("tool_error"))
		case exchange.OpensSession():
			r.measureSession(request)
		}
		received.end(attributes)
		return result, err
	}
}

func (r *recorder) startRequest(ctx context.Context, method string, request mcp.Request) (context.Context, operation) {
	exchange := serve.ExchangeOf(request)
	name := method
	attributes := append(transportOf(exchange.Caller.Remote), semconv.McpMethodNameKey.String(method))
	if call, isCall := request.(*mcp.CallToolRequest); isCall {
		attributes = append(attributes, semconv.GenAIOperationNameExecuteTool)
		// A name that the policy lacks is the client's own text.
		if tool := r.policy.Tool(call.Params.Name); tool != nil {
			name += " " + tool.Name
			attributes = append(attributes, semconv.GenAIToolName(tool.Name))
		}
	}
	// A URI is a path, and is never exported.
	if get, isGet := request.(*mcp.GetPromptRequest); isGet && r.policy.Prompt(get.Params.Name) != nil {
		name += " " + get.Params.Name
		attributes = append(attributes, semconv.GenAIPromptName(get.Params.Name))
	}
	options := []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(attributes...)}
	// Any id but a counter's may be the client's own text.
	if id, isNumber := exchange.Request.ID.Raw().(int64); isNumber && id >= 0 && id <= math.MaxInt32 {
		options = append(options, trace.WithAttributes(semconv.JSONRPCRequestID(strconv.FormatInt(id, 10))))
	}

	parent := parseTraceparent(exchange.Traceparent())
	ofTransport := parseTraceparent(request.GetExtra().Header.Get(traceparentKey))
	switch {
	case !parent.IsValid():
		parent = ofTransport
	case ofTransport.IsValid():
		options = append(options, trace.WithLinks(trace.Link{SpanContext: ofTransport}))
	}
	ctx, span := r.tracer.Start(trace.ContextWithRemoteSpanContext(ctx, parent), name, options...)
	return ctx, operation{span: span, duration: r.measures.requests, began: time.Now(), attributes: attributes}
}

// parseTraceparent returns a context that is not valid if the text is malformed.
// The client's tracestate and baggage are never read, since they are free text.
func parseTraceparent(text string) trace.SpanContext {
	ctx := propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{traceparentKey: text})
	return trace.SpanContextFromContext(ctx)
}

// revisionOf returns the attribute for the revision of a request, or none if the client's is not one of ours.
func revisionOf(request mcp.Request) []attribute.KeyValue {
	exchange := serve.ExchangeOf(request)
	revision := exchange.Revision
	if agreed := request.GetSession().(*mcp.ServerSession).InitializeParams(); agreed != nil && !exchange.IsModern() {
		revision = agreed.ProtocolVersion
	}
	if !slices.Contains(revisions, revision) {
		return nil
	}
	return []attribute.KeyValue{semconv.McpProtocolVersion(revision)}
}

// codeOf returns the code with which an error is sent to the client.
func codeOf(err error) int64 {
	if problem, hasCode := errors.AsType[*jsonrpc.Error](err); hasCode && problem.Code != 0 {
		return problem.Code
	}
	return jsonrpc.CodeInvalidRequest
}

// Concluded counts a verdict, and puts it on the request's span. A request of an older client that
// needs an approval has two verdicts, and its span keeps the second.
func (r *recorder) Concluded(ctx context.Context, outcome guard.Outcome) {
	attributes := []attribute.KeyValue{verdictKey.String(outcome.Verdict)}
	if outcome.Mode != "" {
		attributes = append(attributes, modeKey.String(outcome.Mode))
	}
	if outcome.Tool != "" {
		attributes = append(attributes, semconv.GenAIToolName(outcome.Tool))
	}
	if outcome.Reason != "" {
		attributes = append(attributes, reasonKey.String(string(outcome.Reason)))
	}
	r.measures.verdicts.Add(ctx, 1, metric.WithAttributes(attributes...))

	span := trace.SpanFromContext(ctx)
	span.SetAttributes(attributes...)
	if outcome.CallID != "" {
		span.SetAttributes(callIDKey.String(outcome.CallID))
	}
	if isToolError, ok := ctx.Value(toolErrorKey{}).(*atomic.Bool); ok {
		isToolError.Store(outcome.IsError())
	}
}

// TraceID returns the id of the request's trace, also if that is not sampled. It returns "" outside a request.
func (r *recorder) TraceID(ctx context.Context) string {
	current := trace.SpanContextFromContext(ctx)
	if !current.IsValid() {
		return ""
	}
	return current.TraceID().String()
}

// Package guard is the one entry through which every tool call passes, whether its
// tool is built in or not, live or a stub. A server makes one [Guard] with [New], lists
// [Guard.ToolsFor] to each client, and gives each request to [Tool.Call].
//
// # Guarantees
//
// A tool that the grant does not allow is a stub, and so is a tool of an unknown kind.
// A stub's [Factory] is not called, and every call to it is refused. A factory can also
// make its own tool a stub, by returning a refusal. A stub is advertised as read-only,
// unless its kind is unknown.
//
// With [Config.ByRole], each caller has the grant that its token's roles give it. Callers with the same mode, tools
// and roots share a view, which has handlers of its own. A tool refuses a caller of another view. Slots,
// memory, rates, questions and the log are shared by all views.
//
// Each resource and prompt is a tool too, which only [Guard.OffersFor] gives out. The polls of a subscription
// are the one use of a tool that is neither logged nor given a slot; see [Guard.Stamp].
//
// A [Handler] runs only after every check below has passed. The one exception is a
// rehearsal, which comes before the approval and changes nothing; see [Call.Rehearsal].
// A handler gets parsed values, and each path as a handle of package confine. The exception
// is [Call.Argv], which has host paths, since a program can take nothing else.
//
// Every call gets a [Result], also if its handler panics. The text of a panic goes to
// the server's log, and never to the client.
//
// If the policy has an audit block, a call that may change something runs only after
// its first line has been written. The log holds no result, and no argument but paths unless the policy asks for them.
//
// A tool that needs a secret which is not set is a stub. The values in [Config.Secrets] are blanked in every
// result, error, refusal, question, progress message and line of the audit log, before the guard cuts any.
// Media that holds one is refused. An answer is bound to the real arguments, not to the blanked question.
//
// If it is given a [History], all that a file tool or a handler changes in one call is one entry
// there, also if the handler then fails or panics. Once it has returned, its handles cannot change a root with history.
//
// # Order of checks
//
// The first check that fails ends the call.
//
//  1. Grant: the mode, the exec flag and the caller's roles allow the tool.
//  2. Scopes: a remote caller's token has the tool's scopes.
//  3. Arguments: they fit the tool's parameters, the policy allows each path in them,
//     and content is within its root's rules on size and secrets.
//  4. Approval: the user has said yes to this very call, if the tool needs that.
//  5. Rate: the caller has calls left. Only a call that gets this far is counted.
//  6. Audit: a call that may change something is logged as started.
//
// Then the handler runs, its result is blanked and capped, and the outcome is logged.
//
// A tool that has its changes approved passes step 4 without an answer, and its handler ends
// in [Call.AskAbout]. The call that brings the answer passes every check but the rate again,
// and applies those [Changes] in place of running the handler.
//
// # What is not protected
//
//   - The guard does not authenticate. It believes the [Caller] that it is given.
//   - It cannot tell whether a person gave an [Answer]. That is up to the client.
//   - It checks a handler's arguments, not what the handler does. A Go handler has all
//     the rights of the process. A program is confined by package command, not here.
//   - It cannot stop a handler that ignores its context. The call is answered, but the
//     work goes on and may still take effect.
//   - It counts only large arguments, large replies and the memory that a handler
//     reserves. It does not measure what a handler allocates.
//   - It blanks only the policy's secrets, and only in their usual spellings. A result may still
//     hold other secrets, or text that steers the model.
//   - A failure to log an outcome does not undo the call, and does not hold back its result.
//   - Rates and open questions are kept in memory, for one process, unless it is given a [Ledger].
//     A question about staged changes always is.
//
// # What a caller must do
//
// A transport must verify a remote caller before it fills in [Request.Caller], and must
// set [Caller.Remote], since scopes are not checked without it. It must put a
// [Result.Question] to the user, and repeat the request with the answer. If it sets
// [Request.AfterDelivery], it must call the function that it is given. It reports a call
// to a tool that is not listed with [Guard.RecordUnknown].
//
// A handler must watch its context, call [Call.Reserve] before it loads something large,
// and keep neither the [Call] nor its handles after it returns. If it cuts a text itself,
// it must first blank that with [Call.Secrets].
//
// # Concurrency and cancellation
//
// [Tool.Call] is safe for concurrent use. At most the policy's concurrency limit of calls
// are in progress, over all tools. The others wait for a slot, or until their context ends.
// The tools of each upstream have slots and working memory of their own. [Guard.Close] comes after the last call.
//
// A tool's time limit starts when the call has its slot. The checks and the handler run on
// a goroutine of their own, except for a lasting upstream with no roots. If that has not returned 750ms after the time limit or a
// cancellation, the call is abandoned: it is answered with an error, and gives up its slot.
// Once a tool's abandoned calls reach the concurrency limit, each further call to it waits
// for one of them to end, and is refused at its time limit. A stalled audit log can delay
// an answer by two more seconds.
//
// # Files
//
//	guard.go          start-up, and what all tools share
//	view.go           the tools that each caller gets
//	tool.go           whether a tool is live, and how it is described
//	offer.go          the tools of resources and prompts, which are never listed
//	offer_result.go   what those return
//	offer_stamp.go    the poll of a file that a caller has subscribed to
//	factory.go        what a tool's factory is given
//	findings.go       what a factory found at start-up, for the views that are made later
//	chain.go          Tool.Call, the list of checks, and the checks of grant and arguments
//	caller.go         who calls, and the check of scopes
//	approval.go       the check of approval, and the text of a question
//	changes.go        the approval of what a command has staged
//	questions.go      the questions that await an answer in this process
//	rate.go           the check of the rate
//	ledger.go         the rates and questions that replicas share
//	audit.go          the check that a call is logged, and what a line holds
//	audit_call.go     what the lines of one call share
//	audit_details.go  how a line shows arguments and claims
//	auditlog.go       writing lines to the audit log
//	operator.go       the audit of the operator's own commands
//	observer.go       what telemetry is told
//	ready.go          the checks of what the tools depend on
//	history.go        the recording of a call's changes, and what an undo needs of the guard
//	call.go           what a handler is given
//	result.go         what a handler returns, and the cap on its size
//	relay.go          what the handler of an upstream's tool is given and returns
//	secrets.go        missing secrets, and the blanking of what a call returns
//	deadline.go       the time limit, and abandoned calls
//	budget.go         the memory that calls and unread replies share
package guard

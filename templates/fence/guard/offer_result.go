package guard

import (
	"context"
	"strings"
	"sync"

	"github.com/fencegen/fencegen/templates/fence/policy"
	"github.com/fencegen/fencegen/templates/fence/secret"
)

// Offered is the result of a resource or a prompt. It is sent whole or not at all.
type Offered struct {
	// Text is a prompt's own text.
	Text string
	// Contents has the file that was read, or a prompt's attachments.
	Contents []Content
	// Files is a page of a list. HasMore is set if another may follow its last file.
	Files   []ListedFile
	HasMore bool
	// Stamp is that of the file at the start of a subscription.
	Stamp Stamp
	// IsMissing marks the error for a file that is not there.
	IsMissing bool
	// NeededScopes has the scopes of an attachment's resource, if the caller's token lacks one of them.
	NeededScopes []string
}

// Content is the whole of a file. It has either Text or Data.
type Content struct {
	Media
	IsText bool
	Text   string
}

// ListedFile is a file that the caller can read. The handler must list none whose name holds a secret.
type ListedFile struct {
	URI string
	// Path is slash-separated, and starts at the root.
	Path string
	// MIMEType is empty if the name does not tell it.
	MIMEType string
	Size     int64
}

// Reason returns the reason for which a call was refused, or "" if it was not.
func (r Result) Reason() policy.Reason {
	rest, isRefusal := strings.CutPrefix(r.Text, "Refused (")
	if !r.IsError || !isRefusal {
		return ""
	}
	reason, _, _ := strings.Cut(rest, ")")
	return policy.Reason(reason)
}

// Size is the memory that the result holds.
func (o *Offered) Size() int {
	size := len(o.Text)
	for _, content := range o.Contents {
		size += len(content.Text) + len(content.Data)
	}
	for _, file := range o.Files {
		size += len(file.URI) + len(file.Path)
	}
	return size
}

// countingReply makes an offer's handler wait for room among the unread replies. A tool's
// reply is shortened if it finds none by the time limit, which an offer's must not be.
func (g *Guard) countingReply(handler Handler) Handler {
	return func(ctx context.Context, call *Call) (Result, error) {
		result, err := handler(ctx, call)
		afterDelivery := call.request.AfterDelivery
		if err != nil || afterDelivery == nil || result.Offered == nil || result.Offered.Size() <= smallReply {
			return result, err
		}
		room, err := g.replyMemory.take(ctx, int64(result.Offered.Size()))
		if err != nil {
			return Result{}, err
		}
		afterDelivery(sync.OnceFunc(room.release))
		return result, nil
	}
}

// blank blanks the texts in place, and refuses other content that holds a secret.
func (o *Offered) blank(secrets *secret.Set) error {
	o.Text = secrets.Blank(o.Text)
	for i := range o.Contents {
		content := &o.Contents[i]
		if secrets.Holds(string(content.Data)) {
			return errSecretInMedia
		}
		content.URI = secrets.Blank(content.URI)
		content.Text = secrets.Blank(content.Text)
	}
	return nil
}

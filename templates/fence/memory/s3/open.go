// Package s3 keeps the memory tool's files in object storage, where replicas can share them.
//
// S3 has no transactions, but it can make the write of one key conditional. So each owner has one
// manifest, which lists the whole tree, and each file's content is an object that never changes.
// A change uploads new contents, and then replaces the manifest if no one else has. docs/memory.md has the format.
package s3

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/fencegen/fencegen/templates/fence/guard"
	"github.com/fencegen/fencegen/templates/fence/memory"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// startTimeout is how long the search for credentials, and then the bucket, may each hold up the start.
	startTimeout = 10 * time.Second
	// replyTimeout gives up on a connection that has gone silent, so that the SDK tries another.
	replyTimeout = 10 * time.Second
	// maxBackoff is the longest pause before the SDK sends a request again. Its default is longer than most calls may take.
	maxBackoff = 300 * time.Millisecond
)

// Open is the memory.Opener of a root with store "s3". A bucket that cannot be
// reached does not stop the server: calls fail until it is back.
func Open(ctx context.Context, setup guard.Setup) (memory.Store, error) {
	root := memory.RootOf(setup)
	if root.StoreKind() != policy.StoreS3 {
		return nil, errors.New(`its root has no store "s3"`)
	}
	if root.Store.S3Bucket == "" {
		return nil, errors.New(`its store "s3" has no bucket`)
	}
	client, err := newClient(ctx, setup.Log)
	if err != nil {
		return nil, err
	}
	s := &store{
		bucket: bucket{client: client, name: root.Store.S3Bucket, prefix: root.Store.S3Prefix},
		log:    setup.Log,
	}
	if root.ExpireAfter > 0 {
		s.renewAfter = memory.SweepInterval(root)
	}
	writes := slices.ContainsFunc(setup.Grants, func(g policy.Grant) bool { return g.Writes(root.Name) })
	if err := s.start(ctx, writes && !setup.Describing); err != nil {
		return nil, fmt.Errorf("bucket %q: %w", s.bucket.name, err)
	}
	return s, nil
}

// start fails for what will not go away by waiting, and logs any other problem.
func (s *store) start(ctx context.Context, writes bool) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	err := s.checkFormat(ctx)
	if err == nil && writes {
		err = s.testConditions(ctx)
		if statusOf(err) == http.StatusForbidden {
			s.log.Warn("the server may read the memory bucket but not write it, so changes fail", "error", err)
			return nil
		}
	}
	if isTransient(err) {
		s.log.Warn("the memory database is unavailable; calls fail until it is back", "error", err)
		return nil
	}
	return err
}

// newClient takes the endpoint, the region and the credentials from wherever the SDK finds them.
func newClient(ctx context.Context, log *slog.Logger) (*s3.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	transport := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.ResponseHeaderTimeout = replyTimeout
	})
	// By default the SDK writes to stderr itself, which is not in the log's format and can block.
	sdkLog := logging.LoggerFunc(func(level logging.Classification, format string, args ...any) {
		if level == logging.Warn {
			log.Warn("the AWS SDK has a problem", "error", fmt.Sprintf(format, args...))
		}
	})
	settings, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(transport), config.WithRetryer(newRetryer), config.WithLogger(sdkLog))
	if err != nil {
		return nil, fmt.Errorf("the AWS settings: %w", err)
	}
	if settings.Region == "" {
		return nil, errors.New("no AWS region is set: set AWS_REGION, to us-east-1 if the store has no regions")
	}
	if _, err := settings.Credentials.Retrieve(ctx); err != nil {
		return nil, fmt.Errorf("found no AWS credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give the server a role: %w", err)
	}
	client := s3.NewFromConfig(settings, func(options *s3.Options) {
		// Most other stores have no DNS name for each bucket.
		options.UsePathStyle = options.BaseEndpoint != nil
		options.DisableLogOutputChecksumValidationSkipped = true
	})
	// The SDK would fail each request for this, which would look like an outage.
	if endpoint := client.Options().BaseEndpoint; endpoint != nil && !strings.Contains(*endpoint, "://") {
		return nil, errors.New("the S3 endpoint must start with https:// or http://: see AWS_ENDPOINT_URL_S3")
	}
	return client, nil
}

func newRetryer() aws.Retryer {
	return retry.NewStandard(func(options *retry.StandardOptions) {
		options.MaxBackoff = maxBackoff
		options.Backoff = retry.NewExponentialJitterBackoff(maxBackoff)
		// An outage would use up the default allowance, and leave none for the broken connections after it.
		options.RateLimiter = ratelimit.None
	})
}

package action

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	attempts       = 3
	requestTimeout = 30 * time.Second
	// maxWait is the longest that a job waits for a rate limit to end.
	maxWait = 2 * time.Minute
	// maxResponse holds a page of 100 comments of the largest size.
	maxResponse = 64 << 20
)

// api is the little of GitHub's REST API that a comment needs.
type api struct {
	root, token string
	client      *http.Client
	sleep       func(context.Context, time.Duration) error
}

func newAPI(c Config, token string) *api {
	a := &api{
		root:  strings.TrimSuffix(environment(c.Env).get("GITHUB_API_URL"), "/"),
		token: token, client: &http.Client{Timeout: requestTimeout}, sleep: c.Sleep,
	}
	if a.sleep == nil {
		a.sleep = sleep
	}
	return a
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// A refusal is an answer that is not a success.
type refusal struct {
	status  int
	message string
	// wait is how long a rate limit lasts, and 0 for any other refusal.
	wait time.Duration
}

func (r *refusal) Error() string {
	s := fmt.Sprintf("GitHub answered %d (%s)", r.status, cmp.Or(r.message, http.StatusText(r.status)))
	switch {
	case r.wait > 0:
		s += fmt.Sprintf("; the rate limit ends in %s", r.wait.Round(time.Second))
	case r.status == http.StatusForbidden || r.status == http.StatusNotFound:
		s += "; the job needs the permission pull-requests: write"
	}
	return s
}

// hasStatus reports whether err is a refusal with that status, and no rate limit.
func hasStatus(err error, status int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status == status && r.wait == 0
}

// retry repeats work after a rate limit, a server's fault or a lost connection.
func (a *api) retry(ctx context.Context, work func() error) error {
	for attempt := 1; ; attempt++ {
		err := work()
		var wait time.Duration
		r, refused := errors.AsType[*refusal](err)
		_, lost := errors.AsType[*url.Error](err)
		switch {
		case refused && r.wait > 0:
			wait = r.wait
		case refused && r.status >= http.StatusInternalServerError, lost:
			wait = time.Second << attempt
		default:
			return err
		}
		if attempt == attempts || wait > maxWait || a.sleep(ctx, wait) != nil {
			return err
		}
	}
}

// call sends one request and returns the address of the next page, if there is one.
func (a *api) call(ctx context.Context, method, address string, payload, result any) (next string, err error) {
	// The token goes to the API alone, wherever a Link header points.
	if a.root == "" || !strings.HasPrefix(address, a.root+"/") {
		return "", fmt.Errorf("%s is not under GITHUB_API_URL", address)
	}
	var body []byte
	if payload != nil {
		if body, err = json.Marshal(payload); err != nil {
			return "", err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set("Accept", "application/vnd.github+json")
	req.Header.Set("Authorization", "Bearer "+a.token)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "planguard")
	req.Header.Set("X-GitHub-Api-Version", "2022-11-28")
	resp, err := a.client.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()

	answer := json.NewDecoder(io.LimitReader(resp.Body, maxResponse))
	if resp.StatusCode >= http.StatusMultipleChoices {
		var reason struct{ Message string }
		_ = answer.Decode(&reason) // a proxy's error page has no message
		return "", &refusal{resp.StatusCode, reason.Message, rateLimit(resp, reason.Message)}
	}
	if result != nil {
		if err := answer.Decode(result); err != nil {
			return "", fmt.Errorf("GitHub's answer cannot be read: %w", err)
		}
	}
	if link := nextLink.FindStringSubmatch(strings.Join(resp.Header.Values("Link"), ",")); link != nil {
		next = link[1]
	}
	return next, nil
}

var nextLink = regexp.MustCompile(`<([^>]*)>\s*;\s*rel="next"`)

// rateLimit returns how long GitHub asks a client to wait, or 0 if the refusal is
// not a rate limit.
func rateLimit(resp *http.Response, message string) time.Duration {
	if resp.StatusCode != http.StatusForbidden && resp.StatusCode != http.StatusTooManyRequests {
		return 0
	}
	if seconds, err := strconv.Atoi(resp.Header.Get("Retry-After")); err == nil {
		return max(time.Duration(seconds)*time.Second, time.Second)
	}
	if reset, err := strconv.ParseInt(resp.Header.Get("X-RateLimit-Reset"), 10, 64); err == nil && resp.Header.Get("X-RateLimit-Remaining") == "0" {
		return max(time.Until(time.Unix(reset, 0)), 0) + time.Second
	}
	if resp.StatusCode == http.StatusTooManyRequests || strings.Contains(strings.ToLower(message), "rate limit") {
		return time.Minute
	}
	return 0
}

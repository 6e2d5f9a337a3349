package action

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/planguard/planguard/reports"
)

// pullRequest is the part of an event that the Action reads.
type pullRequest struct {
	Number int
	Head   struct {
		SHA string
		// Repo is null for a fork that was deleted.
		Repo struct {
			FullName string `json:"full_name"`
		}
	}
}

// readPullRequest returns nil for an event that is not about one.
func readPullRequest(env environment) (*pullRequest, error) {
	var event struct {
		PullRequest *pullRequest `json:"pull_request"`
	}
	path := env.get("GITHUB_EVENT_PATH")
	if path == "" {
		return nil, nil
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &event)
	}
	if err != nil {
		return nil, fmt.Errorf("the event cannot be read: %w", err)
	}
	return event.PullRequest, nil
}

// publish brings the pull request's comment for this key up to date.
func publish(ctx context.Context, c Config, in inputs, out outcome) error {
	env := environment(c.Env)
	pr, err := readPullRequest(env)
	if pr == nil {
		return err
	}
	repository := env.get("GITHUB_REPOSITORY")
	if !strings.EqualFold(pr.Head.Repo.FullName, repository) {
		fmt.Fprintln(c.Log, "This pull request comes from a fork, so it gets the job summary and no comment.")
		return nil
	}
	if in.token == "" {
		return errors.New("input github-token is empty")
	}
	t := &thread{
		api:    newAPI(c, in.token),
		issues: "/repos/" + repository + "/issues", number: pr.Number,
		head: reports.Marker + "\n<!-- planguard key: " + url.QueryEscape(in.key) + " -->\n",
	}
	body := t.head + strings.TrimPrefix(out.report, reports.Marker+"\n") + signature(env, pr)
	// The search is repeated with the write: a post that seemed to fail may have arrived.
	return t.retry(ctx, func() error { return t.update(ctx, body, out.calledFor()) })
}

// signature says which commit the comment is about, since it is edited in place.
func signature(env environment, pr *pullRequest) string {
	server, run := env.get("GITHUB_SERVER_URL"), env.get("GITHUB_RUN_ID")
	if server == "" || run == "" || pr.Head.SHA == "" {
		return ""
	}
	return fmt.Sprintf("\n<sub>Commit %.7s · [run](%s/%s/actions/runs/%s)</sub>\n", pr.Head.SHA, server, env.get("GITHUB_REPOSITORY"), run)
}

// A thread is the comments of one pull request.
type thread struct {
	*api
	issues string
	number int
	// head is how the comment for this key starts.
	head string
}

type comment struct {
	ID   int64
	Body string
	User account
}

type account struct{ Login, Type string }

// update edits the comment. If there is none, it posts one when create is set.
func (t *thread) update(ctx context.Context, body string, create bool) error {
	id, err := t.find(ctx)
	if err != nil {
		return err
	}
	payload := map[string]string{"body": body}
	if id != 0 {
		_, err = t.call(ctx, http.MethodPatch, fmt.Sprintf("%s%s/comments/%d", t.root, t.issues, id), payload, nil)
		// Not found means that it has just been deleted.
		if !hasStatus(err, http.StatusNotFound) {
			return err
		}
	}
	if !create {
		return nil
	}
	_, err = t.call(ctx, http.MethodPost, t.comments(), payload, nil)
	return err
}

func (t *thread) comments() string {
	return fmt.Sprintf("%s%s/%d/comments", t.root, t.issues, t.number)
}

// find returns the ID of the comment for this key, or 0.
func (t *thread) find(ctx context.Context) (int64, error) {
	// A bound, in case the pages never end.
	const maxPages = 100
	next := t.comments() + "?per_page=100"
	for range maxPages {
		var page []comment
		var err error
		if next, err = t.call(ctx, http.MethodGet, next, nil, &page); err != nil {
			return 0, err
		}
		for _, c := range page {
			// A comment that was edited in a browser has CRLF.
			if !strings.HasPrefix(strings.ReplaceAll(c.Body, "\r\n", "\n"), t.head) {
				continue
			}
			if ours, err := t.wrote(ctx, c); ours || err != nil {
				return c.ID, err
			}
		}
		if next == "" {
			return 0, nil
		}
	}
	return 0, fmt.Errorf("the comments run to more than %d pages", maxPages)
}

// wrote reports whether a comment is the token's, and not a person's copy of a
// report. A workflow's or an app's token writes as a bot, and may not ask who it is.
func (t *thread) wrote(ctx context.Context, c comment) (bool, error) {
	if c.User.Type != "User" {
		return true, nil
	}
	var self account
	_, err := t.call(ctx, http.MethodGet, t.root+"/user", nil, &self)
	if hasStatus(err, http.StatusForbidden) || hasStatus(err, http.StatusNotFound) {
		return false, nil
	}
	return self.Login == c.User.Login, err
}

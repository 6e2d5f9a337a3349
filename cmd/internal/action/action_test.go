package action_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/cmd/internal/action"
	"github.com/planguard/planguard/cmd/internal/action/githubtest"
	"github.com/planguard/planguard/migrate/scratchtest"
	"github.com/planguard/planguard/reports"
)

// call is what the stand-in for planguard was started with.
type call struct{ Args, Env []string }

// TestMain lets this binary stand in for planguard, so that each test chooses
// what the check says. The tests of cmd/planguard run the real one.
func TestMain(m *testing.M) {
	if path := os.Getenv("CHECK_CALL"); path != "" {
		data, _ := json.Marshal(call{os.Args[1:], os.Environ()})
		_ = os.WriteFile(path, data, 0o644)
		fmt.Print(os.Getenv("CHECK_STDOUT"))
		fmt.Fprint(os.Stderr, os.Getenv("CHECK_STDERR"))
		code, _ := strconv.Atoi(os.Getenv("CHECK_EXIT"))
		os.Exit(code)
	}
	os.Exit(scratchtest.Main(m))
}

type job struct {
	code         int
	log, summary string
	outputs      map[string]string
	call         call
	waits        []time.Duration
}

// run runs the Action on a check that exits with code and reports text.
func run(t *testing.T, s *githubtest.Server, code int, text string, env ...string) job {
	t.Helper()
	dir := t.TempDir()
	self, err := os.Executable()
	require.NoError(t, err)
	var j job
	var log strings.Builder
	j.code, err = action.Run(t.Context(), action.Config{
		Executable: self, Log: &log,
		Env: append(append(s.Env(t, dir, githubtest.Repository), "INPUT_GITHUB_TOKEN="+githubtest.Token,
			"CHECK_CALL="+filepath.Join(dir, "call"), "CHECK_EXIT="+strconv.Itoa(code), "CHECK_STDOUT="+reports.Marker+"\n"+text+"\n"), env...),
		Sleep: func(_ context.Context, d time.Duration) error { j.waits = append(j.waits, d); return nil },
	})
	require.NoError(t, err)
	summary, err := os.ReadFile(filepath.Join(dir, "summary"))
	require.NoError(t, err)
	j.log, j.summary, j.outputs = log.String(), string(summary), githubtest.Outputs(dir)
	if data, err := os.ReadFile(filepath.Join(dir, "call")); err == nil {
		require.NoError(t, json.Unmarshal(data, &j.call))
	}
	return j
}

// once lets fault have the first request with that method.
func once(s *githubtest.Server, method string, fault func(http.ResponseWriter, *http.Request, http.Handler)) {
	var first sync.Once
	s.Intercept = func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		serve := api.ServeHTTP
		if r.Method == method {
			first.Do(func() { serve = func(w http.ResponseWriter, r *http.Request) { fault(w, r, api) } })
		}
		serve(w, r)
	}
}

func TestEachKeyHasItsOwnComment(t *testing.T) {
	s := githubtest.New(t)
	run(t, s, 1, "one", "INPUT_COMMENT_KEY=a --> b")
	run(t, s, 1, "two", "INPUT_COMMENT_KEY=a")
	run(t, s, 2, "three")
	run(t, s, 0, "elsewhere", "INPUT_WORKING_DIRECTORY="+t.TempDir())
	run(t, s, 0, "four", "INPUT_COMMENT_KEY=a")
	require.Len(t, s.Comments, 3)
	for i, want := range []string{"key: a+--%3E+b -->\none", "four", "three"} {
		require.True(t, strings.HasPrefix(s.Comments[i].Body, reports.Marker+"\n"))
		require.Contains(t, s.Comments[i].Body, want)
	}
	require.Contains(t, s.Comments[0].Body, "Commit 0123456 · [run]("+s.URL+"/acme/shop/actions/runs/42)")
}

func TestAPersonsCopyOfTheReportIsLeftAlone(t *testing.T) {
	for _, token := range []string{githubtest.Token, githubtest.PersonalToken} {
		s := githubtest.New(t)
		run(t, s, 1, "first")
		copied := s.Comments[0].Body
		s.Comments = nil
		s.Chat(1, copied)
		run(t, s, 1, "second", "INPUT_GITHUB_TOKEN="+token)
		run(t, s, 1, "third", "INPUT_GITHUB_TOKEN="+token)
		require.Len(t, s.Comments, 2)
		require.Equal(t, copied, s.Comments[0].Body)
		require.Contains(t, s.Comments[1].Body, "third")
	}
}

func TestNoCommentIsAskedFor(t *testing.T) {
	for _, event := range []string{`{"ref": "refs/heads/main"}`, `{"pull_request": {"number": 7, "head": {"repo": null}}}`} {
		s, path := githubtest.New(t), filepath.Join(t.TempDir(), "event.json")
		require.NoError(t, os.WriteFile(path, []byte(event), 0o644))
		require.NotContains(t, run(t, s, 1, "report", "GITHUB_EVENT_PATH="+path).log, "::warning")
		require.Contains(t, run(t, s, 1, "report", "INPUT_COMMENT=False").summary, "report")
		require.Empty(t, s.Requests)
	}
}

func TestRateLimitsAreWaitedOut(t *testing.T) {
	in := func(d time.Duration) string { return strconv.FormatInt(time.Now().Add(d).Unix(), 10) }
	for name, c := range map[string]struct {
		status  int
		message string
		headers map[string]string
		wait    time.Duration // 0 if the Action should give up
	}{
		"retry_after":   {429, "slow down", map[string]string{"Retry-After": "7"}, 7 * time.Second},
		"reset":         {403, "API rate limit exceeded", map[string]string{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": in(100 * time.Second)}, 100 * time.Second},
		"secondary":     {403, "You have exceeded a secondary rate limit", nil, time.Minute},
		"far_reset":     {403, "API rate limit exceeded", map[string]string{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": in(time.Hour)}, 0},
		"no_permission": {403, "Resource not accessible by integration", map[string]string{"X-RateLimit-Remaining": "999", "X-RateLimit-Reset": in(time.Minute)}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := githubtest.New(t)
			once(s, http.MethodPost, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
				for header, value := range c.headers {
					w.Header().Set(header, value)
				}
				githubtest.Refuse(w, c.status, c.message)
			})
			j := run(t, s, 1, "report")
			require.Equal(t, 1, j.code)
			if c.wait == 0 {
				require.Empty(t, j.waits)
				require.Contains(t, j.log, "::warning title=planguard::The pull request's comment was not written: GitHub answered 403 ("+c.message)
				return
			}
			require.Len(t, j.waits, 1)
			require.InEpsilon(t, c.wait, j.waits[0], 0.3)
			require.Len(t, s.Comments, 1)
		})
	}
}

// lostAnswer serves a request, and drops the connection before the answer.
type lostAnswer struct{ http.ResponseWriter }

func (lostAnswer) WriteHeader(int) { panic(http.ErrAbortHandler) }

func TestAPostWhoseAnswerWasLostIsNotRepeated(t *testing.T) {
	s := githubtest.New(t)
	once(s, http.MethodPost, func(w http.ResponseWriter, r *http.Request, api http.Handler) { api.ServeHTTP(lostAnswer{w}, r) })
	require.NotContains(t, run(t, s, 1, "report").log, "::warning")
	require.Equal(t, []string{"GET", "POST", "GET", "PATCH"}, s.Requests)
}

func TestAServersFaultIsTriedThreeTimes(t *testing.T) {
	s := githubtest.New(t)
	s.Intercept = func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		http.Error(w, "<html>", http.StatusBadGateway)
	}
	j := run(t, s, 0, "report")
	require.Zero(t, j.code)
	require.Equal(t, []time.Duration{2 * time.Second, 4 * time.Second}, j.waits)
	require.Contains(t, j.log, "502 (Bad Gateway)")
}

func TestADeletedCommentIsPostedAgain(t *testing.T) {
	s := githubtest.New(t)
	run(t, s, 1, "first")
	once(s, http.MethodPatch, func(w http.ResponseWriter, r *http.Request, api http.Handler) { s.Comments = nil; api.ServeHTTP(w, r) })
	run(t, s, 1, "second")
	require.Contains(t, s.Comments[0].Body, "second")
}

func TestTheTokenStaysWithTheAPI(t *testing.T) {
	s, other := githubtest.New(t), githubtest.New(t)
	s.Intercept = func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Link", "<"+other.URL+`/page2>; rel="next"`)
		fmt.Fprint(w, "[]")
	}
	require.Contains(t, run(t, s, 1, "report").log, "is not under GITHUB_API_URL")
	require.Empty(t, other.Requests)
}

func TestInputsBecomeArguments(t *testing.T) {
	j := run(t, githubtest.New(t), 0, "report", "INPUT_COMMAND=check", "INPUT_PATHS=a.sql 'my plans'\r\n  $(id) -x\n", "INPUT_LOCK=a b;c",
		"INPUT_STRICT=true", "INPUT_FAIL_ON=high", `INPUT_ARGS=--timeout 5s --seeds="$HOME x"`,
		"INPUT_DATABASE_URL=postgres://u:secret@db/x", "GITHUB_TOKEN=other", "ALIAS="+githubtest.Token, "KEPT=yes")
	require.Equal(t, []string{"check", "--format=md"}, j.call.Args[:2])
	require.Equal(t, []string{"--timeout", "5s", "--seeds=$HOME x", "--lock=a b;c", "--fail-on=high", "--strict", "--", "a.sql", "my plans", "$(id)", "-x"}, j.call.Args[3:])
	require.Subset(t, j.call.Env, []string{"PLANGUARD_DATABASE_URL=postgres://u:secret@db/x", "KEPT=yes"})
	require.NotRegexp(t, "INPUT_|GITHUB_TOKEN|"+githubtest.Token, strings.Join(j.call.Env, "\n"))

	j = run(t, githubtest.New(t), 0, "report", "INPUT_DATABASE_URL=postgres://u@db/x")
	require.Contains(t, j.call.Env, "PLANGUARD_SERVER_URL=postgres://u@db/x")
}

func TestWhatGivesNoVerdictIsAnError(t *testing.T) {
	for want, env := range map[string][]string{
		"must be true or false":      {"INPUT_STRICT=yes"},
		"not \"watch\"":              {"INPUT_COMMAND=watch"},
		"unclosed quote":             {"INPUT_PATHS='a"},
		"the Action sets it":         {"INPUT_ARGS=--format json"},
		"may not hold a database":    {"INPUT_ARGS=-dpostgres://u:secret@db/x"},
		"nowhere is not a folder":    {"INPUT_WORKING_DIRECTORY=nowhere"},
		"planguard wrote no report":  {"CHECK_STDOUT=Usage:"},
		"exit status 3":              {"CHECK_EXIT=3"},
		"the lock has merge markers": {"CHECK_STDOUT=", "CHECK_EXIT=2", "CHECK_STDERR=planguard: starting\nplanguard: the lock has merge markers\n"},
	} {
		s := githubtest.New(t)
		j := run(t, s, 0, "report", env...)
		require.Equal(t, 2, j.code, want)
		require.Equal(t, []string{"error", "2", ""}, []string{j.outputs["result"], j.outputs["exit-code"], j.outputs["sarif"]})
		require.Contains(t, j.summary, want)
		require.NotContains(t, j.log, "secret")
		require.Len(t, s.Comments, 1, "an earlier pass must not be left standing")
	}
}

func TestTheChecksOutputIsNoWorkflowCommand(t *testing.T) {
	log := run(t, githubtest.New(t), 0, "::error::in the report", "CHECK_STDERR=::error::on stderr").log
	first, rest, _ := strings.Cut(log, "\n")
	quoted, after, found := strings.Cut(rest, "\n::"+strings.TrimPrefix(first, "::stop-commands::")+"::\n")
	require.True(t, found)
	require.Equal(t, 2, strings.Count(quoted, "::error::"))
	require.Empty(t, after)
}

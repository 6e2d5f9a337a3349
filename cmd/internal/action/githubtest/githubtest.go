// Package githubtest is a mock of the part of GitHub that the Action talks to: the
// comments of one pull request, on loopback, and the files of a runner.
package githubtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"
)

// The repository that the mock serves, and the tokens that it takes.
const (
	Repository = "acme/shop"
	// Token is a workflow's token, and PersonalToken that of the user "maintainer".
	Token         = "workflow-token"
	PersonalToken = "personal-token"
)

// Comment is a comment as the API gives it.
type Comment struct {
	ID   int    `json:"id"`
	Body string `json:"body"`
	User User   `json:"user"`
}

// User is an author. Its Type is "User" or "Bot".
type User struct {
	Login string `json:"login"`
	Type  string `json:"type"`
}

// Server holds pull request 7. Use its fields only between runs.
type Server struct {
	URL      string
	Comments []Comment
	// Requests lists the method of each request.
	Requests []string
	// Intercept, if set, gets each request in place of api.
	Intercept func(w http.ResponseWriter, r *http.Request, api http.Handler)

	mu sync.Mutex
}

// New starts a server that ends with the test.
func New(t *testing.T) *Server {
	s := &Server{}
	api := http.NewServeMux()
	api.HandleFunc("GET /repos/"+Repository+"/issues/7/comments", s.list)
	api.HandleFunc("POST /repos/"+Repository+"/issues/7/comments", s.write)
	api.HandleFunc("PATCH /repos/"+Repository+"/issues/comments/{id}", s.write)
	api.HandleFunc("GET /user", func(w http.ResponseWriter, r *http.Request) {
		if user := caller(r); user.Type == "User" {
			_ = json.NewEncoder(w).Encode(user)
			return
		}
		Refuse(w, http.StatusForbidden, "Resource not accessible by integration")
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.Requests = append(s.Requests, r.Method)
		switch {
		case caller(r) == User{}:
			Refuse(w, http.StatusUnauthorized, "Bad credentials")
		case s.Intercept != nil:
			s.Intercept(w, r, api)
		default:
			api.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Refuse answers with an error in GitHub's form.
func Refuse(w http.ResponseWriter, status int, message string) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"message": message})
}

func caller(r *http.Request) User {
	return map[string]User{
		"Bearer " + Token:         {"github-actions[bot]", "Bot"},
		"Bearer " + PersonalToken: {"maintainer", "User"},
	}[r.Header.Get("Authorization")]
}

// Chat adds n comments that a person wrote.
func (s *Server) Chat(n int, body string) {
	for range n {
		s.Comments = append(s.Comments, Comment{len(s.Comments) + 1, body, User{"reviewer", "User"}})
	}
}

func (s *Server) list(w http.ResponseWriter, r *http.Request) {
	size, err := strconv.Atoi(r.FormValue("per_page"))
	if err != nil {
		size = 30
	}
	page, _ := strconv.Atoi(r.FormValue("page"))
	size, page = min(size, 100), max(page, 1)
	link := func(page int, rel string) string {
		return fmt.Sprintf(`<%s%s?per_page=%d&page=%d>; rel="%s"`, s.URL, r.URL.Path, size, page, rel)
	}
	var links []string
	if page > 1 {
		links = append(links, link(page-1, "prev"))
	}
	total := len(s.Comments)
	if page*size < total {
		links = append(links, link(page+1, "next"), link((total+size-1)/size, "last"))
	}
	w.Header().Set("Link", strings.Join(links, ", "))
	_ = json.NewEncoder(w).Encode(append([]Comment{}, s.Comments[min((page-1)*size, total):min(page*size, total)]...))
}

func (s *Server) write(w http.ResponseWriter, r *http.Request) {
	var c Comment
	if err := json.NewDecoder(r.Body).Decode(&c); err != nil || c.Body == "" || utf8.RuneCountInString(c.Body) > 65536 {
		Refuse(w, http.StatusUnprocessableEntity, "Validation Failed")
		return
	}
	id, _ := strconv.Atoi(r.PathValue("id"))
	switch {
	case r.Method == http.MethodPost:
		s.Comments = append(s.Comments, Comment{len(s.Comments) + 1, c.Body, caller(r)})
		w.WriteHeader(http.StatusCreated)
	case id < 1 || id > len(s.Comments):
		Refuse(w, http.StatusNotFound, "Not Found")
	default:
		s.Comments[id-1].Body = c.Body
	}
}

// Env returns a runner's variables for the pull request, whose branch is in the
// repository head. The runner's files are in dir: "output" and "summary".
func (s *Server) Env(t *testing.T, dir, head string) []string {
	event := fmt.Sprintf(`{"pull_request": {"number": 7, "head": {"sha": "0123456789abcdef", "repo": {"full_name": %q}}}}`, head)
	if err := os.WriteFile(filepath.Join(dir, "event.json"), []byte(event), 0o644); err != nil {
		t.Fatal(err)
	}
	return []string{
		"GITHUB_API_URL=" + s.URL, "GITHUB_SERVER_URL=" + s.URL, "GITHUB_REPOSITORY=" + Repository, "GITHUB_RUN_ID=42",
		"GITHUB_EVENT_PATH=" + filepath.Join(dir, "event.json"), "RUNNER_TEMP=" + dir,
		"GITHUB_OUTPUT=" + filepath.Join(dir, "output"), "GITHUB_STEP_SUMMARY=" + filepath.Join(dir, "summary"),
	}
}

// Outputs reads and removes the outputs that a step left in dir, as a runner would.
func Outputs(dir string) map[string]string {
	data, _ := os.ReadFile(filepath.Join(dir, "output"))
	_ = os.Remove(filepath.Join(dir, "output"))
	outputs := map[string]string{}
	for rest := string(data); rest != ""; {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		if name, end, ok := strings.Cut(line, "<<"); ok {
			outputs[name], rest, _ = strings.Cut(rest, "\n"+end+"\n")
		} else if name, value, ok := strings.Cut(line, "="); ok {
			outputs[name] = value
		}
	}
	return outputs
}

package history

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/joho/godotenv"
)

// variables holds, by name, values that ENVSUB may put into a migration.
type variables map[string]string

// reference matches a variable in a line, as goose reads it.
var reference = regexp.MustCompile(`\$\{?([A-Za-z_]\w*)`)

// environment is held while the process's environment has variables from a .env file.
var environment sync.Mutex

// readVariables gives the migrations the variables that they name. Like the goose
// command, it takes them from the environment, else from a .env that can be read.
func (h *History) readVariables() {
	environment.Lock()
	defer environment.Unlock()
	dotenv := sync.OnceValue(func() map[string]string {
		file, err := godotenv.Read(filepath.Join(h.source.WorkDir, ".env"))
		if err != nil {
			return nil
		}
		return file
	})
	for _, m := range h.Migrations {
		on := false
		for line := range strings.Lines(m.Text) {
			if a := annotation(line); strings.HasPrefix(a, "envsub") {
				on = a == "envsub on"
			}
			if !on || m.Go {
				continue
			}
			if m.variables == nil {
				m.variables = variables{}
			}
			for _, match := range reference.FindAllStringSubmatch(line, -1) {
				if value, set := os.LookupEnv(match[1]); set {
					m.variables[match[1]] = value
				} else if value, set := dotenv()[match[1]]; set {
					m.variables[match[1]] = value
				}
			}
		}
	}
}

// annotation returns what follows "-- +goose" in a line, in lower case, or "".
func annotation(line string) string {
	if !strings.HasPrefix(line, "--") {
		return ""
	}
	words := strings.Fields(line[2:])
	if len(words) == 0 || words[0] != "+goose" {
		return ""
	}
	return strings.ToLower(strings.Join(words[1:], " "))
}

// export puts the variables into the process's environment, the only place where
// goose looks, and returns the function that takes them out again.
func (v variables) export() (undo func()) {
	if v == nil {
		return func() {}
	}
	environment.Lock()
	var added []string
	for name, value := range v {
		if _, set := os.LookupEnv(name); !set && os.Setenv(name, value) == nil {
			added = append(added, name)
		}
	}
	return func() {
		defer environment.Unlock()
		for _, name := range added {
			_ = os.Unsetenv(name) // it could be set
		}
	}
}

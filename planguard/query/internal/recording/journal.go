package recording

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// entry is a line of the journals that package record writes.
type entry struct {
	SQL   string  `json:"sql"`
	Stack []frame `json:"stack"`
}

type frame struct {
	Func string `json:"func"`
	File string `json:"file"`
	Line int    `json:"line"`
}

// Run runs a command, and adds what its hooked connections send.
func (s *Set) Run(ctx context.Context, cmd *exec.Cmd) error {
	dir, err := os.MkdirTemp("", "planguard-record-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	// A test whose result is cached sends nothing. Without a go command, there is no such cache.
	flags, _ := exec.CommandContext(ctx, "go", "env", "GOFLAGS").Output()
	cmd.Env = append(cmd.Environ(), "PLANGUARD_RECORD_DIR="+dir,
		"GOFLAGS="+strings.TrimSpace(cmp.Or(strings.TrimSpace(string(flags)), os.Getenv("GOFLAGS"))+" -count=1"))
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", filepath.Base(cmd.Args[0]), err)
	}
	journals, err := os.ReadDir(dir)
	for _, journal := range journals {
		err = cmp.Or(err, s.readJournal(filepath.Join(dir, journal.Name())))
	}
	return err
}

func (s *Set) readJournal(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for decoder := json.NewDecoder(file); decoder.More(); {
		var e entry
		if err := decoder.Decode(&e); err != nil {
			return fmt.Errorf("a process was still sending statements when the command ended: %w", err)
		}
		s.sent++
		if from, why := s.code.caller(e.Stack); why != "" {
			s.leaveOut(why, e.SQL)
		} else {
			s.add(e.SQL, from)
		}
	}
	return nil
}

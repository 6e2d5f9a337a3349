// Package record lets "planguard record" see the statements that a program
// sends while its tests run. Hook the connections in a test helper, in one of
// three ways:
//
//	db = record.DB(db)                         // database/sql, and what is built on it
//	sql.Register("recorded", record.Driver(d)) // the same, for code that opens a driver by name
//	record.Pgx(config.ConnConfig)              // native pgx, before connecting
//
// Unless that command started the program, they change nothing. Under it, they
// pass on each statement's text and the calls that led to it, and no argument.
package record

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"sync"
)

// variable names the folder in which the command collects what is sent.
const variable = "PLANGUARD_RECORD_DIR"

// depth is how many calls are noted for a statement, from the innermost.
const depth = 96

// entry is one line of a journal. Its fields are read by other versions of the command.
type entry struct {
	SQL   string  `json:"sql"`
	Stack []frame `json:"stack"`
}

type frame struct {
	Func string `json:"func"`
	File string `json:"file"`
	Line int    `json:"line"`
}

// journal is one process's file of entries. It is not buffered, since tests end with os.Exit.
type journal struct {
	mu   sync.Mutex
	file *os.File
	seen map[sending]bool
}

type sending struct {
	sql   string
	stack [depth]uintptr
}

// active returns nil unless the program is being recorded.
var active = sync.OnceValue(func() *journal {
	dir := os.Getenv(variable)
	if dir == "" {
		return nil
	}
	file, err := os.CreateTemp(dir, "*.jsonl")
	must(err)
	return &journal{file: file, seen: map[sending]bool{}}
})

// note writes down a statement that the calling goroutine is about to send.
func (j *journal) note(sql string) {
	s := sending{sql: sql}
	calls := runtime.Callers(2, s.stack[:])
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.seen[s] {
		return
	}
	j.seen[s] = true
	e := entry{SQL: sql}
	for frames, more := runtime.CallersFrames(s.stack[:calls]), true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		e.Stack = append(e.Stack, frame{Func: f.Function, File: f.File, Line: f.Line})
	}
	must(json.NewEncoder(j.file).Encode(e))
}

// must ends the tests, since a recording with statements missing would pass for a whole one.
func must(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "planguard record:", err)
		os.Exit(2)
	}
}

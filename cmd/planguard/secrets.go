package main

import (
	"errors"
	"runtime"
	"strings"
	"unsafe"
)

// looksLikeConnection reports whether an argument may hold a database password.
func looksLikeConnection(arg string) bool {
	arg = strings.ToLower(arg)
	return strings.Contains(arg, "postgres://") || strings.Contains(arg, "postgresql://") ||
		strings.Contains(strings.ReplaceAll(arg, " ", ""), "password=")
}

// hideSecrets returns a copy of the arguments, and blanks connection strings in
// the originals. On Unix those are the memory that the process list shows.
func hideSecrets(args []string) []string {
	kept := make([]string, len(args))
	for i, arg := range args {
		kept[i] = strings.Clone(arg)
		if looksLikeConnection(arg) && runtime.GOOS != "windows" {
			shown := unsafe.Slice(unsafe.StringData(arg), len(arg))
			for j := range shown {
				shown[j] = 'x'
			}
		}
	}
	return kept
}

// refuseConnections keeps a connection string that was given in place of a path
// out of the messages that would name that path.
func refuseConnections(paths []string) error {
	for _, path := range paths {
		if looksLikeConnection(path) {
			return errors.New("a database URL was given as a path; put -d before it")
		}
	}
	return nil
}

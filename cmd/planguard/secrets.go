package main

import (
	"errors"
	"runtime"
	"slices"
	"strconv"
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

// refuseMisplaced keeps a connection string that stands where none belongs, as
// after an unset variable, out of the messages that would quote it.
func refuseMisplaced(args []string) error {
	takesURL := []string{"-d", "--database-url", "--base", "--target"}
	for i, arg := range args {
		if arg == "--" && slices.Contains(args[:i], "record") {
			break // the rest is the user's command
		}
		joined := slices.ContainsFunc(takesURL, func(flag string) bool { return strings.HasPrefix(arg, flag+"=") }) || strings.HasPrefix(arg, "-d")
		follows := i > 0 && slices.Contains(takesURL, args[i-1])
		if looksLikeConnection(arg) && !joined && !follows {
			return errors.New("a database URL is in the wrong place; it belongs right after -d")
		}
	}
	return nil
}

// withoutSecrets hides the arguments that hold connection strings in a message.
func withoutSecrets(message string, args []string) string {
	for _, arg := range args {
		if looksLikeConnection(arg) {
			message = strings.NewReplacer(arg, "URL", strconv.Quote(arg), "URL").Replace(message)
		}
	}
	return message
}

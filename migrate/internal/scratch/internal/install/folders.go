package install

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Folders returns the places where this machine may keep PostgreSQL, best first.
func Folders(ctx context.Context) []string {
	// A relative entry would run programs out of the project being checked.
	folders := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
	if out, err := exec.CommandContext(ctx, "pg_config", "--bindir").Output(); err == nil {
		folders = append(folders, strings.TrimSpace(string(out)))
	}
	folders = append(folders, expand(os.Getenv("CONDA_PREFIX"), "bin", "Library/bin")...)
	if runtime.GOOS == "windows" {
		folders = append(folders, expand(os.Getenv("ProgramFiles"), "PostgreSQL/*/bin")...)
		return append(folders, expand(os.Getenv("USERPROFILE"), "scoop/apps/postgresql*/current/bin")...)
	}
	folders = append(folders, expand(os.Getenv("HOME"), "Applications/Postgres.app/Contents/Versions/*/bin")...)
	return append(folders, unixFolders("/")...)
}

func unixFolders(root string) []string {
	return expand(root,
		"usr/lib/postgresql/*/bin", // Debian, Ubuntu
		"usr/pgsql-*/bin",          // RHEL, Fedora
		"usr/lib/postgresql*/bin",  // SUSE
		"usr/libexec/postgresql*",  // Alpine
		"usr/local/pgsql/bin",      // built from source
		"opt/*/bin",
		"opt/homebrew/opt/postgresql*/bin",
		"usr/local/opt/postgresql*/bin",
		"home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
		"opt/local/lib/postgresql*/bin", // MacPorts
		"Applications/Postgres.app/Contents/Versions/*/bin",
		"Library/PostgreSQL/*/bin", // EDB's installer
	)
}

// expand returns what the patterns match below root, whose own name is not a pattern.
func expand(root string, patterns ...string) []string {
	if root == "" {
		return nil
	}
	var folders []string
	for _, pattern := range patterns {
		matches, _ := fs.Glob(os.DirFS(root), pattern)
		for _, match := range matches {
			folders = append(folders, filepath.Join(root, match))
		}
	}
	return folders
}

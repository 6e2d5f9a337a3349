//go:build !unix

package stats

import "os"

// sparse is false here: Windows allocates all of a file that is extended.
func sparse(string) (bool, error) { return false, nil }

func sameOwner(*os.File, os.FileInfo) error { return nil }

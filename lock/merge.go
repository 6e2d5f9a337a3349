package lock

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/planguard/planguard/planguard"
	"github.com/planguard/planguard/planguard/judge"
	"github.com/planguard/planguard/planguard/textfile"
)

// Resolve replaces a lock that git could not merge by the merge of its two
// sides. It measures nothing, so each entry is one that a side had. The texts are
// those of the common ancestor, which may be empty, and the sides. If the sides
// are empty, they are taken from the conflict markers in the file.
func Resolve(ctx context.Context, path, base, ours, theirs string) error {
	if ours == "" || theirs == "" {
		text, err := textfile.Read(path)
		if err != nil {
			return err
		} else if conflictAt(text) < 0 {
			return textfile.Errorf(path, 0, "the lock has no conflict to resolve")
		}
		base = ""
		ours, theirs = splitConflicts(text)
	}
	a, err := parse(path, ours)
	if err != nil {
		return err
	}
	b, err := parse(path, theirs)
	if err != nil {
		return err
	}
	ancestor, err := parse(path, base)
	if err != nil {
		ancestor = New() // then nothing counts as removed
	}
	return write(ctx, path, func(string) (*File, error) { return merge(ancestor, a, b), nil })
}

// conflictAt returns the offset of the first conflict marker, or -1.
func conflictAt(text string) int { return strings.Index("\n"+text, "\n<<<<<<<") }

// splitConflicts returns a text as it is with either side of each conflict.
func splitConflicts(text string) (ours, theirs string) {
	var sides [2]strings.Builder
	within := "" // the marker that was last seen, inside a conflict
	for line := range strings.Lines(text) {
		switch marker := line[:min(len(line), len("<<<<<<<"))]; marker {
		case "<<<<<<<", "|||||||", "=======":
			within = marker
		case ">>>>>>>":
			within = ""
		default:
			for i, own := range []string{"<<<<<<<", "======="} {
				if within == "" || within == own {
					sides[i].WriteString(line)
				}
			}
		}
	}
	return sides[0].String(), sides[1].String()
}

func merge(base, ours, theirs *File) *File {
	f := New()
	f.Environment = ours.Environment
	if ours.Environment == nil || reflect.DeepEqual(ours.Environment, base.Environment) {
		f.Environment = cmp.Or(theirs.Environment, ours.Environment)
	}
	f.Migrations = mergeLists(base.Migrations, ours.Migrations, theirs.Migrations)
	f.Findings = mergeLists(base.Findings, ours.Findings, theirs.Findings)
	f.Queries, f.Live = mergeEntries(base.Queries, ours.Queries, theirs.Queries), mergeEntries(base.Live, ours.Live, theirs.Live)
	return f
}

// mergeLists returns what both sides kept and what either added.
func mergeLists[T comparable](base, ours, theirs []T) (merged []T) {
	for _, item := range slices.Concat(ours, theirs) {
		if !slices.Contains(merged, item) && (!slices.Contains(base, item) || slices.Contains(ours, item) && slices.Contains(theirs, item)) {
			merged = append(merged, item)
		}
	}
	return merged
}

// mergeEntries takes each entry from the side that changed it. Where both did,
// it takes the one that allows less.
func mergeEntries(base, ours, theirs map[string]*planguard.Baseline) map[string]*planguard.Baseline {
	// The sides may have different formats.
	same := func(a, b *planguard.Baseline) bool {
		return a == b || a != nil && b != nil && reflect.DeepEqual(newEntry2(a), newEntry2(b))
	}
	merged := maps.Clone(theirs)
	maps.Copy(merged, ours)
	for id := range merged {
		switch a, b := ours[id], theirs[id]; {
		case same(a, base[id]):
			merged[id] = b
		case same(b, base[id]):
			merged[id] = a
		case a != nil && b != nil && a.Hash == b.Hash && judge.Compare(b.Profile, a.Profile, judge.DefaultLimits()).Worse:
			merged[id] = b
		}
	}
	maps.DeleteFunc(merged, func(_ string, b *planguard.Baseline) bool { return b == nil })
	return merged
}

package stage

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/planguard/planguard/migrate/internal/footprint"
	"github.com/planguard/planguard/migrate/internal/history"
	"github.com/planguard/planguard/migrate/internal/stats"
	"github.com/planguard/planguard/planguard/measure"
	"github.com/planguard/planguard/planguard/pg"
	"github.com/planguard/planguard/planguard/rules"
)

// A base and the stages after it are saved in the cache with all that was measured
// on them, though without their databases. The next run goes on as the next check of
// a session would: it builds a stage only to measure something new, and may need no server at all.

// savedTree is a base with its stages. Those share most of their tables, so each is kept once, in Parts.
type savedTree struct {
	Parts []json.RawMessage
	Base  *savedStage
	// memos are most of the bytes. They follow the tree in its file, a line each, so that they are scanned only once.
	memos [][]byte
}

// savedStage is a [Stage]. Its numbers are places in [savedTree.Parts], but for that of its memo.
type savedStage struct {
	*Stage
	Key                  string
	Effect               effect
	Mentioned            map[string]bool
	NeedsEmpty, SeedsDue bool
	Aside                bool
	Upkeep               Upkeep
	Failure              *AsideFailure
	Results              map[string][]ResultColumn
	Memo                 int

	Schema, Ahead *savedCatalog
	Model         int
	// Tables holds those that the footprint points at, in the order of [tablesIn].
	Tables []int

	Next   *savedStage
	Asides map[string]*savedStage
}

type savedCatalog struct {
	Tables []int
	Rest   int
}

// tablesIn returns the places in a footprint that point at a table.
func tablesIn(statements []footprint.Statement) (places []**pg.Table) {
	for _, s := range statements {
		for i := range s.Locks {
			places = append(places, &s.Locks[i].Table)
		}
		for i := range s.Work {
			places = append(places, &s.Work[i].Table)
		}
	}
	return places
}

// lasting reports whether a stage may be saved: any later run would build it alike.
func (st *Stage) lasting() bool {
	if st == nil || !st.cacheable {
		return false
	}
	slow := func(r *rules.Rejection) bool { return r != nil && r.Slow }
	// A clock that moves with the day is checked at the base.
	beginsToMove := st.Parent != nil && st.Contents.Clock.Moves() && !st.Parent.Contents.Clock.Moves()
	return !beginsToMove && !slow(st.Rejection) && (st.failure == nil || !slow(st.failure.Rejection))
}

// unsaved reports whether a stage, or one after it, has anything that the cache lacks.
func (st *Stage) unsaved() bool {
	if !st.lasting() {
		return false
	}
	for _, aside := range st.asides {
		if aside.unsaved() {
			return true
		}
	}
	return !st.saved || st.memo.Changed() || st.next.unsaved()
}

// save puts the bases that have changed in the cache. A run does not need that to succeed.
func (b *Builder) save(ctx context.Context) {
	for key, base := range b.bases {
		if !base.unsaved() {
			continue
		}
		w := treeWriter{byText: map[string]int{}, byPointer: map[any]int{}}
		if w.tree.Base = w.stage(base); w.err == nil {
			if text, err := json.Marshal(w.tree); err == nil {
				b.server.SaveResults(ctx, key, bytes.Join(append([][]byte{text}, w.tree.memos...), []byte("\n")))
			}
		}
	}
}

type treeWriter struct {
	tree      savedTree
	byText    map[string]int
	byPointer map[any]int
	err       error
}

// part returns the place of what a pointer points at.
func (w *treeWriter) part(pointer any) int {
	if place, known := w.byPointer[pointer]; known {
		return place
	}
	text, err := json.Marshal(pointer)
	w.err = cmp.Or(w.err, err)
	place, known := w.byText[string(text)]
	if !known {
		place, w.tree.Parts = len(w.tree.Parts), append(w.tree.Parts, text)
	}
	w.byPointer[pointer], w.byText[string(text)] = place, place
	return place
}

func (w *treeWriter) catalog(cat *pg.Catalog) *savedCatalog {
	if cat == nil {
		return nil
	}
	saved := &savedCatalog{Rest: w.part(cat.WithTables(nil))}
	for _, t := range cat.Tables {
		saved.Tables = append(saved.Tables, w.part(t))
	}
	return saved
}

func (w *treeWriter) stage(st *Stage) *savedStage {
	if !st.lasting() {
		return nil
	}
	memo, err := st.memo.MarshalJSON()
	st.saved, w.err, w.tree.memos = true, cmp.Or(w.err, err), append(w.tree.memos, memo)
	place := len(w.tree.memos) - 1
	saved := &savedStage{
		Stage: st, Key: st.key, Effect: st.effect, Mentioned: st.mentioned, NeedsEmpty: st.needsEmpty, SeedsDue: st.seedsDue,
		Aside: st.aside, Upkeep: st.upkeep, Failure: st.failure, Results: st.results, Memo: place,
		Schema: w.catalog(st.Catalog), Ahead: w.catalog(st.ahead), Model: w.part(st.model),
		Next: w.stage(st.next), Asides: map[string]*savedStage{},
	}
	for _, place := range tablesIn(st.Footprint) {
		saved.Tables = append(saved.Tables, w.part(*place))
	}
	for key, aside := range st.asides {
		if one := w.stage(aside); one != nil {
			saved.Asides[key] = one
		}
	}
	return saved
}

// load takes up the base that the cache has under a key, if it has one.
func (b *Builder) load(ctx context.Context, key string, migrations []*history.Migration) error {
	lines := bytes.Split(b.server.LoadResults(ctx, key), []byte("\n"))
	r := treeReader{tree: savedTree{memos: lines[1:]}, decoded: map[int]any{}}
	if json.Unmarshal(lines[0], &r.tree) != nil {
		return nil //nolint:nilerr // what cannot be read is found anew
	}
	base := r.stage(r.tree.Base, nil)
	if r.err != nil {
		return nil //nolint:nilerr // as above
	}
	// Partitions around today are those of the server's day, which only a server can tell.
	if base.adopt(migrations); base.Contents.Clock.Moves() {
		built := base.Contents.Built
		if err := b.restore(ctx, base); err != nil || !base.Contents.Built.Equal(built) {
			b.discard(ctx, base)
			return err
		}
	}
	b.bases[key] = base
	return nil
}

type treeReader struct {
	tree    savedTree
	decoded map[int]any
	err     error
}

// part returns the one copy of a part.
func part[T any](r *treeReader, place int) *T {
	if known, ok := r.decoded[place].(*T); ok {
		return known
	}
	var decoded *T
	if err := json.Unmarshal(r.tree.Parts[place], &decoded); err != nil {
		r.err, decoded = err, new(T)
	}
	r.decoded[place] = decoded
	return decoded
}

func (r *treeReader) catalog(saved *savedCatalog) *pg.Catalog {
	if saved == nil {
		return nil
	}
	var tables []*pg.Table
	for _, place := range saved.Tables {
		tables = append(tables, part[pg.Table](r, place))
	}
	return part[pg.Catalog](r, saved.Rest).WithTables(tables)
}

func (r *treeReader) stage(saved *savedStage, parent *Stage) *Stage {
	if saved == nil {
		return nil
	}
	st := saved.Stage
	st.Parent, st.key, st.effect, st.mentioned, st.needsEmpty, st.seedsDue = parent, saved.Key, saved.Effect, saved.Mentioned, saved.NeedsEmpty, saved.SeedsDue
	st.aside, st.upkeep, st.results, st.cacheable, st.saved = saved.Aside, saved.Upkeep, saved.Results, true, true
	st.Catalog, st.ahead, st.model = r.catalog(saved.Schema), r.catalog(saved.Ahead), part[stats.Model](r, saved.Model)
	if st.failure, st.memo = saved.Failure, st.newMemo(); st.failure == nil {
		st.setVersions()
	}
	if err := st.memo.UnmarshalJSON(r.tree.memos[saved.Memo]); err != nil {
		r.err = err
	}
	for i, place := range tablesIn(st.Footprint) {
		*place = part[pg.Table](r, saved.Tables[i])
	}
	st.next, st.asides = r.stage(saved.Next, st), map[string]*Stage{}
	for key, aside := range saved.Asides {
		if one := r.stage(aside, st); one != nil {
			st.asides[key] = one
		}
	}
	return st
}

func (st *Stage) newMemo() *measure.Memo {
	if st.Parent == nil {
		return measure.NewMemo(nil)
	}
	return measure.NewMemo(st.Parent.memo)
}

// adopt gives a kept stage the present check's copies of its migrations.
func (st *Stage) adopt(applied []*history.Migration) {
	st.applied, st.Unanalyzed = applied, slices.Clone(st.Unanalyzed)
	for i := range st.Unanalyzed {
		st.Unanalyzed[i].Migration = st.Migration()
	}
}

package footprint

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/planguard/planguard/planguard/pg"
)

// deduce fills in the footprint of VACUUM FULL, CLUSTER and REINDEX outside a
// transaction. They may commit by themselves, so nothing of theirs is left to observe.
func (r *Recorder) deduce(s *Statement) {
	var named []*ast.RangeVar
	schema, rewrites := "", true
	switch node := s.Tree().GetNode().(type) {
	case *ast.Node_VacuumStmt:
		if !hasOption(node.VacuumStmt.GetOptions(), "full") {
			return
		}
		for _, rel := range node.VacuumStmt.GetRels() {
			named = append(named, rel.GetVacuumRelation().GetRelation())
		}
	case *ast.Node_ClusterStmt:
		named = append(named, node.ClusterStmt.GetRelation())
	case *ast.Node_ReindexStmt:
		reindex := node.ReindexStmt
		switch rewrites = false; {
		case hasOption(reindex.GetParams(), "concurrently") || reindex.GetKind() == ast.ReindexObjectType_REINDEX_OBJECT_SYSTEM:
			return
		case reindex.GetRelation() != nil:
			named = append(named, reindex.GetRelation())
		case reindex.GetKind() == ast.ReindexObjectType_REINDEX_OBJECT_SCHEMA:
			schema = reindex.GetName()
		}
	default:
		return
	}
	for _, t := range r.catalog.Tables {
		reached := len(named) == 0 && (schema == "" || schema == t.Schema) ||
			slices.ContainsFunc(named, func(name *ast.RangeVar) bool { return r.within(t, name) })
		if reached && (t.Kind == pg.Ordinary || t.Kind == pg.Materialized) && (rewrites || len(t.Indexes) > 0) {
			rows := max(int64(t.Rows), 0)
			s.Locks = append(s.Locks, Lock{t, AccessExclusive, s.Line})
			s.Work = append(s.Work, Work{Table: t, Name: t.String(), Rows: rows, Scans: 1, Read: rows, Rewrote: rewrites, Built: true})
		}
	}
}

// within reports whether a name is that of the table, of one that it is a partition of, or of an index on either.
func (r *Recorder) within(t *pg.Table, name *ast.RangeVar) bool {
	named := r.catalog.Find(name.GetSchemaname(), name.GetRelname())
	if named == nil {
		named, _ = r.catalog.Index(name.GetRelname())
	}
	for t != nil && t != named {
		t = r.catalog.ByOID(t.Parent)
	}
	return t != nil
}

func hasOption(options []*ast.Node, name string) bool {
	return slices.ContainsFunc(options, func(option *ast.Node) bool {
		def := option.GetDefElem()
		off := slices.Contains([]string{"false", "off"}, def.GetArg().GetString_().GetSval()) || def.GetArg().GetInteger() != nil && def.GetArg().GetInteger().GetIval() == 0
		return def.GetDefname() == name && !off
	})
}

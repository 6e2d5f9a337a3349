package migrate_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/planguard/planguard/migrate"
	"github.com/planguard/planguard/planguard"
)

const clinicSchema = `-- +goose Up
CREATE TABLE pets (id int PRIMARY KEY, tag text NOT NULL, weight int, name varchar(40), vet int NOT NULL);
CREATE INDEX pets_tag ON pets (tag);
CREATE TABLE visits (id int PRIMARY KEY, pet_id int NOT NULL, fee int);
CREATE TABLE unused (id int PRIMARY KEY, note text);
`

const (
	byTag     = "-- name: ByTag :one\nSELECT id, name FROM pets WHERE tag = $1;\n"
	wholePet  = "-- name: Pet :one\nSELECT * FROM pets WHERE id = $1;\n"
	addVisit  = "-- name: AddVisit :exec\nINSERT INTO visits (id, pet_id) VALUES ($1, $2);\n"
	clinicSQL = byTag + wholePet + addVisit

	up     = "-- +goose Up\n"
	upBare = "-- +goose NO TRANSACTION\n" + up
	down   = "\n-- +goose Down\n"
)

// A rolloutCase is a pull request. Each of want matches a finding, written as "version:line rule message fix".
type rolloutCase struct {
	name    string
	files   []string
	queries string
	want    []string
}

func lockCases() []rolloutCase {
	return []rolloutCase{
		{"a lock is kept through a backfill", []string{up + "ALTER TABLE pets ADD age int;\n\nUPDATE pets SET age = 1;\nUPDATE pets SET age = 2;"}, "", []string{
			`2:4 blocks-queries it updates pets while it holds ACCESS EXCLUSIVE on pets \(taken at line 2\), and line 5 adds to the wait; reads that wait: ByTag and Pet `}},
		{"statements in one block are told apart", []string{up + "-- +goose StatementBegin\n-- é\nSELECT 'é'; ALTER TABLE pets ADD age int;\nCREATE INDEX ON visits (fee)\n-- +goose StatementEnd"}, "", []string{
			`2:5 blocks-queries it builds an index on visits .*\(taken at line 4\) and SHARE on visits; reads that wait: ByTag and Pet; writes that wait: AddVisit `}},
		{"a statement outside a transaction", []string{upBare + "ALTER TABLE pets ADD age int;\nCREATE INDEX ON visits (fee);"}, "", []string{
			`2:4 blocks-queries .* holds SHARE on visits; writes that wait: AddVisit `}},
		{"a DO block", []string{up + "DO 'BEGIN EXECUTE ''CREATE INDEX ON visits (fee)''; END';"}, "", []string{`2:2 blocks-queries`}},
		{"NOT VALID in the same transaction", []string{up + "ALTER TABLE visits ADD CONSTRAINT c CHECK (id <> 0) NOT VALID;\nALTER TABLE visits VALIDATE CONSTRAINT c;"}, "", []string{
			`2:3 blocks-queries it scans visits .*\nALTER TABLE visits VALIDATE CONSTRAINT c;$`}},
		{"the lock comes after the work", []string{up + "UPDATE pets SET weight = 1;\nALTER TABLE pets ADD age int;"}, "", nil},
		{"a commit ends the lock", []string{upBare + "BEGIN;\nSET TRANSACTION ISOLATION LEVEL SERIALIZABLE;\nALTER TABLE pets ADD age int;\nCOMMIT;\nUPDATE pets SET age = 1;"}, "", nil},
		{"a few rows by their key", []string{up + "ALTER TABLE pets ADD age int;\nUPDATE pets SET age = 1 WHERE id < 20;"}, "", nil},
		{"no query needs the lock", []string{up + "CREATE INDEX ON pets (weight);\nALTER TABLE unused ALTER id TYPE bigint;"}, "", nil},
		{"a table of the same pull request", []string{up + "CREATE TABLE fees (id int, visit_id int);\nCREATE INDEX ON fees (id);",
			up + "ALTER TABLE fees ADD FOREIGN KEY (visit_id) REFERENCES visits;\nCREATE INDEX ON fees (visit_id);"},
			clinicSQL + "-- name: AddFee :exec\nINSERT INTO fees (id) VALUES ($1);", nil},
	}
}

func deployedCases() []rolloutCase {
	return []rolloutCase{
		{"a removed query breaks", []string{up + "COMMENT ON TABLE pets IS 'x';\nALTER TABLE visits RENAME TO calls;"}, byTag + wholePet, []string{
			`2:3 breaks-deployed-query as deployed, AddVisit fails: .*\nCREATE VIEW visits AS SELECT \* FROM calls;$`}},
		{"an old insert lacks a column", []string{up + "ALTER TABLE visits ADD room int NOT NULL DEFAULT 1;\nALTER TABLE visits ALTER room DROP DEFAULT;"},
			byTag + wholePet + "-- name: AddVisit :exec\nINSERT INTO visits (id, pet_id, room) VALUES ($1, $2, $3);", []string{`breaks-deployed-query as deployed, AddVisit fails: .*room`}},
		{"sqlc has written out the star", []string{up + "ALTER TABLE pets ADD age int;\nALTER TABLE pets DROP weight;"}, "", []string{
			`2:3 breaks-deployed-query as deployed, Pet returns other columns: weight is gone `}},
		{"a result's type changes", []string{up + "ALTER TABLE pets ALTER name TYPE text;"}, "", []string{
			`2:2 breaks-deployed-query .*ByTag and Pet return other columns; ByTag: name is text, and was character varying `}},
		{"a longer varchar", []string{up + "ALTER TABLE pets ALTER name TYPE varchar(80);"}, "", nil},
		{"a removed query loses its index", []string{up + "ALTER TABLE visits ADD room int;\nDROP INDEX pets_tag;"}, wholePet + addVisit, []string{
			`2:3 slows-deployed-query as deployed, ByTag is worse: .*\nDROP INDEX CONCURRENTLY pets_tag;$`}},

		{"drop, then create", []string{upBare + "DROP INDEX CONCURRENTLY pets_tag;\nCREATE INDEX CONCURRENTLY ON visits (fee);\nCREATE INDEX CONCURRENTLY pets_tag ON pets (tag, id);\nANALYZE pets;"}, "", []string{
			`2:3 healed-regression ByTag is worse from here until line 5 has run.*CONCURRENTLY pets_tag_new ON .*\nDROP INDEX CONCURRENTLY pets_tag;\nALTER INDEX pets_tag_new RENAME TO pets_tag;$`}},
		{"broken between commits", []string{upBare + "ALTER TABLE visits RENAME TO calls;\nCREATE VIEW visits AS SELECT * FROM calls;"}, "", []string{
			`2:3 healed-regression AddVisit fails from here until line 4 has run`}},
		{"create, then drop", []string{upBare + "CREATE INDEX CONCURRENTLY other ON pets (tag, id);\nDROP INDEX CONCURRENTLY pets_tag;\nCREATE INDEX CONCURRENTLY ON visits (fee);"}, "", nil},
		{"drop and create in one transaction", []string{up + "DROP INDEX pets_tag;\nCREATE INDEX ON pets (tag, id);"}, "", []string{`2:3 blocks-queries`}},
	}
}

func downCases() []rolloutCase {
	const swap = upBare + "CREATE INDEX CONCURRENTLY other ON pets (tag, id);\nDROP INDEX CONCURRENTLY pets_tag;"
	return []rolloutCase{
		{"a Down fails", []string{up + "ALTER TABLE pets ADD age int;" + down + "-- +goose StatementBegin\nALTER TABLE pets DROP age;\nUPDATE pets\nSET vet = nothing;\n-- +goose StatementEnd", up + "COMMENT ON TABLE pets IS 'x';"}, "", []string{
			`2:7 broken-down its Down fails: column "nothing" does not exist`}},
		{"a Down fails on rows", []string{up + "ALTER TABLE unused DROP note;" + down + "ALTER TABLE unused ADD note text NOT NULL;"}, "", []string{`2:4 broken-down its Down fails`}},
		{"a Down forgets an index", []string{swap + down + "DROP INDEX other;"}, "", []string{`2:5 broken-down ByTag is worse after its Down: .*\nCREATE INDEX pets_tag ON`}},
		{"a Down takes too much", []string{up + "ALTER TABLE visits ADD room int;" + down + "DROP TABLE visits;"}, "", []string{`2:3 broken-down AddVisit fails after its Down`}},
		{"a Down leaves a trigger", []string{up + "ALTER TABLE visits ADD room int;\nCREATE FUNCTION seat() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.room = 1; RETURN NEW; END';\n" +
			"CREATE TRIGGER seat BEFORE INSERT ON visits FOR EACH ROW EXECUTE FUNCTION seat();" + down + "ALTER TABLE visits DROP room;"}, "", []string{`2:5 broken-down AddVisit fails after its Down`}},
		{"a Down forgets the index of a table that it makes again", []string{up + "DROP TABLE pets;" + down +
			"CREATE TABLE pets (id int PRIMARY KEY, tag text NOT NULL, weight int, name varchar(40), vet int NOT NULL);"}, addVisit, []string{
			`2:2 breaks-deployed-query`, `2:3 broken-down ByTag is worse after its Down`}},
		{"a Down makes a table again", []string{up + "DROP TABLE pets;" + down +
			"CREATE TABLE pets (id int PRIMARY KEY, tag text NOT NULL, weight int, name varchar(40), vet int NOT NULL);\nCREATE INDEX ON pets (tag);"}, addVisit, []string{
			`2:2 breaks-deployed-query`}},
		{"a Down adds a column again", []string{up + "ALTER TABLE pets DROP tag;" + down + "ALTER TABLE pets ADD tag text;\nCREATE INDEX pets_tag ON pets (tag);"}, addVisit, []string{
			`2:2 breaks-deployed-query as deployed, ByTag fails`, `2:2 breaks-deployed-query as deployed, Pet returns`}},
		{"a right Down", []string{swap + down + "CREATE INDEX pets_tag ON pets (tag);\nDROP INDEX other;"}, "", nil},
		{"Downs that are none", []string{up + "ALTER TABLE pets ADD age int;" + down + "SELECT 'down SQL query';",
			up + "ALTER TABLE pets ADD size int;" + down + "DO 'BEGIN RAISE EXCEPTION ''irreversible''; END';"}, "", nil},
		{"a Down answers for no later migration", []string{up + "CREATE TABLE rooms (id int PRIMARY KEY);" + down + "DROP TABLE rooms;",
			up + "CREATE TABLE beds (room int REFERENCES rooms);", up + "ALTER TABLE pets ADD age int;" + down + "ALTER TABLE pets DROP age;"}, "", nil},
	}
}

func workCases() []rolloutCase {
	const indexed = up + "ALTER TABLE unused ADD code int;\nCREATE INDEX ON unused (code);"
	const sum = "UPDATE pets p SET weight = (SELECT count(*) FROM visits v WHERE v.pet_id = p.id);"
	return []rolloutCase{
		{"a column stays NULL", []string{indexed, up + "COMMENT ON TABLE pets IS 'x';", up + "ALTER TABLE unused ALTER code SET NOT NULL;"}, "", []string{`4:2 migration-needs-empty-table .*"code"`}},
		{"a column is filled in between", []string{indexed, up + "UPDATE unused SET code = id WHERE code IS NULL;", up + "ALTER TABLE unused ALTER code SET NOT NULL;"}, "", nil},
		{"a backfill finds its column NULL", []string{indexed, up + "UPDATE unused u SET code = (SELECT max(fee) FROM visits v WHERE v.pet_id = u.id) WHERE code IS NULL;"}, "", []string{`3:2 slow-migration`}},
		{"a scan for each row", []string{up + sum}, "", []string{`2:2 slow-migration it reads .* rows of visits, which has 1,000, in 1,000 scans`}},
		{"a look-up for each row", []string{upBare + "CREATE INDEX CONCURRENTLY ON visits (pet_id);\n" + sum}, "", nil},
		{"batches that each scan", []string{upBare + "DO 'BEGIN FOR i IN 1..100 LOOP UPDATE visits SET fee = 1 WHERE id % 100 = i; COMMIT; END LOOP; END';"}, "", []string{`2:3 slow-migration`}},
	}
}

func TestRollout(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"migrations/1_init.sql": clinicSchema, "queries/q.sql": clinicSQL})
	p.Rows, p.Jobs = 1000, 1
	p.lock()
	session := migrate.NewSession()
	defer session.Close()
	for _, cases := range [][]rolloutCase{lockCases(), deployedCases(), downCases(), workCases()} {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				p.write("queries/q.sql", cmp.Or(c.queries, clinicSQL))
				for i, text := range c.files {
					name := fmt.Sprintf("migrations/%d_change.sql", i+2)
					p.write(name, text+"\n")
					defer os.Remove(filepath.Join(p.Dir, name))
				}
				r := session.Check(t.Context(), p.Config)
				require.Equal(t, planguard.Passed, r.Status(), verdicts(r))
				found := migrationFindings(r)
				require.Len(t, found, len(c.want), strings.Join(found, "\n"))
				for i, want := range c.want {
					assert.Regexp(t, "(?s)"+want, found[i])
				}
				assert.Equal(t, found, migrationFindings(session.Check(t.Context(), p.Config)), "as watch checks again")
			})
		}
	}
}

func migrationFindings(r *planguard.Result) (found []string) {
	for _, m := range r.Migrations {
		for _, f := range m.Findings {
			found = append(found, fmt.Sprintf("%d:%d %s %s %s", m.Version, f.Line, f.Rule, f.Message, f.Fix))
		}
	}
	return found
}

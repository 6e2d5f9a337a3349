package migrate

import (
	"fmt"
	"strings"

	"github.com/planguard/planguard/planguard"
)

// Survey reads the project, with no database, and says in sentences what a
// check of it will leave out.
func (c Config) Survey() ([]string, error) {
	p, err := load(c)
	if err != nil {
		return nil, err
	}
	gaps := p.notes()
	var inGo []string
	for _, m := range p.history.Migrations {
		if m.Go {
			inGo = append(inGo, m.Name)
		}
	}
	if len(inGo) > 0 && len(p.MigrateCommand) == 0 {
		gaps = append(gaps, "Go migrations stop the check until you set migrate_command, or run it from a Go test: "+strings.Join(inGo, ", ")+".")
	}
	for _, probe := range p.probes {
		if r := planguard.NewQueryResult(p.Dir, probe); r.Status != "" {
			gaps = append(gaps, fmt.Sprintf("%s (%s): %s.", r.Name, r.File, r.Reasons[0].Text))
		}
	}
	return append(gaps, fmt.Sprintf("SQL that your program builds at run time; only the %d queries in these files are read.", len(p.probes))), nil
}

package stats

import "github.com/planguard/planguard/migrate/internal/populate"

// Distributions returns how the values of each column are spread, by table label and column.
func (f *File) Distributions() map[string]map[string]populate.Distribution {
	all := map[string]map[string]populate.Distribution{}
	for _, r := range f.relations {
		columns := map[string]populate.Distribution{}
		for _, c := range r.Columns {
			source := c.Source
			if c.Name == "" || source == nil || source.Distinct == 0 {
				continue
			}
			d := populate.Distribution{Distinct: float64(source.Distinct), NullShare: float64(source.NullFrac), Values: source.Common}
			for _, frequency := range source.CommonFreqs {
				d.Frequencies = append(d.Frequencies, float64(frequency))
			}
			columns[c.Name] = d
		}
		all[r.label()] = columns
	}
	return all
}

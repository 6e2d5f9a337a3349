package planguard

// Source says what a [Baseline] was measured on.
type Source string

// The sources.
const (
	SourceScratch  Source = "scratch"
	SourceLive     Source = "live"
	SourceCaptured Source = "captured"
)

// Baseline is a query's accepted state, as the lock stores it.
type Baseline struct {
	Source Source `json:"source"`
	// Postgres is a live server's major version. The lock's environment holds
	// that of the scratch server.
	Postgres int               `json:"postgres,omitempty"`
	SQL      string            `json:"sql,omitempty"`
	Hash     string            `json:"hash,omitempty"`
	Role     string            `json:"role,omitempty"`
	Settings map[string]string `json:"settings,omitempty"`
	// Unchecked lists the migrations that were locked by runs which left this
	// query out. They are still new to it.
	Unchecked []int64 `json:"unchecked_migrations,omitempty"`
	Measurement
	// Production is the estimate under production statistics.
	Production *Measurement `json:"production,omitempty"`
}

// NewBaseline returns what a lock stores of a probe's measurement.
func NewBaseline(source Source, p *Probe, m *Measurement) *Baseline {
	return &Baseline{Source: source, SQL: p.SQL, Hash: p.Hash, Role: p.Role, Settings: p.Settings, Measurement: *m.Stable()}
}

// Stable returns a copy whose plan is free of everything that varies between
// identical runs. It is nil for nil.
func (m *Measurement) Stable() *Measurement {
	if m == nil {
		return nil
	}
	stable := *m
	stable.Plan, stable.Unfiltered = m.Plan.Stable(), m.Unfiltered.Stable()
	return &stable
}

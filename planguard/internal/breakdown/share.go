package breakdown

import "slices"

// rowsPerPage is how many rows take as much work as one page. It is the ratio
// of the planner's default seq_page_cost and cpu_tuple_cost.
const rowsPerPage = 100

// divideWork divides the statement's work among the steps. Work is time where the
// plan has it, else pages and rows, which repeat exactly, else estimated cost.
func (b *Plan) divideWork() {
	for _, step := range slices.Backward(b.Steps) {
		step.own = b.inclusive(step)
		for _, child := range step.Below {
			step.own -= b.inclusive(child)
		}
		step.own = max(step.own, 0)
		if b.Executed && !b.Timed {
			step.own += (step.Rows() + step.Removed()) / rowsPerPage
		}
		step.all += step.own
		if step.Parent != nil {
			step.Parent.all += step.all
		}
		b.total += step.own
	}
}

// inclusive returns the figure that the plan gives for a step and all below it.
func (b *Plan) inclusive(step *Step) float64 {
	switch {
	case b.Timed:
		return step.ActualTotalTime * step.Runs
	case b.Executed:
		return float64(step.Pages() + step.TempWritten)
	}
	return (step.StartupCost + (step.TotalCost-step.StartupCost)*step.fraction) * step.Runs
}

// AddHidden counts work that the plan does not show. Pages is the statement's
// total, or 0 if unknown; hiddenPages and hiddenRows are those of the
// sequential scans outside the plan.
func (b *Plan) AddHidden(pages, hiddenPages, hiddenRows int64) {
	if b.Executed && !b.Timed {
		b.total += float64(max(pages-b.Steps[0].Pages(), hiddenPages)) + float64(hiddenRows)/rowsPerPage
	}
}

// Share returns the part of the statement's work that these steps do themselves.
func (b *Plan) Share(steps ...*Step) float64 {
	work := 0.0
	for _, step := range steps {
		work += step.own
	}
	return b.share(work)
}

// TreeShare returns the part of the statement's work done at or below a step.
func (b *Plan) TreeShare(step *Step) float64 { return b.share(step.all) }

// HiddenShare returns the part of the statement's work in a scan that was
// counted by [Plan.AddHidden].
func (b *Plan) HiddenShare(pages, rows int64) float64 {
	return b.share(float64(pages) + float64(rows)/rowsPerPage)
}

// share turns work into a part of the total. It is 1 in a plan without figures.
func (b *Plan) share(work float64) float64 {
	if b.total <= 0 {
		return 1
	}
	return min(work/b.total, 1)
}

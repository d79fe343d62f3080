package diff

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// Component is one component across the runs.
type Component struct {
	Name string `json:"name"`
	// Runs has null for a run that lacks it.
	Runs    []*Install `json:"runs"`
	Changes []Change   `json:"changes,omitempty"`
}

// Install is a component in one run.
type Install struct {
	// Name can differ between runs, since a name may be inferred from parts that one run lacks.
	Name string  `json:"name"`
	At   Seconds `json:"atSeconds"`
	// Preexisting means that it may be older than the evidence or may have appeared in a hole, so that At says nothing.
	Preexisting bool `json:"preexisting,omitempty"`
}

// At is when the component appeared in a run, if the run shows that.
func (c Component) At(run int) (Seconds, bool) {
	if install := c.Runs[run]; install != nil && !install.Preexisting {
		return install.At, true
	}
	return 0, false
}

// Step is the time from one component to the next, among those that come in the same order in every run. An offset
// would blame every component after a delay; a step blames only the one that was waited for.
type Step struct {
	// From is empty for the apiserver's start.
	From string `json:"from"`
	To   string `json:"to"`
	// Took has null for a run that lacks either end.
	Took   []*Seconds `json:"seconds"`
	Spread Seconds    `json:"spreadSeconds"`
}

// together is how close two installs must be for their order to be chance.
const together = Seconds(10 * time.Second)

// matchComponents pairs components by name, and the rest by a shared API group or Service. They come in the order of
// the first run that has them.
func matchComponents(runs []run) []Component {
	components := []Component{}
	byName, byPart := map[string]int{}, map[string]int{}
	for r, run := range runs {
		var unmatched []v1alpha1.Component
		record := func(i int, c v1alpha1.Component) {
			components[i].Runs[r] = &Install{Name: c.Name, At: run.offset(c.FirstSeen.Time), Preexisting: !run.knowsInstallTime(c)}
			byName[c.Name] = i
			for _, part := range slices.Concat(c.APIGroups, c.Services) {
				byPart[part.Name] = i
			}
		}
		for _, c := range run.Status.Components {
			if i, ok := byName[c.Name]; ok {
				record(i, c)
			} else {
				unmatched = append(unmatched, c)
			}
		}
		for _, c := range unmatched {
			match := len(components)
			for _, part := range slices.Concat(c.APIGroups, c.Services) {
				if i, ok := byPart[part.Name]; ok && components[i].Runs[r] == nil {
					match = min(match, i)
				}
			}
			if match == len(components) {
				components = append(components, Component{Name: c.Name, Runs: make([]*Install, len(runs))})
			}
			record(match, c)
		}
	}
	for i, c := range components {
		switch earlier, last := presence(c.Runs); {
		case earlier == 0 && slices.ContainsFunc(runs[:len(runs)-1], run.knowsInstalls):
			components[i].Changes = []Change{Added}
		case earlier == len(runs)-1 && !last && runs[len(runs)-1].knowsInstalls():
			components[i].Changes = []Change{Missing}
		}
	}
	slices.SortStableFunc(components, func(a, b Component) int { return cmp.Compare(a.firstKnown(), b.firstKnown()) })
	return components
}

func (c Component) firstKnown() Seconds {
	for run := range c.Runs {
		if at, ok := c.At(run); ok {
			return at
		}
	}
	return 0
}

// compareOrderAndPace marks the components that moved or were waited for, and returns the steps that vary.
func compareOrderAndPace(components []Component, tolerance Seconds) []Step {
	steps := []Step{}
	if len(components) == 0 {
		return steps
	}
	runs := len(components[0].Runs)
	markReordered(components, runs-1)

	previous := Component{Runs: slices.Repeat([]*Install{{}}, runs)}
	for _, c := range commonOrder(components, runs) {
		step := Step{From: previous.Name, To: c.Name, Took: make([]*Seconds, runs)}
		var took []Seconds
		for run := range runs {
			from, hasFrom := previous.At(run)
			if to, hasTo := c.At(run); hasFrom && hasTo {
				step.Took[run] = new(max(0, to-from))
				took = append(took, *step.Took[run])
			}
		}
		previous = *c
		if len(took) < 2 {
			continue
		}
		step.Spread = slices.Max(took) - slices.Min(took)
		if step.Spread > tolerance {
			steps = append(steps, step)
		}
		switch last, earlier := step.Took[runs-1], took[:len(took)-1]; {
		case last == nil:
		case *last > slices.Max(earlier)+tolerance:
			c.Changes = append(c.Changes, Slower)
		case *last < slices.Min(earlier)-tolerance:
			c.Changes = append(c.Changes, Faster)
		}
	}
	slices.SortStableFunc(steps, func(a, b Step) int { return cmp.Compare(b.Spread, a.Spread) })
	return steps
}

// markReordered marks the components that are out of place in the last run against every earlier run that has them.
func markReordered(components []Component, last int) {
	moved := map[*Component]bool{}
	for run := range last {
		shared := sharedBy(components, run, last)
		steady := inOrder(shared, last)
		for _, c := range shared {
			movedSoFar, seen := moved[c]
			moved[c] = (movedSoFar || !seen) && !slices.Contains(steady, c) &&
				slices.ContainsFunc(steady, func(other *Component) bool { return swapped(c, other, run, last) })
		}
	}
	for c, always := range moved {
		if always {
			c.Changes = append(c.Changes, Reordered)
		}
	}
}

// swapped reports whether two components changed places by more than chance.
func swapped(a, b *Component, before, after int) bool {
	was, is := a.Runs[before].At-b.Runs[before].At, a.Runs[after].At-b.Runs[after].At
	return (was < 0) != (is < 0) && max(was-is, is-was) > together
}

// commonOrder is a long sequence of components that two or more runs have, and that no run has in another order.
func commonOrder(components []Component, runs int) []*Component {
	fullest := 0
	for run := range runs {
		if len(sharedBy(components, run, run)) > len(sharedBy(components, fullest, fullest)) {
			fullest = run
		}
	}
	confirmed, contradicted := map[*Component]bool{}, map[*Component]bool{}
	for run := range runs {
		if run == fullest {
			continue
		}
		shared := slices.DeleteFunc(sharedBy(components, fullest, run), func(c *Component) bool { return contradicted[c] })
		steady := inOrder(shared, run)
		for _, c := range shared {
			confirmed[c], contradicted[c] = true, !slices.Contains(steady, c)
		}
	}
	return slices.DeleteFunc(sharedBy(components, fullest, fullest), func(c *Component) bool { return !confirmed[c] || contradicted[c] })
}

// sharedBy lists the components whose time both runs show, in the order of the first.
func sharedBy(components []Component, first, second int) []*Component {
	var shared []*Component
	for i, c := range components {
		_, inFirst := c.At(first)
		if _, inSecond := c.At(second); inFirst && inSecond {
			shared = append(shared, &components[i])
		}
	}
	slices.SortStableFunc(shared, func(a, b *Component) int { return cmp.Compare(a.Runs[first].At, b.Runs[first].At) })
	return shared
}

// inOrder is the longest subsequence that a run has in the same order: whatever is left out has moved.
func inOrder(components []*Component, run int) []*Component {
	length, before := make([]int, len(components)), make([]int, len(components))
	end := -1
	for i, c := range components {
		length[i], before[i] = 1, -1
		for j, earlier := range components[:i] {
			if earlier.Runs[run].At <= c.Runs[run].At && length[j] >= length[i] {
				length[i], before[i] = length[j]+1, j
			}
		}
		if end < 0 || length[i] > length[end] {
			end = i
		}
	}
	var kept []*Component
	for i := end; i >= 0; i = before[i] {
		kept = append(kept, components[i])
	}
	slices.Reverse(kept)
	return kept
}

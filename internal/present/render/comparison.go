package render

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
	"github.com/bootreport/bootreport/internal/present/diff"
)

// comparisonView is what the text and the page both say about a comparison. They call the runs A, B and so on.
type comparisonView struct {
	*diff.Comparison
	// all keeps the components that did not change.
	all bool
}

func letter(run int) string {
	if run < 26 {
		return string(rune('A' + run))
	}
	return letter(run/26-1) + letter(run%26)
}

func (c comparisonView) letters() []string {
	var letters []string
	for run := range c.Runs {
		letters = append(letters, letter(run))
	}
	return letters
}

// Name is a run's name without the folder that all runs share.
func (c comparisonView) Name(run int) string {
	folder, _ := path.Split(c.Runs[0].Name)
	for slices.ContainsFunc(c.Runs, func(r diff.Run) bool { return !strings.HasPrefix(r.Name, folder) || r.Name == folder }) && folder != "" {
		folder, _ = path.Split(strings.TrimSuffix(folder, "/"))
	}
	return strings.TrimPrefix(c.Runs[run].Name, folder)
}

func (c comparisonView) Tone() tone {
	if len(c.Regressions) > 0 {
		return bad
	}
	if len(c.Undecided) > 0 {
		return muted
	}
	if c.knownTrouble() != "" {
		return warn
	}
	return good
}

// knownTrouble is what is wrong with the last run, whether or not it is new. It may be empty.
func (c comparisonView) knownTrouble() string {
	switch last := c.Runs[len(c.Runs)-1]; {
	case len(last.Stuck) > 0:
		return "it is still stuck on " + phrase.List(last.Stuck, 1)
	case last.Command.Failed():
		return fmt.Sprintf("its command exited with %d", *last.Command.ExitStatus)
	case last.Failed():
		return "it is still not ready"
	}
	return ""
}

func (c comparisonView) Headline() string {
	letters := c.letters()
	last, baseline := letters[len(letters)-1], phrase.List(letters[:len(letters)-1], 6)
	switch {
	case len(c.Regressions) > 0:
		return fmt.Sprintf("%s in %s against %s", phrase.Count(len(c.Regressions), "regression"), last, baseline)
	case len(c.Undecided) > 0:
		return fmt.Sprintf("Cannot tell whether %s has a regression against %s", last, baseline)
	case c.knownTrouble() != "":
		return fmt.Sprintf("No regression seen in %s against %s, but %s", last, baseline, c.knownTrouble())
	}
	return fmt.Sprintf("No regression seen in %s against %s", last, baseline)
}

// Doubts are what keeps the answer open, and then the caveats.
func (c comparisonView) Doubts() []string {
	if len(c.Regressions) > 0 {
		return c.Caveats
	}
	return slices.Concat(c.Undecided, c.Caveats)
}

// LeadingTables hold the answers, and are never cut short.
func (c comparisonView) LeadingTables() []table {
	return withRows(c.runTable(), c.causeTable(), c.gapTable(), c.stepTable())
}

// Tables hold the detail.
func (c comparisonView) Tables() []table { return withRows(c.componentTable(), c.episodeTable()) }

// noNumber stands in a column of numbers, and sorts before them.
func noNumber(text string) value { return number(-1, text).in(muted) }

func (c comparisonView) runTable() table {
	t := table{ID: "runs", Title: "Runs", Columns: []string{"Run", "Components", "Last install", "Gaps", "etcd", "Verdict"}}
	tones := map[v1alpha1.Verdict]tone{v1alpha1.VerdictReady: good, v1alpha1.VerdictNotReady: bad, v1alpha1.VerdictStalled: bad}
	for i, run := range c.Runs {
		verdict := words(run.Verdict).in(tones[run.Verdict])
		if len(run.Stuck) > 0 {
			verdict = words("Stuck").in(bad)
		}
		t.Rows = append(t.Rows, []value{
			words(letter(i) + " " + c.Name(i)), count(run.Summary.Components), offset(time.Duration(run.LastInstall)),
			count(run.Summary.WebhookGaps), count(run.Summary.EtcdEpisodes), verdict,
		})
	}
	if slices.ContainsFunc(c.Runs, func(r diff.Run) bool { return r.Command != nil }) {
		t.Columns = slices.Insert(t.Columns, 1, "Took", "Exit")
		for i, run := range c.Runs {
			t.Rows[i] = slices.Insert(t.Rows[i], 1, commandCells(run.Command)...)
		}
	}
	return t
}

func commandCells(command *v1alpha1.Command) []value {
	switch {
	case command == nil:
		return []value{noNumber("-"), noNumber("-")}
	case command.ExitStatus == nil:
		return []value{duration(command.Length()), noNumber("?")}
	case command.Failed():
		return []value{duration(command.Length()), count(*command.ExitStatus).in(bad)}
	}
	return []value{duration(command.Length()), count(*command.ExitStatus)}
}

func (c comparisonView) gapTable() table {
	t := table{
		ID: "gaps", Title: "Webhook gaps", Remark: "failed or skipped calls; n/a: not installed",
		Columns: slices.Concat([]string{"Webhook"}, c.letters(), []string{"Happens"}),
	}
	for _, gap := range c.WebhookGaps {
		name := gap.Webhook
		if gap.Component != "" {
			name = gap.Component + ": " + name
		}
		row := []value{words(name)}
		for run, failures := range gap.Runs {
			switch {
			case failures != nil:
				row = append(row, count(failures.FailedClosed+failures.FailedOpen))
			case gap.NotInstalled[run]:
				row = append(row, noNumber("n/a"))
			default:
				row = append(row, noNumber("-"))
			}
		}
		t.Rows = append(t.Rows, append(row, happens(gap)))
	}
	return t
}

func happens(gap diff.Gap) value {
	share := fmt.Sprintf("%d of %d", gap.Seen, gap.Possible)
	switch {
	case gap.Change != "":
		change := changes(gap.Change)
		change.Text += ", " + share
		return change
	case gap.Frequency == diff.EveryTime:
		return words("every time, " + share).in(warn)
	case gap.Frequency == diff.Occasional:
		return words("occasional, " + share)
	default:
		return words("installed only once")
	}
}

func changes(list ...diff.Change) value {
	tones := map[diff.Change]tone{diff.New: bad, diff.Missing: bad, diff.Slower: warn, diff.Gone: good, diff.Faster: good}
	var v value
	for _, change := range list {
		v.Text, v.Tone = strings.TrimPrefix(v.Text+", "+strings.ToLower(string(change)), ", "), cmp.Or(tones[change], info)
	}
	return v
}

func (c comparisonView) causeTable() table {
	t := table{
		ID: "causes", Title: "Where the time went", Remark: "on the critical path; growth is against the slowest earlier run",
		Columns: slices.Concat([]string{"Cause"}, c.letters(), []string{"Growth"}),
	}
	for _, cause := range c.Causes {
		growth := offset(time.Duration(cause.Growth))
		if cause.Growth > 0 {
			growth = growth.in(warn)
		}
		t.Rows = append(t.Rows, slices.Concat([]value{words(phrase.WaitTitle(cause.Cause))}, durations(cause.Took), []value{growth}))
	}
	return t
}

func durations(perRun []*diff.Seconds) (cells []value) {
	for _, took := range perRun {
		if took == nil {
			cells = append(cells, noNumber("-"))
		} else {
			cells = append(cells, duration(time.Duration(*took)))
		}
	}
	return cells
}

func (c comparisonView) stepTable() table {
	t := table{
		ID: "steps", Title: "Where the time varies", Remark: "from one component to the next",
		Columns: slices.Concat([]string{"Step"}, c.letters(), []string{"Spread"}),
	}
	for _, step := range c.Steps {
		row := append([]value{words(cmp.Or(step.From, "start") + " → " + step.To)}, durations(step.Took)...)
		t.Rows = append(t.Rows, append(row, duration(time.Duration(step.Spread)).in(warn)))
	}
	return t
}

func (c comparisonView) componentTable() table {
	t := table{
		ID: "components", Title: "Components", Remark: "slower, faster: the wait since the component before",
		Columns: slices.Concat([]string{"Component"}, c.letters(), []string{"Change"}),
	}
	components := c.Components
	if !c.all {
		t.Title, components = "Components that changed", changedFirst(components)
	}
	for _, component := range components {
		row := []value{words(component.Name)}
		for _, install := range component.Runs {
			switch {
			case install == nil:
				row = append(row, noNumber("-"))
			case install.Preexisting:
				row = append(row, noNumber("earlier"))
			default:
				row = append(row, offset(time.Duration(install.At)))
			}
		}
		t.Rows = append(t.Rows, append(row, changes(component.Changes...)))
	}
	return t
}

// changedFirst drops what did not change, and puts last the changes that come by the dozen, where a cut does least harm.
func changedFirst(components []diff.Component) []diff.Component {
	order := []diff.Change{diff.Slower, diff.Reordered, diff.Faster, diff.Missing, diff.Added}
	changed := slices.DeleteFunc(slices.Clone(components), func(c diff.Component) bool { return len(c.Changes) == 0 })
	slices.SortStableFunc(changed, func(a, b diff.Component) int {
		return slices.Index(order, a.Changes[0]) - slices.Index(order, b.Changes[0])
	})
	return changed
}

func (c comparisonView) episodeTable() table {
	t := table{
		ID: "episodes", Title: "etcd episodes", Remark: "a stall's worst wait, an outage's length; ?: cannot see",
		Columns: slices.Concat([]string{"Episode"}, c.letters(), []string{"Change"}),
	}
	for _, e := range c.Episodes {
		name := fmt.Sprintf("%s at %s", strings.ToLower(string(e.Kind)), phrase.Signed(time.Duration(cmp.Or(e.Runs...).At)))
		if e.Partial {
			name = "partial " + name
		}
		if len(e.Installing) > 0 {
			name += ", installing " + phrase.List(e.Installing, 2)
		}
		row, outage := []value{words(name)}, e.Kind == v1alpha1.EpisodeOutage
		for run, wait := range e.Runs {
			switch {
			case wait != nil && outage:
				row = append(row, duration(time.Duration(wait.Lasted)))
			case wait != nil && wait.MaxLatencyMillis == 0:
				row = append(row, noNumber("errors"))
			case wait != nil:
				row = append(row, duration(time.Duration(wait.MaxLatencyMillis)*time.Millisecond))
			case outage || c.Runs[run].EtcdLatencyVisible:
				row = append(row, noNumber("-"))
			default:
				row = append(row, noNumber("?"))
			}
		}
		t.Rows = append(t.Rows, append(row, changes(e.Change)))
	}
	return t
}

// markRun is a component's arrival in one run. The page draws it as the run's letter.
const markRun markKind = "run"

// Timeline has a row for each component, with a mark for each run and a line between the earliest and the latest.
func (c comparisonView) Timeline() timeline {
	t := timeline{To: time.Second}
	for _, component := range c.Components {
		change := changes(component.Changes[:min(1, len(component.Changes))]...)
		r := row{Label: component.Name, Tone: change.Tone, At: change.Text}
		var times []time.Duration
		for run := range c.Runs {
			if seconds, ok := component.At(run); ok {
				at := time.Duration(seconds)
				times = append(times, at)
				r.Marks = append(r.Marks, mark{
					Kind: markRun, Run: run, From: at, To: at, Title: component.Name,
					Details: []string{phrase.Signed(at) + " in " + c.Name(run)},
				})
			}
		}
		if len(times) > 0 {
			r.Marks = slices.Insert(r.Marks, 0, mark{Kind: markServing, From: slices.Min(times), To: slices.Max(times)})
			t.Rows = append(t.Rows, r)
		}
	}
	t.fit()
	return t
}

// Package diff compares bootstraps by the time since each one's command or apiserver started. The last run is the one
// under test, and the runs before it are its baseline.
package diff

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/present/finding"
)

// Input is one bootstrap.
type Input struct {
	Name   string
	Report *v1alpha1.ClusterBootstrapReport
}

// Comparison is what differs between runs. A list that has an entry for each run is in the order of Runs.
type Comparison struct {
	Runs []Run `json:"runs"`
	// Regressions are the ways in which the last run is worse than every run before it.
	Regressions []string `json:"regressions"`
	// Undecided says why there may be a regression that is not listed, and how to find out.
	Undecided   []string    `json:"undecided"`
	WebhookGaps []Gap       `json:"webhookGaps"`
	Episodes    []Episode   `json:"etcdEpisodes"`
	Components  []Component `json:"components"`
	// Causes are those on the critical paths, the one that grew most first.
	Causes []Cause `json:"causes"`
	// Steps are those whose length varies by more than the tolerance, the widest spread first.
	Steps []Step `json:"varyingSteps"`
	// Caveats say where the evidence of the runs is not alike.
	Caveats []string `json:"caveats"`
}

// Run sums up one bootstrap.
type Run struct {
	Name    string           `json:"name"`
	Start   time.Time        `json:"start,omitzero"`
	Verdict v1alpha1.Verdict `json:"verdict"`
	Summary v1alpha1.Summary `json:"summary"`
	// Command is set for a recording.
	Command *v1alpha1.Command `json:"command,omitempty"`
	// Stuck names the roots that it ends stuck on.
	Stuck []string `json:"stuck,omitempty"`
	// LastInstall is when the last component of its bootstrap appeared.
	LastInstall Seconds `json:"lastInstallSeconds"`
	// EtcdLatencyVisible is false if the run could not have shown a stall.
	EtcdLatencyVisible bool `json:"etcdLatencyVisible"`
}

// Seconds is a duration that JSON gives as a number of seconds.
type Seconds time.Duration

// MarshalJSON implements json.Marshaler.
func (s Seconds) MarshalJSON() ([]byte, error) {
	return json.Marshal(float64(time.Duration(s).Milliseconds()) / 1000)
}

// Change is how the last run differs from those before it.
type Change string

// The values of Change. New, Gone, Added and Missing hold against every earlier run.
const (
	New       Change = "New"
	Gone      Change = "Gone"
	Added     Change = "Added"
	Missing   Change = "Missing"
	Reordered Change = "Reordered"
	Slower    Change = "Slower"
	Faster    Change = "Faster"
)

// run is an input with its clock.
type run struct {
	name string
	*v1alpha1.ClusterBootstrapReport
	clock   finding.Clock
	measure measure
	// path is the part of the critical path that the measure includes.
	path []v1alpha1.PathSegment
}

func (r run) offset(t time.Time) Seconds { return Seconds(t.Sub(r.clock.Zero)) }

func (r run) roots() (names []string) {
	for _, s := range r.Status.Stuck {
		names = append(names, s.Root)
	}
	return names
}

// timed reports whether the run's offsets count from the beginning of its bootstrap.
func (r run) timed() bool { return r.clock.AtStart && r.Status.Coverage.FirstBoot }

func (r run) complete() bool { return finding.Incomplete(r.ClusterBootstrapReport) == "" }

func (r run) seesGaps() bool { return finding.Sees(r.ClusterBootstrapReport, finding.Webhooks) }

func (r run) seesStalls() bool { return finding.Sees(r.ClusterBootstrapReport, finding.Etcd) }

// readObjects reports whether the run's components were listed and dated by their objects, which no hole affects.
func (r run) readObjects() bool { return r.Status.Coverage.To == nil }

// knowsInstalls reports whether a component that the run lacks was not installed.
func (r run) knowsInstalls() bool { return (r.readObjects() && r.lost() == "") || r.complete() }

func (r run) lost() string { return finding.Lost(r.ClusterBootstrapReport) }

// knowsInstallTime reports whether a component appeared when the run first shows it, and no earlier.
func (r run) knowsInstallTime(c v1alpha1.Component) bool {
	mayHaveBegunInHole := slices.ContainsFunc(r.Status.Coverage.Holes, func(hole v1alpha1.Hole) bool { return hole.From.Before(&c.FirstSeen) })
	isBeforeCommand := r.Status.Command != nil && c.FirstSeen.Time.Before(r.Status.Command.StartedAt.Truncate(time.Second))
	return !c.Preexisting && !isBeforeCommand && (r.readObjects() || (r.Status.Coverage.FirstBoot && !mayHaveBegunInHole))
}

func (r run) hasLatencySource() bool { return len(r.Status.Coverage.EtcdLatencySources) > 0 }

// Compare takes two or more runs. Differences in time of up to tolerance count as noise.
func Compare(inputs []Input, tolerance time.Duration) *Comparison {
	c := &Comparison{Caveats: []string{}}
	var runs []run
	measure := measureOf(inputs)
	for _, in := range inputs {
		r := newRun(in, measure)
		runs = append(runs, r)
		summary := Run{
			Name: r.name, Start: r.clock.Zero.UTC(), Verdict: in.Report.Verdict(), Summary: r.Status.Summary,
			Command: r.Status.Command.DeepCopy(), Stuck: r.roots(), EtcdLatencyVisible: r.hasLatencySource(),
		}
		end := finding.BootstrapEnd(in.Report)
		if r.Status.Command != nil {
			end = r.Status.Command.EndedAt.Time
		}
		for _, component := range r.Status.Components {
			if !component.Preexisting && !component.FirstSeen.After(end) {
				summary.LastInstall = max(summary.LastInstall, r.offset(component.FirstSeen.Time))
			}
		}
		c.Runs = append(c.Runs, summary)
		c.Caveats = append(c.Caveats, caveats(r)...)
	}
	c.Components = matchComponents(runs)
	c.Steps = compareOrderAndPace(c.Components, Seconds(tolerance))
	c.WebhookGaps = compareGaps(runs, c.Components)
	c.Episodes = compareEpisodes(runs)
	c.Causes = compareCauses(runs)
	c.Regressions = append(regressions(c, runs, Seconds(tolerance)), rootRegression(runs)...)
	c.Regressions = append(c.Regressions, timeRegression(c.Causes, runs, Seconds(tolerance))...)
	c.Undecided = undecided(c, runs)
	return c
}

func caveats(r run) []string {
	var out []string
	add := func(applies bool, text string) {
		if applies {
			out = append(out, fmt.Sprintf("%s %s.", r.name, text))
		}
	}
	command := r.Status.Command
	add(command != nil && r.measure == byPath, "is compared by its workloads and not by its command's time, since not every run is a recording")
	add(command != nil && command.StartUnknown && r.measure != byPath, "does not say when its command started, so the time before a new cluster is not compared")
	add(r.judgesOnlyWorkloads(), "is from an earlier version, which recorded neither its command's exit status nor a release that fails")
	add(r.commandFailed(), "is of a command that failed, so its times are not those of a whole install")
	add(!r.timed() && command == nil, "lacks the cluster's first start. Its times count from its earliest evidence, and earlier events may be missing")
	add(!r.hasLatencySource(), "cannot show etcd stalls")
	add(r.Status.Coverage.HasBlindSpot(v1alpha1.BlindAPIGroupsNotLogged), "does not show when API groups were added")
	add(r.Status.Coverage.HasBlindSpot(v1alpha1.BlindNoAPIServerLog) && !r.Status.Coverage.CallsCounted, "has no apiserver log, so it cannot show webhook gaps")
	add(r.Status.Coverage.HasBlindSpot(v1alpha1.BlindInputDamaged), "could not be read in full, so events may be missing")
	add(r.Annotations[finding.NamespaceAnnotation] != "", "has only the workloads and roots of one namespace")
	add(len(r.Status.Coverage.Holes) > 0, "has holes in its log, so events may be missing")
	add(r.Status.Omitted != v1alpha1.Omitted{}, "has lists that were cut short")
	return out
}

// presence splits a list with an entry for each run into how many earlier runs have one, and whether the last does.
func presence[T any](perRun []*T) (earlier int, last bool) {
	for _, entry := range perRun[:len(perRun)-1] {
		if entry != nil {
			earlier++
		}
	}
	return earlier, perRun[len(perRun)-1] != nil
}

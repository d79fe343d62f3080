package joblog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/phrase"
)

// Two copies of one log, as in GitHub's archive of a run, differ by less than this at each step.
const maxCopyLag = time.Second

// Place returns the steps that overlap the other evidence, which runs from from to to. They are in order, and do not overlap
// one another. zone is that of the times that name none, and may be nil. The warnings say what was left out or assumed.
// A job's clock is taken to agree with the cluster's, since no line is on both.
func Place(jobs []Job, from, to time.Time, zone *time.Location) (steps []evidence.Step, warnings []string) {
	var used []Job
	// A file may hold other runs too, as Ansible's log_path does. Only one with nothing of use gets a warning.
	var files []string
	missed, usedFiles := map[string]Job{}, map[string]precision{}
	for _, job := range jobs {
		job = job.onClock(from, to, cmp.Or(zone, time.UTC))
		if _, known := missed[job.file]; !known {
			files = append(files, job.file)
		}
		missed[job.file] = job
		job.steps = slices.DeleteFunc(slices.Clone(job.steps), func(s evidence.Step) bool { return !s.To.After(from) || !s.From.Before(to) })
		if len(job.steps) > 0 {
			used, usedFiles[job.file] = append(used, job), job.precision
		}
	}
	for _, file := range files {
		job := missed[file]
		if precision, isUsed := usedFiles[file]; isUsed && precision != exact && zone == nil {
			warnings = append(warnings, file+": its times name no zone, and are taken as UTC; --job-log-zone gives another")
		} else if !isUsed && len(used) == 0 {
			warnings = append(warnings, job.describeMiss(from, to))
		}
	}
	steps, disputed := agreedSteps(used)
	if len(disputed) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s ran at the same time, so no step is named where they differ; "+
			"give only the log of the job that installed this cluster", phrase.List(disputed, 3)))
	}
	return steps, warnings
}

// onClock supplies the zone, and the day that brings the job nearest to the other evidence.
func (j Job) onClock(from, to time.Time, zone *time.Location) Job {
	if j.precision == exact {
		return j
	}
	var shift time.Duration
	if j.precision == timeOfDay {
		first, last := inZone(j.steps[0].From, zone), inZone(j.steps[len(j.steps)-1].To, zone)
		// An install comes early in a cluster's life.
		shift = from.Add(min(to.Sub(from), last.Sub(first)) / 2).Sub(first.Add(last.Sub(first) / 2)).Round(day)
	}
	j.steps = slices.Clone(j.steps)
	for i, s := range j.steps {
		j.steps[i].From, j.steps[i].To = inZone(s.From.Add(shift), zone), inZone(s.To.Add(shift), zone)
	}
	// When summer time begins or ends, the wall clock can turn a step around.
	j.steps = slices.DeleteFunc(j.steps, func(s evidence.Step) bool { return !s.To.After(s.From) })
	return j
}

func (j Job) describeMiss(from, to time.Time) string {
	advice := "check that both are from one run"
	if j.precision != exact {
		advice += ", or give the zone of its times with --job-log-zone"
	}
	if len(j.steps) == 0 {
		return j.file + ": it names no step; " + advice
	}
	span := func(from, to time.Time) string {
		return from.UTC().Format(time.DateTime) + " to " + to.UTC().Format(time.DateTime) + " UTC"
	}
	return fmt.Sprintf("%s: it names no step, because it runs from %s, and the other evidence from %s; %s",
		j.file, span(j.steps[0].From, j.steps[len(j.steps)-1].To), span(from, to), advice)
}

func (j Job) title() string {
	if j.name == "" {
		return j.file
	}
	return fmt.Sprintf("job %q of %s", j.name, j.file)
}

// edge is the start or the end of a job's step.
type edge struct {
	at     time.Time
	job    int
	name   string
	begins bool
}

// agreedSteps names each stretch in which all running jobs are in a step of one name. Nothing in a log says which job made the
// cluster, so where they differ it returns the jobs instead.
func agreedSteps(jobs []Job) (steps []evidence.Step, disputed []string) {
	var edges []edge
	for i, job := range jobs {
		for _, s := range job.steps {
			edges = append(edges, edge{s.From, i, s.Name, true}, edge{s.To, i, s.Name, false})
		}
	}
	slices.SortStableFunc(edges, func(a, b edge) int { return a.at.Compare(b.at) })
	// names counts the running steps of each name. untold has the running jobs that are not among the disputed yet.
	names, untold, told := map[string]int{}, map[int]bool{}, map[int]bool{}
	for i, e := range edges {
		if e.begins {
			names[e.name]++
			if !told[e.job] {
				untold[e.job] = true
			}
		} else {
			delete(untold, e.job)
			if names[e.name]--; names[e.name] == 0 {
				delete(names, e.name)
			}
		}
		if i+1 == len(edges) || !edges[i+1].at.After(e.at) {
			continue
		}
		if next := edges[i+1].at; len(names) == 1 {
			for name := range names {
				steps = extend(steps, evidence.Step{Name: name, From: e.at, To: next})
			}
		} else if len(untold) > 0 && next.Sub(e.at) > maxCopyLag {
			maps.Copy(told, untold)
			untold = map[int]bool{}
		}
	}
	for i := range told {
		disputed = append(disputed, jobs[i].title())
	}
	slices.Sort(disputed)
	if disputed = slices.Compact(disputed); len(disputed) == 1 {
		disputed[0] = "several jobs in " + disputed[0]
	}
	return steps, disputed
}

// extend appends a step, or lengthens the last one if it is the same.
func extend(steps []evidence.Step, s evidence.Step) []evidence.Step {
	if n := len(steps); n > 0 && steps[n-1].Name == s.Name && steps[n-1].To.Equal(s.From) {
		steps[n-1].To = s.To
		return steps
	}
	return append(steps, s)
}

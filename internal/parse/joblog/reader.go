package joblog

import (
	"errors"
	"fmt"
	"strings"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
)

const (
	// maxMarks is how many lines that begin or end a step one Reader keeps, and maxJobs how many jobs. All stay in memory until
	// the other evidence has been read.
	maxMarks = 200_000
	maxJobs  = 10_000
	// maxLine is how much of a line is looked at. Ansible fills a banner with stars to the terminal's width.
	maxLine = 4 << 10
)

// The reasons for which a job's log gives no steps, or not all.
var (
	ErrNoTimes = errors.New("its tasks or groups have no times, so they name no step; " +
		"save the CI job's raw log, or turn on Ansible's log_path or its callback ansible.posix.profile_tasks")
	ErrTooLong = fmt.Errorf("its later steps are left out, past the limit of %d starts and ends of steps, or %d jobs, in all job logs", maxMarks, maxJobs)
)

// Reader takes the lines of one file after another, of any kind. The zero value is ready.
type Reader struct {
	file
	marks, jobs int
}

// file is what a Reader knows of the present file.
type file struct {
	// tracks are as they appeared. byJob has the latest for each value of prefix.job.
	tracks []*track
	byJob  map[string]*track
	full   bool
}

// Line takes a line without its ending and its colours, and keeps no reference to it.
func (r *Reader) Line(line []byte) {
	line = line[:min(len(line), maxLine)]
	if r.full || (!r.Began() && !mayBeginJob(line)) {
		return
	}
	p, text := cutPrefix(line)
	m, rest := findMarker(text)
	t := r.byJob[string(p.job)]
	if m != nil && (t == nil && !m.weak || t != nil && t.endedBefore(p)) {
		t = r.addTrack(p)
	}
	if t == nil {
		return
	}
	before := len(t.marks)
	t.line(p, m, rest, text)
	r.marks += len(t.marks) - before
	r.full = r.full || r.marks >= maxMarks
}

// Began reports whether the file has shown itself to be a job's log. Until then, only markers matter.
func (r *Reader) Began() bool { return len(r.tracks) > 0 }

func (r *Reader) addTrack(p prefix) *track {
	t := &track{}
	if len(p.step) > 0 {
		t.name = plainName(string(p.job))
	}
	if r.byJob == nil {
		r.byJob = map[string]*track{}
	}
	r.tracks, r.byJob[string(p.job)] = append(r.tracks, t), t
	r.jobs++
	r.full = r.jobs >= maxJobs
	return t
}

// End returns the jobs of the file, under its name, and makes ready for the next. Jobs may come with an error.
func (r *Reader) End(name string) (jobs []Job, err error) {
	untimed := false
	for _, t := range r.tracks {
		if job := t.job(name); len(job.steps) > 0 {
			jobs = append(jobs, job)
		}
		untimed = untimed || t.untimed()
	}
	switch {
	case r.full:
		err = ErrTooLong
	case len(jobs) == 0 && untimed:
		err = ErrNoTimes
	}
	r.file = file{}
	return jobs, err
}

func plainName(name string) string {
	return strings.TrimSpace(phrase.Plain(name, v1alpha1.MaxStepLength))
}

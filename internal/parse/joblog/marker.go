// Package joblog finds the steps in the log of a CI job: GitHub's steps and groups, and Ansible's tasks.
//
// A Reader takes the prefix off each line (prefix.go), and keeps the lines that begin or end a step (marker.go). Those marks
// make a Job (job.go), and Place puts the steps of all jobs on the cluster's clock (place.go).
package joblog

import (
	"bytes"
	"regexp"
	"strings"
)

// level is how deep a step lies. A mark ends the steps of its own level and of all deeper ones.
type level int

const (
	// levelColumn is a step that gh run view names in its second column.
	levelColumn level = iota
	levelRun
	levelGroup
	levelTask
	// levelNestedTask is a task of a playbook that one of Zuul's tasks runs.
	levelNestedTask
	levels
)

// marker is a kind of line that begins or ends a step.
type marker struct {
	start string
	level level
	// name makes the step's name from the rest of the line. It is nil if the line only ends steps.
	name func(rest string) string
	// weak is true if the line is too ordinary to show that a file is a job's log.
	weak bool
}

// markers are tried in order.
var markers = []marker{
	// This group holds only the step's script and inputs. The output follows it, so the step lasts until the next one.
	{start: "##[group]Run ", level: levelRun, name: commandName},
	{start: "Post job cleanup.", level: levelRun, name: func(string) string { return "Post job cleanup" }, weak: true},
	{start: "##[group]", level: levelGroup, name: titleName},
	{start: "##[endgroup]", level: levelGroup, weak: true},
	// The runner rewrites these two, so they are seen only in output that a job saved itself.
	{start: "::group::", level: levelGroup, name: titleName},
	{start: "::endgroup::", level: levelGroup, weak: true},

	{start: "TASK [", level: levelTask, name: taskName},
	{start: "RUNNING HANDLER [", level: levelTask, name: taskName},
	{start: "LOOP [", level: levelTask, name: taskName, weak: true}, // Zuul's word for a task with a loop.
	{start: "PLAY [", level: levelTask},
	{start: "PLAY RECAP", level: levelTask, weak: true},
}

// beginsMarker has the first byte of each marker.
var beginsMarker = func() (table [256]bool) {
	for _, m := range markers {
		table[m.start[0]] = true
	}
	return table
}()

// Most markers have a bracket. beforeBracket has the byte that stands two places before it, and unbracketed the other markers.
// Both leave out the weak ones.
var beforeBracket, unbracketed = func() (table [256]bool, others [][]byte) {
	for _, m := range markers {
		switch i := strings.IndexByte(m.start, '['); {
		case m.weak:
		case i >= 2:
			table[m.start[i-2]] = true
		default:
			// The colons of a line's time would slow the search.
			others = append(others, []byte(strings.TrimLeft(m.start, ":")))
		}
	}
	return table, others
}()

// mayBeginJob is all that a line of another kind of log costs. A search for each marker would slow those by a third.
func mayBeginJob(line []byte) bool {
	for rest := line; len(rest) > 2; {
		i := bytes.IndexByte(rest[2:], '[')
		if i < 0 {
			break
		}
		if beforeBracket[rest[i]] {
			return true
		}
		rest = rest[i+1:]
	}
	for _, start := range unbracketed {
		if bytes.Contains(line, start) {
			return true
		}
	}
	return false
}

func markerAt(text []byte) *marker {
	if len(text) == 0 || !beginsMarker[text[0]] {
		return nil
	}
	for i := range markers {
		if m := &markers[i]; len(text) >= len(m.start) && string(text[:len(m.start)]) == m.start {
			return m
		}
	}
	return nil
}

// findMarker looks at the start of a line's text. Ansible's banner, which ends in stars, may also follow a label such as
// Packer's or syslog's. After a quote it is only a task's result.
func findMarker(text []byte) (found *marker, rest []byte) {
	if m := markerAt(text); m != nil {
		return m, text[len(m.start):]
	}
	if !endsInStars(text) {
		return nil, nil
	}
	const longestLabel = 160
	for i, c := range text[:min(len(text), longestLabel)] {
		if c == '"' || c == '\'' {
			break
		}
		if m := markerAt(text[i+1:]); c == ' ' && m != nil && m.level == levelTask {
			return m, text[i+1+len(m.start):]
		}
	}
	return nil, nil
}

func endsInStars(text []byte) bool { return bytes.HasSuffix(bytes.TrimRight(text, " "), []byte("***")) }

// argument is where the arguments begin that Ansible's display_args_to_stdout adds to a name, or that a title repeats.
var argument = regexp.MustCompile(`(^|\s)(--?[A-Za-z]|[\w.-]+=)`)

func withoutArguments(name string) string {
	if at := argument.FindStringIndex(name); at != nil {
		name = name[:at[0]]
	}
	return strings.TrimSpace(name)
}

// taskName keeps the words that the playbook's author chose. A secret that is spelled out among them looks like any other word.
func taskName(rest string) string {
	name, _, starred := strings.Cut(rest, "] *")
	if !starred {
		name = strings.TrimSuffix(strings.TrimSpace(rest), "]")
	}
	return withoutArguments(name)
}

// titleName is for a name that someone chose. GitHub names a step that has none after its command.
func titleName(title string) string {
	if command, ok := strings.CutPrefix(title, "Run "); ok {
		return commandName(command)
	}
	if command, ok := strings.CutPrefix(title, "Post Run "); ok {
		return "Post " + commandName(command)
	}
	return withoutArguments(title)
}

// Package kubetext reads what kubectl prints for people: the tables of Events, pods and nodes, and kubectl describe. Such
// text is mostly pasted, so it goes by words and their order. It needs no heading, no column and no indentation.
package kubetext

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/input/manifest"
	"github.com/bootreport/bootreport/internal/parse/joblog"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

const (
	// MaxEntries bounds the objects and rows of all files together.
	MaxEntries = 500_000
	// MaxBytes bounds the text that is kept of them.
	MaxBytes = 256 << 20
	// maxLine is how much of a line is read. The apiserver takes no more than 1 KiB in a message of the newer Events.
	maxLine = 8 << 10
	// maxPreamble is how much other text may come before and between kubectl's. Past that a file is taken for a log, which
	// must not be slowed down, until the next of minikube's headings. What a CI job prints does not count, unless it is a log.
	maxPreamble = 256 << 10
	// maxPause is the longest between two stamped rows whose ages count from the same moment.
	maxPause = 2 * time.Second
)

// Reader gathers the text of any number of files, one at a time. Its zero value is ready for use.
type Reader struct {
	// Printouts are the tables and descriptions of the files that have ended.
	Printouts []*workload.Printout

	files, entries, bytes int
	logs                  logfmt.Unwrapper
	file
}

// file is the state of the file that is being read.
type file struct {
	partial []byte
	// otherText counts the bytes since the last line of kubectl's.
	otherText int
	// printedAt is the time that a CI job's log has before the last line that was kept, or zero.
	printedAt time.Time
	// namespace and pod are those in the last command that was pasted with its output.
	namespace, pod string
	// previous is the last line that is not empty, if that was looked at.
	previous     line
	isAfterBlank bool
	// At most one of these is open.
	table     *workload.Printout
	described *description
	// inData is true within the values of a ConfigMap, which can be any text.
	inData bool
}

// line has its words apart by single blanks.
type line struct {
	text   string
	indent int
	// afterBlank is true if the line before it is empty.
	afterBlank bool
}

// field cuts a line such as "Exit Code: 1". The key is empty if it has none.
func (l line) field() (key, value string) {
	if key, value, found := strings.Cut(l.text, ": "); found {
		return key, value
	}
	if key, found := strings.CutSuffix(l.text, ":"); found {
		return key, ""
	}
	return "", l.text
}

// Write takes the next part of a file, which must have no colours. It never fails: EndFile does.
func (r *Reader) Write(p []byte) (int, error) {
	first, last := bytes.IndexByte(p, '\n')+1, bytes.LastIndexByte(p, '\n')+1
	r.write(p[:first])
	if lines := p[first:last]; r.otherText <= maxPreamble || bytes.Contains(lines, headingEnd) {
		r.write(lines)
	}
	r.write(p[last:])
	return len(p), nil
}

func (r *Reader) write(p []byte) {
	for piece := range bytes.Lines(p) {
		r.partial = append(r.partial, piece[:min(len(piece), max(0, maxLine-len(r.partial)))]...)
		if piece[len(piece)-1] == '\n' {
			r.endLine()
		}
	}
}

// EndFile returns an error if the files so far are over a limit.
func (r *Reader) EndFile() error {
	r.endLine()
	r.endPrintout()
	r.file = file{partial: r.partial}
	r.files++
	if r.isFull() {
		return fmt.Errorf("%w of %d objects and rows, or %d MiB, of kubectl's text in all; save fewer namespaces",
			manifest.ErrLimit, MaxEntries, MaxBytes>>20)
	}
	return nil
}

func (r *Reader) isFull() bool { return r.entries > MaxEntries || r.bytes > MaxBytes }

var (
	minikubeHeading = []byte("==> describe nodes <==")
	// headingEnd begins with a byte that is rare in logs, and so is quick to search for.
	headingEnd = []byte("<==")
	// openingWords has one word of each line with which a printout, or the command before it, can begin.
	openingWords = bytes.Split([]byte("Name|Normal|Warning|READY|ROLES| get | describe | events"), []byte("|"))

	// command may follow a prompt. OpenShift's oc prints the same text, and k is the usual alias.
	command = regexp.MustCompile(`^(?:.{0,120}[$#%>❯→»] ?|➜ .{0,120} )?` +
		`(?:sudo |microk8s[ .]|k3s |minikube )*(?:kubectl|oc|k) .*\b(?:get|describe|events)\b`)
	namespaceFlag = regexp.MustCompile(` (?:-n[ =]?|--namespace[ =])([a-z0-9][a-z0-9-]{0,62})(?: |$)`)
	describedPod  = regexp.MustCompile(` describe (?:pods?|po)[ /]([a-z0-9][a-z0-9.-]*)`)
	// endOfData follows a ConfigMap's values. The Events of a description within them are padded further.
	endOfData = regexp.MustCompile(`^[\s>]*(BinaryData|Events: {1,2}<none>)\s*$`)
)

func (r *Reader) endLine() {
	raw, stamp, isStamped := joblog.WithoutPrefix(r.partial)
	otherText := len(raw)
	if isStamped && !r.logs.HoldsLog(bytes.TrimLeft(raw, " ")) {
		otherText = 0
	}
	r.partial = r.partial[:0]
	if r.table != nil && !r.table.ListsPods && !r.printedAt.IsZero() && stamp.Sub(r.printedAt) > maxPause {
		r.endPrintout()
	}
	switch {
	case r.isFull():
	case r.inData:
		r.inData = !endOfData.Match(raw)
	case bytes.Contains(raw, minikubeHeading):
		r.endPrintout()
		r.otherText = 0
	case r.otherText > maxPreamble:
	case r.table == nil && r.described == nil && !r.mayOpen(raw):
		r.otherText, r.previous = r.otherText+otherText, line{}
	default:
		words := bytes.TrimLeft(raw, " \t\u00a0>") // Markdown quotes with >.
		l := line{text: strings.Join(strings.Fields(string(words)), " "), indent: len(raw) - len(words), afterBlank: r.isAfterBlank}
		if r.isAfterBlank = l.text == ""; r.isAfterBlank {
			return
		}
		kept := r.bytes
		if r.otherText += otherText; r.take(l) {
			r.otherText = 0
		}
		if r.bytes > kept {
			r.printedAt = stamp.Truncate(time.Second)
		}
		r.previous = l
	}
}

func (r *Reader) mayOpen(raw []byte) bool {
	if strings.HasPrefix(r.previous.text, "Name: ") {
		return true
	}
	for _, word := range openingWords {
		if bytes.Contains(raw, word) {
			return true
		}
	}
	return false
}

// take reports whether a line is kubectl's.
func (r *Reader) take(l line) bool {
	d := r.described
	isNested := d != nil && l.indent > d.indent
	switch {
	case opensDescription(r.previous, l) && (!isNested || r.previous.afterBlank || d.section == "Events"):
		r.endPrintout()
		_, name := r.previous.field()
		r.described = &description{name: name, indent: l.indent, fields: map[string]string{}}
		r.entries++
		r.describe(l)
	case l.text == "====" && r.previous.text == "Data" && d != nil:
		// A Secret has a type. It shows only the sizes of its values, or a token, and nothing marks their end.
		r.described, r.inData = nil, d.fields["Type"] == ""
	case !isNested && (strings.HasPrefix(l.text, "```") || strings.HasPrefix(l.text, "==> ")):
		r.endPrintout()
	case !isNested && command.MatchString(l.text):
		r.endPrintout()
		r.namespace, r.pod = firstGroup(namespaceFlag, l.text), firstGroup(describedPod, namespaceFlag.ReplaceAllString(l.text, " "))
	case (!isNested || l.afterBlank || d.section == "Events") && r.takeRow(l):
	case d != nil:
		r.describe(l)
	default:
		return false
	}
	return true
}

func firstGroup(pattern *regexp.Regexp, text string) string {
	if found := pattern.FindStringSubmatch(text); found != nil {
		return found[1]
	}
	return ""
}

// opensDescription needs two lines, since a volume and a variable can have a field Name too.
func opensDescription(first, second line) bool {
	key, name := first.field()
	if key != "Name" || name == "" || strings.Contains(name, " ") {
		return false
	}
	switch key, _ := second.field(); key {
	case "Namespace", "Roles", "Role", "Labels", "IsDefaultClass":
		return true
	}
	return false
}

// takeRow reports whether a line is a row of a table, or the heading of one of pods or nodes.
func (r *Reader) takeRow(l line) bool {
	words := strings.Split(l.text, " ")
	if pods, nodes := isHeading(words, podHeading), isHeading(words, nodeHeading); pods || nodes {
		r.endPrintout()
		r.table = &workload.Printout{ListsPods: pods, ListsNodes: nodes}
		return true
	}
	if r.table != nil && r.table.ListsNodes {
		if node, ok := nodeRow(words); ok {
			r.table.Nodes, r.entries, r.bytes = append(r.table.Nodes, node), r.entries+1, r.bytes+len(l.text)
			return true
		}
	}
	if r.table != nil && r.table.ListsPods {
		if pod, ok := podRow(words); ok {
			r.table.Rows, r.entries, r.bytes = append(r.table.Rows, pod), r.entries+1, r.bytes+len(l.text)
			return true
		}
	}
	event, ok := tableEvent(words)
	if !ok && r.described == nil {
		event, ok = describedEvent(words) // Often only the end of a description is pasted.
	}
	if !ok {
		if r.described == nil && (l.text == "Events:" || l.text == "Type Reason Age From Message") {
			r.endPrintout() // These Events are another object's.
		}
		return false
	}
	if r.table == nil || r.table.ListsPods || r.table.ListsNodes {
		r.endPrintout()
		r.table = &workload.Printout{}
	}
	r.table.Events, r.entries, r.bytes = append(r.table.Events, event), r.entries+1, r.bytes+len(l.text)
	return true
}

func (r *Reader) endPrintout() {
	printout := r.table
	if r.described != nil {
		printout = r.described.printout()
	} else if printout != nil {
		completeNames(printout, r.namespace, r.pod)
	}
	r.table, r.described = nil, nil
	if printout != nil && (printout.Pod != nil || printout.Other != nil || len(printout.Rows)+len(printout.Nodes)+len(printout.Events) > 0) {
		printout.File, printout.PrintedAt = r.files, r.printedAt
		r.Printouts = append(r.Printouts, printout)
	}
}

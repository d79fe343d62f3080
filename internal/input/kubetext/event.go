package kubetext

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
)

var (
	agePattern = regexp.MustCompile(`^(\d{1,4})([smhdy])(?:(\d{1,3})([smhd]))?$`)
	ageUnits   = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour, "y": 365 * 24 * time.Hour}
)

// parseAge reads a word such as 5m3s. kubectl rounds down to its last unit.
func parseAge(word string) (age workload.Age, ok bool) {
	switch word {
	case "<unknown>":
		return workload.Age{}, true
	case "<invalid>": // It is in the future, since a node's clock is ahead.
		return workload.Age{Precision: time.Second}, true
	}
	found := agePattern.FindStringSubmatch(word)
	if found == nil {
		return age, false
	}
	for parts := found[1:]; len(parts) > 0 && parts[0] != ""; parts = parts[2:] {
		n, _ := strconv.Atoi(parts[0])
		if parts[1] == "y" && n > 20 {
			return workload.Age{}, true // Some releases print the age of a time that is not set.
		}
		age.Precision = ageUnits[parts[1]]
		age.Least += time.Duration(n) * age.Precision
	}
	return age, true
}

// row is the words of a line that are still to be read.
type row []string

// next returns "" at the end.
func (r *row) next() (word string) {
	if len(*r) > 0 {
		word, *r = (*r)[0], (*r)[1:]
	}
	return word
}

func (r *row) peek() string {
	if len(*r) == 0 {
		return ""
	}
	return (*r)[0]
}

// takeSeen reads "5m" or "5m (x12 over 9m)".
func (r *row) takeSeen(e *workload.PrintedEvent) (ok bool) {
	e.Last, ok = parseAge(r.next())
	e.First = e.Last
	if ok && strings.HasPrefix(r.peek(), "(x") {
		e.Count = count(r.next()[2:])
		r.next()
		e.First, ok = parseAge(strings.TrimSuffix(r.next(), ")"))
	}
	return ok
}

func (r *row) takeTypeAndReason(e *workload.PrintedEvent) bool {
	e.Type, e.Reason = r.next(), r.next()
	return isType(e.Type) && e.Reason != ""
}

// takeFieldPath reads a word such as spec.containers{app}, if that is next. Since 1.35, describe puts it before the message.
func (r *row) takeFieldPath(e *workload.PrintedEvent) {
	if word := r.peek(); strings.HasPrefix(word, "spec.") && strings.Contains(word, "{") {
		e.About.FieldPath = strings.TrimSuffix(r.next(), ":")
	}
}

// skipSource passes over "kubelet", "kubelet, node-a" or "{kubelet node-a}". It may be empty, but most messages begin with a capital.
func (r *row) skipSource() {
	switch word := r.peek(); {
	case strings.HasSuffix(word, ","), strings.HasPrefix(word, "{"):
		r.next()
		r.next()
	case word != "" && word[0] >= 'a' && word[0] <= 'z':
		r.next()
	}
}

func (r *row) rest() string { return strings.Join(*r, " ") }

func isType(word string) bool {
	return word == corev1.EventTypeNormal || word == corev1.EventTypeWarning
}

// count returns 0 if the word is none.
func count(word string) int32 {
	n, _ := strconv.ParseInt(word, 10, 32)
	return int32(max(n, 0))
}

var (
	objectName = regexp.MustCompile(`^[a-z0-9][a-z0-9.:-]{0,252}$`)
	// eventSuffix makes the name of an Event out of its object's.
	eventSuffix = regexp.MustCompile(`\.[0-9a-f]{16}$`)
)

// tableEvent reads a row of kubectl get events or kubectl events.
func tableEvent(words []string) (workload.PrintedEvent, bool) {
	if !slices.ContainsFunc(words[:min(len(words), 8)], isType) {
		return workload.PrintedEvent{}, false
	}
	if words[0] == "ADDED" || words[0] == "MODIFIED" { // --output-watch-events
		words = words[1:]
	}
	for _, read := range []func(row) (workload.PrintedEvent, bool){presentColumns, olderColumns} {
		if event, ok := read(words); ok {
			return event, true
		}
		if event, ok := read(words[1:]); ok && objectName.MatchString(words[0]) {
			event.About.Namespace = strings.Clone(words[0])
			return event, true
		}
	}
	return workload.PrintedEvent{}, false
}

// presentColumns are LAST SEEN, TYPE, REASON, OBJECT and MESSAGE. With -o wide, SUBOBJECT and SOURCE come before the
// message, and FIRST SEEN, COUNT and NAME after it.
func presentColumns(r row) (e workload.PrintedEvent, ok bool) {
	if !r.takeSeen(&e) || !r.takeTypeAndReason(&e) {
		return e, false
	}
	kind, name, _ := strings.Cut(r.next(), "/")
	e.About.Kind, e.About.Name = kindCalled(kind), name
	if n := len(r) - 3; n >= 0 && strings.HasPrefix(r[n+2], name) {
		if first, isWide := parseAge(r[n]); isWide {
			e.First, e.Count, r = first, count(r[n+1]), r[:n]
			r.takeFieldPath(&e)
			r.skipSource()
		}
	}
	e.Message = r.rest()
	return e, objectName.MatchString(name)
}

// olderColumns are those up to Kubernetes 1.11: LAST SEEN, FIRST SEEN, COUNT, NAME, KIND, SUBOBJECT, TYPE, REASON, SOURCE and MESSAGE.
func olderColumns(r row) (e workload.PrintedEvent, ok bool) {
	if !r.takeAgesAndCount(&e, &e.Last, &e.First) {
		return e, false
	}
	e.About.Name = eventSuffix.ReplaceAllString(r.next(), "")
	e.About.Kind = kindCalled(r.next())
	r.takeFieldPath(&e)
	ok = r.takeTypeAndReason(&e) && objectName.MatchString(e.About.Name)
	r.skipSource()
	e.Message = r.rest()
	return e, ok
}

func (r *row) takeAgesAndCount(e *workload.PrintedEvent, ages ...*workload.Age) (ok bool) {
	for _, age := range ages {
		if *age, ok = parseAge(r.next()); !ok {
			return false
		}
	}
	e.Count = count(r.next())
	return e.Count > 0
}

// describedEvent reads a row under Events: Type, Reason, Age, From and Message. Up to Kubernetes 1.7 it had FirstSeen, LastSeen,
// Count, From, SubObjectPath, Type, Reason and Message.
func describedEvent(r row) (e workload.PrintedEvent, ok bool) {
	if isType(r.peek()) {
		ok = r.takeTypeAndReason(&e) && r.takeSeen(&e)
		e.Count = max(e.Count, 1)
		r.skipSource()
		r.takeFieldPath(&e)
	} else if r.takeAgesAndCount(&e, &e.First, &e.Last) {
		r.skipSource()
		r.takeFieldPath(&e)
		ok = r.takeTypeAndReason(&e)
	}
	e.Message = r.rest()
	return e, ok
}

// kindCalled undoes the lower case of kubectl get events, as far as the kind is known.
func kindCalled(word string) string {
	if word == "replicaset" {
		return kindReplicaSet
	}
	return cmp.Or(resource.KindCalled(word), word)
}

// podInMessage is in the Events Scheduled and BackOff, and in those about a sandbox or a volume of older kubelets.
var podInMessage = regexp.MustCompile(`^Successfully assigned (?:([a-z0-9-]+)/)?([a-z0-9.-]+) to |\bpod "?([a-z0-9.-]+)_([a-z0-9-]+)\(`)

// completeNames gives a table's rows the namespace that only -A prints, and a pod to Events that were pasted without the
// beginning of their description.
func completeNames(table *workload.Printout, namespace, pod string) {
	for i := range table.Events {
		if found := podInMessage.FindStringSubmatch(table.Events[i].Message); found != nil {
			namespace = cmp.Or(found[1], found[4], namespace)
			if table.Events[i].About.Name == "" {
				pod = cmp.Or(found[2], found[3])
			}
		}
	}
	for i := range table.Events {
		about := &table.Events[i].About
		if about.Name == "" {
			about.Kind, about.Name = resource.KindPod, cmp.Or(pod, "unnamed")
		}
		about.Namespace = cmp.Or(about.Namespace, namespace)
	}
	for i := range table.Rows {
		table.Rows[i].Namespace = cmp.Or(table.Rows[i].Namespace, namespace)
	}
}

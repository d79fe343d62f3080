package workload

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
)

// A terminal's transcript, a CI job's log and kubectl get pods --watch show the same pods again and again. Only the last look counts.

// dropOutdatedPods takes the rows and described pods out of the printouts that later evidence has overtaken. Their Events stay.
func (s *Saved) dropOutdatedPods(printouts []*Printout, logsEnd time.Time) {
	end := evidence.Latest(s.End, logsEnd)
	for _, p := range printouts {
		end = evidence.Latest(end, p.PrintedAt)
	}
	var later laterRows
	for _, p := range slices.Backward(printouts) {
		if later.rows == nil || later.file != p.File {
			later = laterRows{file: p.File, rows: map[resource.Key]PodRow{}, baseNames: map[resource.Key]bool{}}
		}
		// After this long, a pod that was only starting would pass for stuck.
		isOld := !p.PrintedAt.IsZero() && (end.Sub(p.PrintedAt) > resource.Patience || (s.hasPodObjects && s.End.After(p.PrintedAt)))
		if isOld || (p.Pod != nil && later.overtake(p.Pod)) {
			p.Pod, p.Rows, p.Nodes = nil, nil, nil
		}
		p.Rows = later.add(p.Rows)
	}
}

// laterRows has the rows that come later in one file.
type laterRows struct {
	file      int
	rows      map[resource.Key]PodRow
	baseNames map[resource.Key]bool
}

func (row *PodRow) key() resource.Key {
	return resource.KeyOf(resource.KindPod, row.Namespace, row.Name)
}

// baseNameOf is the same for a pod and the one that replaces it.
func baseNameOf(pod resource.Key) resource.Key {
	if workload := workloadByName(pod); workload.Kind == resource.KindDeployment {
		pod.Name = workload.Name
	} else if found := generatedPod.FindStringSubmatch(pod.Name); found != nil {
		pod.Name = found[1]
	}
	return pod
}

// add returns the last row of each pod of a table, unless a later table has that pod or its replacement.
func (l laterRows) add(table []PodRow) (current []PodRow) {
	for _, row := range slices.Backward(table) {
		if _, isKnown := l.rows[row.key()]; !isKnown && !l.baseNames[baseNameOf(row.key())] {
			l.rows[row.key()], current = row, append(current, row)
		}
	}
	for _, row := range current {
		l.baseNames[baseNameOf(row.key())] = true
	}
	return current
}

// overtake reports whether a described pod has since been replaced, or has become ready or ceased to be.
func (l laterRows) overtake(pod *corev1.Pod) bool {
	key := keyOfPod(pod)
	// Without -A or -n, a table does not show its namespace.
	for _, key := range []resource.Key{key, {Kind: key.Kind, Name: key.Name}} {
		if row, isListed := l.rows[key]; isListed {
			isReady := slices.Contains(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue})
			return isReady != (row.AllReady && row.Status == "Running")
		}
		if l.baseNames[baseNameOf(key)] {
			return true
		}
	}
	return false
}

package render

import (
	"cmp"
	"slices"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
	"github.com/bootreport/bootreport/internal/present/finding"
)

// causeCells has the letter with which a bar of each cause begins, so that nothing depends on colour. Colours group them:
// failures, the node and other objects, downloads, work, and timers.
var causeCells = map[v1alpha1.WaitCause]cell{
	v1alpha1.WaitMissingObject: {"M", bad}, v1alpha1.WaitImageUnavailable: {"X", bad}, v1alpha1.WaitCrashLoop: {"C", bad},
	v1alpha1.WaitWebhook: {"W", bad}, v1alpha1.WaitRejected: {"D", bad}, v1alpha1.WaitRelease: {"E", bad},
	v1alpha1.WaitUnschedulable: {"U", warn}, v1alpha1.WaitNetwork: {"N", warn}, v1alpha1.WaitVolume: {"V", warn},
	v1alpha1.WaitNode: {"L", bad}, v1alpha1.WaitEvicted: {"T", bad},
	v1alpha1.WaitResource:  {"O", warn},
	v1alpha1.WaitImagePull: {"P", info}, v1alpha1.WaitImagePullQueue: {"Q", info}, v1alpha1.WaitSource: {"F", info},
	v1alpha1.WaitInitContainer: {"I", work}, v1alpha1.WaitStarting: {"S", work}, v1alpha1.WaitJob: {"J", work},
	v1alpha1.WaitControlPlane: {"K", work}, v1alpha1.WaitApply: {"A", work},
	v1alpha1.WaitGate: {"G", timer}, v1alpha1.WaitRetryBackoff: {"R", timer},
	v1alpha1.WaitIdle: {"Z", muted},
}

func cellOf(cause v1alpha1.WaitCause) cell { return cmp.Or(causeCells[cause], cell{"?", muted}) }

// pathRow is left out if one workload's row has the whole path.
func (v view) pathRow() []row {
	path := v.report.Status.CriticalPath
	if len(path) == 0 || slices.ContainsFunc(v.waiters(), func(w waiter) bool { return w.isWorkload && len(w.onPath) == len(path) }) {
		return nil
	}
	r := row{Label: "critical path", Tone: heading, At: v.clock.Offset(path[0].From.Time), Note: phrase.Duration(finding.PathLength(path))}
	for _, s := range path {
		r.Marks = append(r.Marks, v.segmentMark(s))
	}
	return []row{r}
}

func (v view) segmentMark(s v1alpha1.PathSegment) mark {
	details := []string{s.Workload, s.Object, s.Detail}
	if s.Step != "" {
		details = append(details, "step: "+s.Step)
	}
	if s.Inferred {
		details = append(details, "the next step is inferred from timing")
	}
	m := v.mark(markOnPath, s.From.Time, s.To.Time, phrase.DelayKind(s.Delay())+", "+phrase.Duration(finding.LengthOf(s)), details...)
	m.Cause = s.Cause
	return m
}

func (v view) pathTable() table {
	t := table{
		ID: "path", Title: "Critical path",
		Columns: []string{"From", "Length", "Cause", "Timer", "Workload", "Object", "Step", "Detail", "Link to next"},
	}
	for _, s := range v.report.Status.CriticalPath {
		var link value
		if s.Inferred {
			link = words("inferred")
		}
		t.Rows = append(t.Rows, []value{
			offset(s.From.Sub(v.clock.Zero)), duration(finding.LengthOf(s)), words(s.Cause), words(s.Timer),
			words(s.Workload), words(s.Object), words(s.Step), words(s.Detail), link,
		})
	}
	return t.withoutEmptyColumns()
}

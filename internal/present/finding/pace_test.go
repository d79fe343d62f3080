package finding

import (
	"slices"
	"strings"
	"testing"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

func TestAPauseNamesItsSteps(t *testing.T) {
	step := func(name string, from, to float64) v1alpha1.Step {
		return v1alpha1.Step{Name: name, From: at(from), To: at(to)}
	}
	for name, test := range map[string]struct {
		steps         []v1alpha1.Step
		title, advice string
		details       []string
	}{
		"no steps": {title: "and late", advice: "give analyze the CI job's log"},
		"one fills it, and only its part in the pause counts": {
			steps: []v1alpha1.Step{step("Build", 0, 510), step("Blink", 510, 515), step("Deploy", 515, 900)},
			title: `while the installer ran "Build"`, advice: "can save up to 8m.",
			details: []string{`8m in the step "Build"`, `1m55s in the step "Deploy"`},
		},
		"several fill it, and one name is added up": {
			steps: []v1alpha1.Step{step("Pull", 30, 150), step("Build", 150, 330), step("Pull", 330, 450)},
			title: "and late", advice: "can save up to 4m.",
			details: []string{`4m in the step "Pull"`, `3m in the step "Build"`},
		},
		"a lone step is named once, and gets the advice for its kind": {
			steps: []v1alpha1.Step{step("sleep", 30, 630)},
			title: `while the installer ran "sleep"`, advice: "can save up to 10m. Replace the sleep",
		},
		"most of it has no name": {
			steps: []v1alpha1.Step{step("Pull", 30, 90)},
			title: "and late", advice: "See what the installer waited for",
			details: []string{`1m in the step "Pull"`},
		},
	} {
		f := historyOf(shop(all(withService("late", 630), func(s *status) { s.Steps = test.steps }))).pauses()[0]
		if !strings.HasSuffix(f.Title, test.title) || !strings.Contains(f.Remedy(), test.advice) || !slices.Equal(f.Details, test.details) {
			t.Errorf("%s: got %+v", name, f)
		}
	}
}

func TestPausesShareTheirAdvice(t *testing.T) {
	report := shop(all(withService("late", 330), withService("later", 530), withService("last", 630), func(s *status) {
		s.Steps = []v1alpha1.Step{
			{Name: "Build", From: at(30), To: at(330)}, {Name: "Pull", From: at(330), To: at(530)}, {Name: "kubectl wait", From: at(530), To: at(630)},
		}
	}))
	pauses, want := historyOf(report).pauses(), []string{"Shorten “Build”", "The same fix as for the pause of 5m.", "See what “kubectl wait”"}
	if !slices.EqualFunc(pauses, want, func(f Finding, advice string) bool { return strings.Contains(f.Remedy(), advice) }) {
		t.Errorf("got %+v, want %q", pauses, want)
	}
}

package joblog

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// The other evidence runs for an hour from ten.
var ten = time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)

// read takes one file. In it, "@" at the start of a line stands for the start of GitHub's time, and "%" for that of Zuul's.
func read(name, log string) ([]Job, error) {
	var r Reader
	for line := range strings.Lines(strings.NewReplacer("\n@", "\n2026-03-01T10:", "\t@", "\t2026-03-01T10:", "\n%", "\n2026-03-01 10:").Replace(log)) {
		r.Line([]byte(strings.TrimSuffix(line, "\n")))
	}
	return r.End(name)
}

func place(t *testing.T, zone *time.Location, logs ...string) (steps []string, warnings string) {
	t.Helper()
	var jobs []Job
	for i, log := range logs {
		found, err := read(fmt.Sprint("log", i), log)
		if err != nil {
			t.Fatal(err)
		}
		jobs = append(jobs, found...)
	}
	placed, warned := Place(jobs, ten, ten.Add(time.Hour), zone)
	for _, s := range placed {
		steps = append(steps, fmt.Sprintf("%g-%g %s", s.From.Sub(ten).Seconds(), s.To.Sub(ten).Seconds(), s.Name))
	}
	return steps, strings.Join(warned, "\n")
}

const noZoneWarning = "log0: its times name no zone, and are taken as UTC; --job-log-zone gives another"

var forms = map[string]struct {
	log     string
	want    []string
	warning string
}{
	"GitHub": {log: "\ufeff2026-03-01T10:00:00.0000000Z ##[group]Runner Image" + `
@00:01.0000000Z ##[endgroup]
@00:02.0000000Z ##[group]Run actions/checkout@v6
@00:02.0000000Z ##[endgroup]
@00:05.0000000Z ##[group]Run helm upgrade shop --set password=hunter2
@00:05.0000000Z ##[endgroup]
@00:10.0000000Z ##[group]Wait for the database
@00:20.0000000Z ##[endgroup]
@00:21.0000000Z echo "##[group]quoted"
@00:30.0000000Z ##[group]Run smoke tests
@00:40.0000000Z ##[endgroup]
@00:50.0000000Z Post job cleanup.
@00:51.5000000Z Cleaning up orphan processes`,
		want: []string{
			"0-1 Runner Image", "2-5 actions/checkout", "5-10 helm upgrade", "10-20 Wait for the database", "20-30 helm upgrade",
			"30-40 smoke", "40-50 helm upgrade", "50-51.5 Post job cleanup",
		}},
	"a script of several lines": {log: `
@00:00Z ##[group]Run set -eu
@00:00Z hunter2
@00:00Z kind create cluster
@00:00Z ##[endgroup]
@00:09Z ##[group]Run echo hunter2
@00:09Z shell: /usr/bin/bash -e {0}
@00:09Z ##[endgroup]
@00:12Z make hunter2`,
		want: []string{"0-9 kind create", "9-12 shell script"}},
	"groups that a job saved itself": {log: "\n@00:00Z ::group::docker login -p hunter2\n@00:04Z ::endgroup::\n@00:09Z done", want: []string{"0-4 docker login"}},
	"gh run view": {log: `
e2e	Create the cluster	` + "\ufeff" + `2026-03-01T10:00:00Z ##[group]Run kind create cluster
e2e	Create the cluster	@00:00Z ##[endgroup]
e2e	Run mysql -phunter2	@00:30Z ##[group]Run mysql -phunter2
e2e	Run mysql -phunter2	@00:30Z ##[endgroup]
e2e	Post Run actions/checkout@v6	@00:40Z Post job cleanup.
e2e	Post Run actions/checkout@v6	@00:41Z done`,
		want: []string{"0-30 Create the cluster", "30-40 mysql", "40-41 Post actions/checkout"}},
	"gh run view with no names": {
		log:  "e2e\tUNKNOWN STEP\t@00:00Z ##[group]Run make e2e\ne2e\tUNKNOWN STEP\t@00:07Z ok",
		want: []string{"0-7 make e2e"}},
	"Ansible in GitHub": {log: `
@00:00Z ##[group]Run ansible-playbook site.yml
@00:00Z ##[endgroup]
@00:02Z PLAY [all] ***
@00:02Z TASK [db : Build [x86] images password=hunter2] ***
@00:10Z     "TASK [quoted in a result] ***
@00:20Z RUNNING HANDLER [db : Restart] ***
@00:25Z PLAY RECAP ***
@00:26Z done`,
		want: []string{"0-2 ansible-playbook", "2-20 db : Build [x86] images", "20-25 db : Restart", "25-26 ansible-playbook"}},
	"Zuul": {log: `
%00:00.000000 | TASK [Deploy]
%00:05.000000 | node | TASK [db : Pull] ***
%00:30.000000 | node | PLAY RECAP ***
%00:31.000000 | node | ok: Runtime: 0:00:31
%00:32.000000 | LOOP [Collect logs]
%00:40.000000 | PLAY RECAP
%00:50.000000 | POST-RUN END RESULT_NORMAL`,
		want: []string{"0-5 Deploy", "5-30 db : Pull", "30-32 Deploy", "32-40 Collect logs"}},
	"Zuul, cut short": {
		log:  "\n%00:00.000000 | TASK [Deploy]\n%00:05.000000 | node | TASK [Pull] ***\n%09:00.000000 | node | RETRYING",
		want: []string{"0-5 Deploy", "5-540 Pull"}},
	"Zuul with a node in a known zone": {log: `
%00:00.000000 | TASK [Deploy]
2026-03-01 06:00:05.000000 | node | TASK [Pull] ***
2026-03-01 06:00:05.000000 | node | Sunday 01 March 2026  06:00:05 -0400 (0:00:00.057)       0:00:01.919 ***
2026-03-01 06:00:30.000000 | node | PLAY RECAP ***
2026-03-01 06:00:30.000000 | node | Sunday 01 March 2026  06:00:30 -0400 (0:00:25.057)       0:00:26.919 ***
%00:40.000000 | TASK [Test]
%00:45.000000 | PLAY RECAP`,
		want: []string{"0-5 Deploy", "5-30 Pull", "30-40 Deploy", "40-45 Test"}},
	"Zuul with a node in an unknown zone": {
		log:  "\n%00:00.000000 | TASK [Deploy]\n2026-03-01 12:00:05.000000 | node | TASK [Pull] ***\n%00:40.000000 | PLAY RECAP",
		want: []string{"0-40 Deploy"}},
	"Jenkins, with Packer's label": {
		log:  "[2026-03-01T10:00:00.000Z]     qemu: TASK [Pull] ***\n[2026-03-01T10:00:08.250Z]     qemu: PLAY RECAP ***",
		want: []string{"0-8.25 Pull"}},
	"Jenkins with times of day": {
		log: "10:00:00  TASK [Pull] ***\n10:00:08  PLAY RECAP ***", want: []string{"0-8 Pull"}, warning: noZoneWarning},
	"times of day past midnight": {
		log: "23:00:00 TASK [Build] ***\n10:00:08 TASK [Pull] ***\n10:00:09 ok", want: []string{"-39600-8 Build", "8-9 Pull"}, warning: noZoneWarning},
	"syslog": {
		log:  "Mar  1 10:00:00 cp1 cloud-init[7]: TASK [Pull] ***\nMar  1 10:00:08 cp1 cloud-init[7]: ok",
		want: []string{"0-8 Pull"}, warning: noZoneWarning},
	"log_path, with an older run": {log: `
2026-02-27 10:00:00,000 p=3 u=me n=ansible | TASK [Old] ***
2026-02-27 10:00:09,000 p=3 u=me n=ansible | fatal: [a]
%00:00,500 p=7 u=me n=ansible INFO| TASK [Pull] ***
%00:08,000 p=7 u=me n=ansible INFO| ok: [a]`,
		want: []string{"0.5-8 Pull"}, warning: noZoneWarning},
	"log_path with profile_tasks": {log: `
2026-03-01 13:00:00,000 p=7 u=me n=ansible | TASK [Pull] ***
2026-03-01 13:00:00,000 p=7 u=me n=ansible | Sunday 01 March 2026  13:00:00 +0300 (0:00:00.070)       0:00:00.070 ****
2026-03-01 13:00:08,000 p=7 u=me n=ansible | ok: [a]`,
		want: []string{"0-8 Pull"}},
	"profile_tasks": {log: `PLAY [all] ***
TASK [Pull] ***
task path: /site.yml:3
Sunday 01 March 2026  11:00:00 +0100 (0:00:00.018)       0:00:00.018 ******* 
2026-03-01T10:30:00Z a program's own line
TASK [Wait] ***
Sunday 01 March 2026  11:00:10 +0100 (0:00:10.018)       0:00:10.018 *******
PLAY RECAP ***
a : ok=2
Sunday 01 March 2026  11:00:25 +0100 (0:00:15.018)       0:00:25.018 *******`,
		want: []string{"0-10 Pull", "10-25 Wait"}},
	"profile_tasks with skipped tasks hidden": {log: `PLAY [all] ***
Sunday 01 March 2026  10:00:00 +0000 (0:00:00.018)       0:00:00.018 *******

TASK [Pull] ***
changed: [a]
Sunday 01 March 2026  10:00:10 +0000 (0:00:10.018)       0:00:10.018 *******`,
		want: []string{"0-10 Pull"}},
	"another day": {
		log: "2026-03-02T10:00:00Z TASK [Pull]\n2026-03-02T10:00:08Z ok",
		warning: "log0: it names no step, because it runs from 2026-03-02 10:00:00 to 2026-03-02 10:00:08 UTC, " +
			"and the other evidence from 2026-03-01 10:00:00 to 2026-03-01 11:00:00 UTC; check that both are from one run"},
	"two jobs of gh": {
		log:  "a\tLint\t@00:00Z ##[group]Run x\na\tLint\t@00:10Z ok\nb\tDeploy\t@00:05Z ##[group]Run y\nb\tDeploy\t@00:30Z ok",
		want: []string{"0-5 Lint", "10-30 Deploy"},
		warning: `job "a" of log0 and job "b" of log0 ran at the same time, so no step is named where they differ; ` +
			"give only the log of the job that installed this cluster"},
	"two jobs, one appended to the other": {
		log:  "\n@00:00Z TASK [A]\n@05:00Z ok\n@01:00Z TASK [B]\n@06:00Z ok",
		want: []string{"0-60 A", "300-360 B"},
		warning: "several jobs in log0 ran at the same time, so no step is named where they differ; " +
			"give only the log of the job that installed this cluster"},
	"no job's log": {log: "\n@00:00Z Post job cleanup.\n@00:01Z the TASK [x] failed\n@00:02Z LOOP [1]\n@00:09Z done"},
}

func TestForms(t *testing.T) {
	for name, form := range forms {
		t.Run(name, func(t *testing.T) {
			steps, warnings := place(t, nil, form.log)
			if diff := cmp.Diff(form.want, steps); diff != "" || warnings != form.warning {
				t.Errorf("warnings %q, want %q; steps (-want +got):\n%s", warnings, form.warning, diff)
			}
		})
	}
}

func TestEveryMarkerHasAForm(t *testing.T) {
	var all strings.Builder
	for _, form := range forms {
		all.WriteString(form.log)
	}
	for _, m := range markers {
		if !strings.Contains(all.String(), m.start) {
			t.Errorf("no form has %q", m.start)
		}
	}
}

func TestAZoneIsOnlyForTimesWithNone(t *testing.T) {
	const local = "2026-03-01 12:00:00 TASK [Pull]\n2026-03-01 12:00:08 ok"
	if steps, warnings := place(t, nil, local); steps != nil || !strings.Contains(warnings, "give the zone of its times") {
		t.Errorf("with no zone: got %q and %q", steps, warnings)
	}
	steps, warnings := place(t, time.FixedZone("", 2*3600), local, "\n@00:10Z TASK [Wait]\n@00:20Z ok")
	if !slices.Equal(steps, []string{"0-8 Pull", "10-20 Wait"}) || warnings != "" {
		t.Errorf("with a zone: got %q and %q", steps, warnings)
	}
}

// GitHub's archive of a run has each job whole, and each step again.
func TestCopiesAgree(t *testing.T) {
	const first, second = "\n@00:00Z ##[group]Run make a\n@00:09Z ok", "\n@00:10Z ##[group]Run make b\n@00:20Z ok"
	if steps, warnings := place(t, nil, first+second, first, second); !slices.Equal(steps, []string{"0-10 make a", "10-20 make b"}) || warnings != "" {
		t.Errorf("got %q and %q", steps, warnings)
	}
}

func TestErrors(t *testing.T) {
	if jobs, err := read("log", "PLAY [all] ***\nTASK [Pull] ***\nok: [a]\nPLAY RECAP ***"); jobs != nil || !errors.Is(err, ErrNoTimes) {
		t.Errorf("with no times: got %v and %v", jobs, err)
	}
	if jobs, err := read("log", "\n@00:00Z TASK [First]"+strings.Repeat("\n@00:01Z PLAY RECAP", maxMarks)); len(jobs) != 1 || !errors.Is(err, ErrTooLong) {
		t.Errorf("past the limit: got %v and %v", jobs, err)
	}
}

func TestCommandName(t *testing.T) {
	for command, want := range map[string]string{
		"helm/kind-action@v1.12.0":              "helm/kind-action",
		"./.github/actions/deploy":              "deploy",
		"sudo TOKEN=hunter2 kubectl apply -f x": "kubectl apply",
		"kubectl --token hunter2 apply":         "kubectl apply",
		"bash hack/up.sh hunter2":               "up.sh",
		"login hunter2":                         "login",
		"make TOKEN=hunter2":                    "make",
		`TOKEN="a hunter2" make`:                someScript,
		`TOKEN=$(echo hunter2) make`:            someScript,
		"sudo -p hunter2 make":                  someScript,
		"docker://me:hunter2@example.com/a":     someScript,
		"# hunter2":                             someScript,
		"":                                      someScript,
	} {
		if got := commandName(command); got != want {
			t.Errorf("%q: got %q, want %q", command, got, want)
		}
	}
}

func TestNamesArePlain(t *testing.T) {
	steps, _ := place(t, nil, "\n@00:00Z TASK [Get\u202e https://me:hunter2@example.com/a "+strings.Repeat("é", 200)+"]\n@00:01Z ok")
	if name := strings.TrimPrefix(steps[0], "0-1 "); !strings.HasPrefix(name, "Get  https://") || strings.Contains(name, "hunter2") || !isPlain(name) {
		t.Errorf("got %q", name)
	}
}

func isPlain(name string) bool {
	return name != "" && len(name) <= v1alpha1.MaxStepLength && utf8.ValidString(name) &&
		!strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) })
}

func FuzzSteps(f *testing.F) {
	for _, form := range forms {
		f.Add(form.log)
	}
	f.Fuzz(func(t *testing.T, log string) {
		jobs, _ := read("log", log)
		steps, _ := Place(jobs, ten, ten.Add(time.Hour), nil)
		var before evidence.Step
		for _, s := range steps {
			if !isPlain(s.Name) || !s.To.After(s.From) || s.From.Before(before.To) {
				t.Fatalf("%+v follows %+v", s, before)
			}
			before = s
		}
	})
}

func BenchmarkRead(b *testing.B) {
	for name, marker := range map[string]string{"a job's log": "TASK [db : Pull image %d] ********", "another log": "pulled image %d"} {
		for _, count := range []int{100_000, 1_000_000} {
			var lines [][]byte
			var size int64
			for i := range count {
				text := `changed: [node-1] => {"changed": true, "msg": "deployment.apps/shop configured"}`
				if i%20 == 0 {
					text = fmt.Sprintf(marker, i)
				}
				line := ten.Add(time.Duration(i)*time.Millisecond).Format("2006-01-02T15:04:05.0000000Z ") + text
				lines, size = append(lines, []byte(line)), size+int64(len(line))
			}
			b.Run(fmt.Sprintf("%s/%d lines", name, count), func(b *testing.B) {
				b.SetBytes(size)
				for b.Loop() {
					var r Reader
					for _, line := range lines {
						r.Line(line)
					}
					jobs, _ := r.End("log")
					Place(jobs, ten, ten.Add(time.Hour), nil)
				}
			})
		}
	}
}

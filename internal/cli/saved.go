package cli

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/check/inventory"
	"github.com/bootreport/bootreport/internal/check/recovery"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/input"
	"github.com/bootreport/bootreport/internal/input/kubetext"
	"github.com/bootreport/bootreport/internal/input/logs"
	"github.com/bootreport/bootreport/internal/input/manifest"
	"github.com/bootreport/bootreport/internal/judge/snapshot"
	"github.com/bootreport/bootreport/internal/judge/status"
	"github.com/bootreport/bootreport/internal/judge/waitgraph"
	"github.com/bootreport/bootreport/internal/parse/joblog"
	"github.com/bootreport/bootreport/internal/phrase"
)

// logReader reads saved logs, and the objects beside them.
type logReader struct {
	year    int
	jobZone zone
}

func (l *logReader) addFlags(cmd *cobra.Command) {
	cmd.Flags().IntVar(&l.year, "year", 0, "Year of a log that names none (default: the latest that is not in the future)")
}

// Each of these is the one command for someone whose files are of no use.
const (
	saveDump     = "save the cluster's objects and logs with: kubectl cluster-info dump -A > dump.txt"
	saveLog      = "save the apiserver's log with: kubectl logs -n kube-system -l component=kube-apiserver --prefix --tail=-1 > apiserver.log"
	checkCluster = "to check the current cluster instead, name no file: kubectl bootreport coldstart"
)

// savedLogs is what the logs among some files show.
type savedLogs struct {
	history *ledger.Ledger
	// found is true if there was a log.
	found  bool
	damage []input.Damage
}

// read prints each warning, and shows its progress. It sets the options that are not about what to keep.
func (l *logReader) read(cmd *cobra.Command, paths []string, opts logs.Options) (*savedLogs, error) {
	if l.year != 0 && (l.year < 2014 || l.year > 2200) {
		return nil, fmt.Errorf("--year %d is not from 2014 to 2200", l.year)
	}
	// A log leaves so little on the heap that the collector would run every few megabytes, and take a twentieth of the time.
	defer runtime.KeepAlive(make([]byte, 16<<20))
	progress := newProgress(cmd.ErrOrStderr(), time.Now)
	defer progress.clear()
	saved := &savedLogs{history: ledger.New()}
	opts.Year, opts.Stdin, opts.Progress = l.year, cmd.InOrStdin(), progress.update
	if opts.Remedy = saveDump; opts.Skipped != nil {
		opts.Remedy = saveLog
	}
	opts.Warn = func(damage input.Damage) {
		progress.warn(damage)
		if !damage.Harmless {
			saved.damage = append(saved.damage, damage)
		}
	}
	err := logs.Read(cmd.Context(), paths, opts, func(origin evidence.Origin, fact evidence.Fact) {
		saved.found = true
		saved.history.Fold(origin, fact)
	})
	if err != nil {
		return nil, err
	}
	if len(saved.damage) > 0 {
		saved.history.NoteDamage()
	}
	if boots := saved.history.FirstBoots(); len(boots) > 1 && boots[len(boots)-1].Sub(boots[0]) > sameBoot {
		progress.warn(fmt.Errorf("these logs hold %d first boots, so they are probably from different clusters; diff compares those", len(boots)))
	}
	return saved, nil
}

// status names any damage in it, since a report is read long after the warnings are gone.
func (s *savedLogs) status(workloads *snapshot.Workloads, steps []evidence.Step, spec v1alpha1.ClusterBootstrapReportSpec) status.Result {
	judged := status.FromFiles(s.history, workloads, steps, spec)
	if len(s.damage) > 0 {
		spot := v1alpha1.BlindSpot{Reason: v1alpha1.BlindInputDamaged, Message: s.describeDamage()}
		judged.Status.Coverage.BlindSpots = slices.Insert(judged.Status.Coverage.BlindSpots, 0, spot)
	}
	return judged
}

func (s *savedLogs) describeDamage() string {
	// Three of these fit in a blind spot's message.
	const maxNamed, maxLength = 3, 280
	var named []string
	for _, damage := range s.damage {
		named = append(named, phrase.Plain(damage.Error(), maxLength))
	}
	return phrase.List(named, maxNamed) + ". What that part shows is missing here. Save it again if you can."
}

// judge returns the report that the files support. If one of them is a recording, or if they hold nothing but a report, it
// returns that one, and isSaved is true.
func (l *logReader) judge(cmd *cobra.Command, paths []string, q question) (judged answer, isSaved bool, err error) {
	judged.source = displayNames(paths)
	objects := &savedObjects{Saved: workload.NewSaved(), admission: savedInventory{Inventory: inventory.New()}}
	var jobs []joblog.Job
	var printed kubetext.Reader
	saved, err := l.read(cmd, paths, logs.Options{Objects: objects, Printed: &printed, Job: func(job joblog.Job) { jobs = append(jobs, job) }})
	if err != nil {
		return judged, false, err
	}
	past := saved.history.History()
	// This comes first, since the times in kubectl's text are too rough for a proof.
	recovery.Prove(cmd.Context(), saved.history, past, objects.admission.Inventory, objects.Saved)
	objects.AddPrintouts(printed.Printouts, past.To)
	var workloads *snapshot.Workloads
	if recorded := objects.Snapshot(); recorded != nil {
		workloads = &snapshot.Workloads{Graph: waitgraph.Build(recorded, nil), Saved: &objects.Contents}
	}
	hasEvidence := saved.found || workloads != nil
	switch {
	case objects.recordings > 1:
		return judged, false, fmt.Errorf("there are %d recordings: name one, or compare them with diff", objects.recordings)
	case objects.recordings == 1 || (!hasEvidence && objects.count > 0):
		if hasEvidence || len(jobs) > 0 {
			say(cmd.ErrOrStderr(), "warning: the recording is shown, and the logs and objects beside it are not; name them alone to read them")
		}
		if judged, err = objects.only(cmd, judged.source); err == nil && !hasEvidence && len(saved.damage) > 0 {
			// The part that is lost may hold another cluster.
			judged.report = withBlindSpot(judged.report, v1alpha1.BlindInputDamaged, saved.describeDamage())
		}
		return judged, true, err
	case !hasEvidence && len(saved.damage) > 0:
		return judged, false, saved.damage[0]
	case !hasEvidence:
		return judged, false, errors.New("these objects show no workload, release or failing pod; " + saveDump)
	}
	if workloads, err = q.narrow(workloads); err != nil {
		return judged, false, err
	}
	readyWhen := v1alpha1.Gates()
	if workloads != nil {
		readyWhen = append(readyWhen, v1alpha1.ConditionInstallsHealthy)
	}
	judged = q.emptyAnswer(judged.source, readyWhen)
	result := saved.status(workloads, l.placeSteps(cmd, jobs, saved, workloads), judged.report.Spec)
	judged.report.Status, judged.quotes = result.Status, result.Quotes
	return judged, false, checkWindow(judged.report)
}

// savedObjects keeps the workloads and the reports among saved objects.
type savedObjects struct {
	*workload.Saved
	savedReports
	// admission has what says which pods a webhook guards.
	admission savedInventory
	// lastFile is that of the last object.
	lastFile string
}

func (s *savedObjects) Wants(kind string) bool { return s.Saved.Wants(kind) || recovery.Wants(kind) }

func (s *savedObjects) AddObject(item *manifest.Item) (useful bool, err error) {
	followsAnother := item.Listed || item.File == s.lastFile
	s.lastFile = item.File
	switch {
	case s.isInRecording(item):
		return true, nil
	case item.TypeMeta == reportType():
		// A gate explains a wait too.
		_, gateErr := s.Add(item)
		return true, cmp.Or(s.addReport(item), gateErr)
	case item.TypeMeta == metav1.TypeMeta{} && !followsAnother, strings.HasPrefix(item.APIVersion, "kustomize.config.k8s.io/"):
		return false, nil // A chart's or kustomize's own file.
	}
	if recovery.Wants(item.Kind) {
		if err := s.admission.add(item); err != nil {
			return false, err
		}
	}
	if useful, err = s.Add(item); !useful && err == nil {
		// It may be of no use only because it has lost its type or its name.
		if _, err = item.Object("metadata"); err != nil && onlyLooksDamaged(item) {
			return false, nil
		}
	}
	return useful, err
}

// onlyLooksDamaged is true of a program's configuration, such as a kubeconfig, which has no metadata. It is also true of what Talos or
// OpenShift Insights have saved without a type, and is of none of the kinds that are known by their fields.
func onlyLooksDamaged(item *manifest.Item) bool {
	var object struct {
		Metadata *struct{} `json:"metadata"`
		// Name is a Chart.yaml's.
		Name any `json:"name"`
	}
	if item.Decode(&object) != nil {
		return false
	}
	if item.Kind == "" {
		return object.Name != nil || (item.APIVersion == "" && object.Metadata != nil)
	}
	return object.Metadata == nil && !resource.KindOf(resource.KindName(item.GroupVersionKind().GroupKind())).IsKnown()
}

func (s *savedObjects) Damaged(input.Damage) error {
	s.Incomplete = true
	return nil
}

func displayNames(paths []string) string {
	var names []string
	for _, path := range paths {
		names = append(names, phrase.Input(path))
	}
	return phrase.List(names, 3)
}

func checkWindow(judged *v1alpha1.ClusterBootstrapReport) error {
	spec, from, to := &judged.Spec, judged.Status.Coverage.From, judged.Status.Coverage.To
	if from != nil && ((spec.Since != nil && spec.Since.After(to.Time)) || (spec.Until != nil && spec.Until.Time.Before(from.Time))) {
		return fmt.Errorf("since and until leave out all of the log, which runs from %s to %s", from.Format(time.RFC3339), to.Format(time.RFC3339))
	}
	return nil
}

// sameBoot is how far apart replicas that start together may each find etcd empty.
const sameBoot = time.Minute

package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/check/inventory"
	"github.com/bootreport/bootreport/internal/check/skipped"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/input"
	"github.com/bootreport/bootreport/internal/input/logs"
	"github.com/bootreport/bootreport/internal/input/manifest"
	"github.com/bootreport/bootreport/internal/migrate"
	"github.com/bootreport/bootreport/internal/parse/audit"
	"github.com/bootreport/bootreport/internal/present/finding"
)

// maxInventory allows for kubectl get of every pod of a large cluster.
const maxInventory = 200_000

// savedInventory keeps what skipped and coldstart need of saved objects and manifests.
type savedInventory struct {
	*inventory.Inventory
	count int
	// others has an inventory for each cluster of a recording but the first. recordingFile is the file of the last recording.
	others        []*inventory.Inventory
	recordingFile string
}

// inventoryFor keeps the clusters of a recording apart. Each has its report, and then its objects.
func (s *savedInventory) inventoryFor(item *manifest.Item, object *unstructured.Unstructured) *inventory.Inventory {
	inRecording := item.Listed && s.recordingFile != "" && item.File == s.recordingFile
	if item.TypeMeta == reportType() && object.GetAnnotations()[finding.RecordedAnnotation] != "" {
		if s.recordingFile = item.File; inRecording {
			s.others = append(s.others, inventory.New())
		}
	}
	if inRecording && len(s.others) > 0 {
		return s.others[len(s.others)-1]
	}
	return s.Inventory
}

func (s *savedInventory) add(item *manifest.Item) error {
	fields := inventory.FieldsOf(item.GroupVersionKind().GroupKind())
	if fields == nil {
		return nil
	}
	if s.count++; s.count > maxInventory {
		return fmt.Errorf("%w of %d objects in all", input.ErrLimit, maxInventory)
	}
	object, err := item.Object(fields...)
	if err != nil {
		return err
	}
	if err := s.inventoryFor(item, object.Unstructured).Add(object.Unstructured); err != nil {
		return fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return nil
}

func readInventory(cmd *cobra.Command, paths []string) (*inventory.Inventory, error) {
	objects := &savedInventory{Inventory: inventory.New()}
	opts := input.Options{Stdin: cmd.InOrStdin(), Remedy: checkCluster}
	return objects.Inventory, input.Objects(cmd.Context(), paths, opts, &manifest.Scanner{Visit: objects.add})
}

func (*savedInventory) Wants(string) bool                  { return true }
func (*savedInventory) AddKubeletLog(*evidence.KubeletLog) {}

func (s *savedInventory) AddObject(item *manifest.Item) (bool, error) {
	// Among logs there are configuration files too, such as a kubelet's. They look like objects, but have no metadata.
	var object struct {
		Metadata *struct{} `json:"metadata"`
	}
	if !item.Listed && !evidence.BuiltIn(item.GroupVersionKind().Group) && item.Decode(&object) == nil && object.Metadata == nil {
		return false, nil
	}
	return true, s.add(item)
}

// Damaged ends the read, since the object that is lost may be one that skipped a webhook.
func (*savedInventory) Damaged(damage input.Damage) error { return damage }

// readFiles returns the evidence of each cluster. Only a recording can have several.
func (s *skippedCommand) readFiles(cmd *cobra.Command, paths []string) (clusters []skipped.Evidence, source string, err error) {
	if err := refuseClusterFlags(cmd); err != nil {
		return nil, "", err
	}
	objects := &savedInventory{Inventory: inventory.New()}
	e := skipped.Evidence{Inventory: objects.Inventory}
	saved, err := s.logs.read(cmd, paths, logs.Options{Objects: objects, Skipped: func(skip audit.Skip) { e.AddSkip(skip) }})
	if err != nil {
		return nil, "", err
	}
	reports := objects.Reports()
	for _, report := range reports {
		migrate.Report(report)
	}
	e.Recorded = slices.ContainsFunc(reports, finding.IsRecording)
	// A latched gate can add gaps to a history, but is none itself.
	var history *v1alpha1.ClusterBootstrapReport
	switch first := slices.IndexFunc(reports, hasHistory); {
	case saved.found:
		history = defaultQuestion().report
		history.Status = saved.status(nil, nil, history.Spec).Status
	case first >= 0:
		history, reports = reports[first], slices.Concat(reports[:first], reports[first+1:])
		if len(saved.damage) > 0 {
			history = withBlindSpot(history, v1alpha1.BlindInputDamaged, saved.describeDamage())
		}
	case len(reports) > 0:
		return nil, "", unusable(errLatchedGate, s.fail)
	default:
		return nil, "", errors.New("objects alone do not say when a webhook was down: add an audit log, kube-apiserver's log or a saved report")
	}
	e.Status, e.Doubt = &history.Status, finding.WebhookDoubt(history)
	if isNarrowed(history) && !finding.IsRecording(history) {
		e.Doubt = "The report has only the gaps between its spec's since and until. Give skipped the log, or a report without those."
	}
	for _, report := range reports {
		e.AddReport(&report.Status)
	}
	if clusters = []skipped.Evidence{e}; len(objects.others) == 0 {
		return clusters, displayNames(paths), nil
	}

	all := objects.Reports()
	if len(all) == 0 {
		return nil, "", errors.New("a report in the recording has no status")
	}
	recorded := []*v1alpha1.ClusterBootstrapReport{all[max(0, slices.IndexFunc(all, finding.IsRecording))]}
	for _, other := range objects.others {
		for _, report := range other.Reports() {
			migrate.Report(report)
			recorded = append(recorded, report)
			clusters = append(clusters, skipped.Evidence{Inventory: other, Status: &report.Status, Doubt: finding.WebhookDoubt(report)})
		}
	}
	wanted, err := chooseClusters(cmd, recorded)
	var chosen []skipped.Evidence
	for i, e := range clusters {
		if slices.Contains(wanted, recorded[i]) {
			name := kubeContextOf(recorded[i])
			e.Kubectl = []string{"kubectl", "--context=" + name}
			// The cluster that was current last comes first.
			e.ContextReused = slices.ContainsFunc(recorded[:i], func(r *v1alpha1.ClusterBootstrapReport) bool { return kubeContextOf(r) == name })
			chosen = append(chosen, e)
		}
	}
	return chosen, displayNames(paths), err
}

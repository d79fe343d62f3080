package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bootreport/bootreport/internal/check/inventory"
	"github.com/bootreport/bootreport/internal/check/skipped"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/input"
	"github.com/bootreport/bootreport/internal/input/logs"
	"github.com/bootreport/bootreport/internal/input/manifest"
	"github.com/bootreport/bootreport/internal/migrate"
	"github.com/bootreport/bootreport/internal/parse/audit"
)

// maxInventory allows for kubectl get of every pod of a large cluster.
const maxInventory = 200_000

// savedInventory keeps what skipped and coldstart need of saved objects and manifests.
type savedInventory struct {
	*inventory.Inventory
	count int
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
	if err := s.Add(object.Unstructured); err != nil {
		return fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return nil
}

func readInventory(cmd *cobra.Command, paths []string) (*inventory.Inventory, error) {
	objects := &savedInventory{Inventory: inventory.New()}
	return objects.Inventory, input.Objects(cmd.Context(), paths, input.Options{Stdin: cmd.InOrStdin()}, &manifest.Scanner{Visit: objects.add})
}

func (*savedInventory) Wants(string) bool          { return true }
func (*savedInventory) AddKubeletLine([]byte) bool { return false }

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

func (s *skippedCommand) readFiles(cmd *cobra.Command, paths []string) (e skipped.Evidence, source string, err error) {
	if err := refuseClusterFlags(cmd); err != nil {
		return e, "", err
	}
	objects := &savedInventory{Inventory: inventory.New()}
	e = skipped.Evidence{Inventory: objects.Inventory}
	saved, err := s.logs.read(cmd, paths, logs.Options{Objects: objects, Skipped: func(skip audit.Skip) { e.AddSkip(skip) }})
	if err != nil {
		return e, "", err
	}
	for _, damage := range saved.damage {
		objects.Unread = append(objects.Unread, fmt.Sprintf("Reading gave a warning: %v.", damage))
	}
	reports := objects.Reports()
	for _, report := range reports {
		migrate.Report(report)
	}
	// A latched gate can add gaps to a history, but is none itself.
	first := slices.IndexFunc(reports, hasHistory)
	e.Narrowed = first >= 0 && isNarrowed(reports[first])
	switch {
	case saved.found:
		e.Status = new(saved.status(nil, defaultQuestion().report.Spec).Status)
	case first >= 0:
		e.Status, reports = &reports[first].Status, slices.Concat(reports[:first], reports[first+1:])
	case len(reports) > 0:
		return e, "", errLatchedGate
	default:
		return e, "", errors.New("objects alone do not say when a webhook was down: add an audit log, kube-apiserver's log or a saved report")
	}
	for _, report := range reports {
		e.AddReport(&report.Status)
	}
	return e, displayNames(paths), nil
}

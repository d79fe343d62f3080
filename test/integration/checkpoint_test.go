package integration_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

// checkpointWithin is the product's promise for how soon a new fact is saved.
const checkpointWithin = 10 * time.Second

func TestAnUnusableCheckpointIsKeptAndReported(t *testing.T) {
	c := start(t, rig.Options{})
	hook := c.deadWebhook()
	manager := c.manager()
	c.fail(hook, 3)
	c.wait(failed(hook, 3))

	damages := map[string]func(*corev1.ConfigMap){
		"newer": func(cm *corev1.ConfigMap) { cm.Data["version"] = "99" },
		"corrupt": func(cm *corev1.ConfigMap) {
			for key, data := range cm.BinaryData {
				cm.BinaryData[key] = data[:len(data)/2]
			}
		},
	}
	for name, damage := range damages {
		c.must(manager.Stop(t.Context()))
		damaged, err := c.Checkpoint(t.Context())
		c.must(err)
		damage(damaged)
		c.must(c.Client.Update(t.Context(), damaged))

		manager = c.manager()
		var kept string
		c.must(rig.Eventually(t.Context(), func(ctx context.Context) error {
			var all corev1.ConfigMapList
			err := c.Client.List(ctx, &all, client.InNamespace(rig.OperatorNamespace))
			for _, cm := range all.Items {
				if cm.Name != damaged.Name && reflect.DeepEqual(cm.Data, damaged.Data) && reflect.DeepEqual(cm.BinaryData, damaged.BinaryData) {
					kept = cm.Name
					return nil
				}
			}
			return errors.Join(fmt.Errorf("no copy of the %s checkpoint", name), err)
		}))
		// The log still has the calls, so they are found again, once.
		c.settle(failed(hook, 3), func(r *report) error {
			spots := r.Status.Coverage.BlindSpots
			if !slices.ContainsFunc(spots, func(s v1alpha1.BlindSpot) bool {
				return s.Reason == v1alpha1.BlindCheckpointUnusable && strings.Contains(s.Message, kept)
			}) {
				return fmt.Errorf("the report does not point to %s, the %s checkpoint: %+v", kept, name, spots)
			}
			return nil
		})
	}
}

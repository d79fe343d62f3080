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

func TestCheckpoint(t *testing.T) {
	inTurn(t, rig.Options{}, []scenario{
		{"a late permission on a first install leaves no blind spot", latePermissionOnFirstInstall},
		{"an unusable one is kept and reported", unusableCheckpoint},
		{"permissions that all come late do not discard it", allPermissionsLate},
		{"one that stays forbidden is kept as a copy", forbiddenCheckpoint},
		{"one that is deleted while idle is written again", deletedCheckpoint},
		{"a refusal after an outage does not discard it", refusalAfterOutage}, // Last: it leaves a previous container.
	})
}

func unusableCheckpoint(t *testing.T, c *cluster) {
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

// blindSpot wants one blind spot about the checkpoint with this text in its message, or none if the text is empty.
func blindSpot(text string) rig.ReportCheck {
	return func(r *report) error {
		spots := slices.DeleteFunc(slices.Clone(r.Status.Coverage.BlindSpots), func(s v1alpha1.BlindSpot) bool {
			return s.Reason != v1alpha1.BlindCheckpointUnusable
		})
		if (text == "" && len(spots) == 0) || (text != "" && len(spots) == 1 && strings.Contains(spots[0].Message, text)) {
			return nil
		}
		return fmt.Errorf("want the blind spot %q, got %+v", text, spots)
	}
}

func (c *cluster) forbidCheckpoint() {
	c.t.Helper()
	c.kubectl("delete", "role", "bootreport-state", "--namespace", rig.OperatorNamespace)
}

// failOnlyInCheckpoint leaves no manager running, and three failed calls that only the checkpoint knows of.
func (c *cluster) failOnlyInCheckpoint() *rig.Webhook {
	c.t.Helper()
	hook := c.deadWebhook()
	manager := c.manager()
	c.fail(hook, 3)
	c.wait(failed(hook, 3))
	c.must(manager.Stop(c.t.Context()))
	c.APIServer.Pod.Log.Rotate()
	return hook
}

func (c *cluster) waitForCheckpoint() *corev1.ConfigMap {
	c.t.Helper()
	var found *corev1.ConfigMap
	c.must(rig.Eventually(c.t.Context(), func(ctx context.Context) (err error) {
		found, err = c.Checkpoint(ctx)
		return err
	}))
	return found
}

func refusalAfterOutage(t *testing.T, c *cluster) {
	hook := c.failOnlyInCheckpoint()
	c.forbidCheckpoint()
	c.APIServer.Kill()
	manager := c.manager()
	// It tries once a second, so this outage is longer than its patience with refusals.
	c.waitLogged(manager, "Could not load the checkpoint", 22)
	c.must(c.APIServer.Restart(t.Context()))
	c.waitLogged(manager, "is forbidden", 2)
	c.must(c.Authorize(t.Context()))
	c.settle(failed(hook, 3), blindSpot(""))
}

func allPermissionsLate(t *testing.T, c *cluster) {
	hook := c.failOnlyInCheckpoint()
	c.forbidCheckpoint()
	c.kubectl("delete", "clusterrole", "bootreport")
	c.waitLogged(c.manager(), "Could not load the checkpoint", 23)
	c.must(c.Authorize(t.Context()))
	c.settle(failed(hook, 3), blindSpot(""))
}

func forbiddenCheckpoint(t *testing.T, c *cluster) {
	c.failOnlyInCheckpoint()
	good := c.waitForCheckpoint()
	c.forbidCheckpoint()
	c.manager()
	c.wait(blindSpot("cannot be read"))
	c.must(c.Authorize(t.Context()))
	c.wait(blindSpot("It is kept as ConfigMap"))

	var all corev1.ConfigMapList
	c.must(c.Client.List(t.Context(), &all, client.InNamespace(rig.OperatorNamespace)))
	if !slices.ContainsFunc(all.Items, func(cm corev1.ConfigMap) bool {
		return cm.Name != good.Name && reflect.DeepEqual(cm.BinaryData, good.BinaryData)
	}) {
		t.Error("there is no copy of the checkpoint")
	}
}

func latePermissionOnFirstInstall(t *testing.T, c *cluster) {
	c.forbidCheckpoint()
	manager := c.manager()
	c.wait(ready, blindSpot("cannot be read"))
	c.must(c.Authorize(t.Context()))
	c.wait(blindSpot(""))

	c.waitForCheckpoint()
	manager.Kill()
	c.manager()
	c.settle(blindSpot(""))
}

func deletedCheckpoint(t *testing.T, c *cluster) {
	hook := c.deadWebhook()
	manager := c.manager()
	c.fail(hook, 3)
	c.wait(failed(hook, 3))
	c.silence(checkpointWithin+2*time.Second, time.Minute)

	c.must(c.Client.Delete(t.Context(), c.waitForCheckpoint()))
	c.waitForCheckpoint()
	manager.Kill()
	c.APIServer.Pod.Log.Rotate()
	c.manager()
	c.settle(failed(hook, 3), blindSpot(""))
}

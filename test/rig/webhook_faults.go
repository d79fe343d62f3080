package rig

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// DeadWebhooks registers n validating webhooks whose Services do not exist, every second one failing open. It returns
// once the first apiserver knows of them all, and none has been called.
func (c *Cluster) DeadWebhooks(ctx context.Context, n int) ([]*Webhook, error) {
	hooks := make([]*Webhook, n)
	for i := range hooks {
		name := fmt.Sprintf("dead-%d.example.com", c.deadWebhooks.Add(1)-1)
		hook, err := c.NewWebhook(ctx, WebhookOptions{Name: name, FailOpen: i%2 == 1})
		if err != nil {
			return nil, err
		}
		if err := hook.SetRegistered(ctx, true); err != nil {
			return nil, err
		}
		hooks[i] = hook
	}
	return hooks, c.awaitWebhookChanges(ctx, v1alpha1.KindValidating)
}

// awaitWebhookChanges returns once the first apiserver has taken up all changes to one kind of admission webhook. It
// learns of a kind's configurations in order, so once it calls a later one, it knows the rest.
func (c *Cluster) awaitWebhookChanges(ctx context.Context, kind v1alpha1.WebhookKind) error {
	last, err := c.NewWebhook(ctx, WebhookOptions{Name: "last.example.com", URL: true, Mutating: kind == v1alpha1.KindMutating})
	if err != nil {
		return err
	}
	return errors.Join(last.Up(ctx), last.Down(ctx))
}

// BlockOperator registers a dead fail-closed webhook that guards reports and the checkpoint, and returns once it is
// in force. SetRegistered lifts it.
func (c *Cluster) BlockOperator(ctx context.Context) (*Webhook, error) {
	hook, err := c.NewWebhook(ctx, WebhookOptions{
		Name:       "blocker.example.com",
		URL:        true,
		Rules:      append(Guard(v1alpha1.GroupVersion.Group, "*/*"), Guard("", "configmaps")...),
		Namespaces: []string{OperatorNamespace},
	})
	if err != nil {
		return nil, err
	}
	if err := hook.SetRegistered(ctx, true); err != nil {
		return nil, err
	}
	return hook, Eventually(ctx, func(ctx context.Context) error {
		err := c.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: OperatorNamespace, Name: "call"}}, client.DryRunAll)
		if err == nil || !strings.Contains(err.Error(), hook.Name) {
			return errors.Join(errors.New("the operator's writes are not blocked"), err)
		}
		return nil
	})
}

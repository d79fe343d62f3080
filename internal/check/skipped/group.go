package skipped

import (
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/internal/check/inventory"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/kube/admissionmatch"
	"github.com/bootreport/bootreport/internal/phrase"
)

// Group is the pods of one owner, or one other object. It has none that are gone.
type Group struct {
	Owner string `json:"owner,omitempty"`
	// Resource is as kubectl takes it, such as deployments.apps.
	Resource  string   `json:"resource"`
	Namespace string   `json:"namespace"`
	Names     []string `json:"names"`
	// Unnamed counts the objects whose names are not known.
	Unnamed  int      `json:"unnamed,omitempty"`
	Webhooks []string `json:"webhooks"`
	// Command, if there is one, sends the objects through the webhooks again.
	Advice  string `json:"advice"`
	Command string `json:"command,omitempty"`

	objects []*Object
	// requests has the times of the unnamed objects. One request may have skipped several webhooks.
	requests map[time.Time]bool
}

// owner is the workload that made an object. It is empty if there is none.
type owner struct {
	schema.GroupKind
	namespace, name string
}

func (o owner) String() string {
	if o.name == "" {
		return ""
	}
	return strings.Replace(o.Kind+"/"+o.namespace+"/"+o.name, "//", "/", 1)
}

var replicaSet = schema.GroupKind{Group: appsv1.GroupName, Kind: "ReplicaSet"}

func (s *search) ownerOf(object *metav1.ObjectMeta) owner {
	found := controllerOf(object)
	if found.GroupKind != replicaSet {
		return found
	}
	if set := s.Inventory.Find(replicaSet, found.namespace, found.name); set != nil {
		if above := controllerOf(&set.ObjectMeta); above.name != "" {
			return above
		}
	} else if name, hasOne := workload.DeploymentOf(found.name, object.Labels); hasOne {
		found.Kind, found.name = resource.KindDeployment, name
	}
	return found
}

func controllerOf(object *metav1.ObjectMeta) owner {
	reference := metav1.GetControllerOfNoCopy(object)
	if reference == nil {
		return owner{}
	}
	found := owner{schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).GroupKind(), object.Namespace, reference.Name}
	if found.Kind == "Node" {
		found.namespace = ""
	}
	return found
}

func (s *search) group() []Group {
	type groupKey struct {
		identity
		owner owner
	}
	groups, positions := []Group{}, map[groupKey]int{}
	for i := range s.result.Objects {
		o := &s.result.Objects[i]
		if o.Gone {
			continue
		}
		resource := schema.GroupResource{Group: o.Group, Resource: o.Resource}
		key := groupKey{identity{resource, o.Namespace, o.Name}, o.owner}
		if resource.String() == "pods" && o.Owner != "" {
			key.name = ""
		}
		at, known := positions[key]
		if !known {
			at, positions[key] = len(groups), len(groups)
			groups = append(groups, Group{Owner: o.Owner, Resource: resource.String(), Namespace: o.Namespace, Names: []string{}, requests: map[time.Time]bool{}})
		}
		groups[at].add(o)
	}
	for i := range groups {
		groups[i].Advice, groups[i].Command = s.remedy(&groups[i])
	}
	return groups
}

// add relies on the objects coming in order of name.
func (g *Group) add(o *Object) {
	g.objects = append(g.objects, o)
	if !slices.Contains(g.Webhooks, o.Webhook) {
		g.Webhooks = append(g.Webhooks, o.Webhook)
	}
	switch {
	case o.Name == "":
		g.requests[o.At] = true
		g.Unnamed = len(g.requests)
	case len(g.Names) == 0 || g.Names[len(g.Names)-1] != o.Name:
		g.Names = append(g.Names, o.Name)
	}
}

func (s *search) remedy(g *Group) (advice, command string) {
	// A name stands behind its kind, and a namespace behind an equals sign, so that neither can pass for a flag.
	kubectl := func(words ...string) string {
		if g.Namespace != "" {
			words = append(words, "--namespace="+g.Namespace)
		}
		return phrase.Command(slices.Concat(s.Kubectl, words)...)
	}
	var objects []string
	for _, name := range g.Names {
		objects = append(objects, g.Resource+"/"+name)
	}
	isPod, owner := g.Resource == "pods", g.objects[0].owner
	switch {
	case s.ContextReused:
		return "This cluster's context was later used for another cluster, so no command is given.", ""
	case isPod && !slices.ContainsFunc(g.objects, func(o *Object) bool { return !o.Updated }):
		return "Only an update skipped the webhook. Check what it changed.", ""
	case isPod && owner.GroupKind.String() == "Deployment.apps":
		return "Once the webhook works, replace the pods:", kubectl("rollout", "restart", "deployment/"+owner.name)
	case isPod && owner.Group == appsv1.GroupName && (owner.Kind == "StatefulSet" || owner.Kind == "DaemonSet"):
		return "Once the webhook works, replace the pods. If its updateStrategy is OnDelete, delete them instead.",
			kubectl("rollout", "restart", strings.ToLower(owner.Kind)+"/"+owner.name)
	case len(g.Names) == 0:
		return "The audit log does not have the generated name. Also pass the output of kubectl get " + g.Resource + " -A -o json.", ""
	case isPod && g.objects[0].ownerUnknown:
		return "The audit log does not show its owner. Also pass the output of kubectl get pods -A -o json.", ""
	case isPod && owner.Kind == "Node":
		return "This only mirrors a static pod, which no webhook can change.", ""
	case isPod && owner.Kind == "Job":
		return "Check what the Job did, and run it again if need be.", ""
	case isPod && owner.name != "":
		return "Once the webhook works, delete the pods, so that their owner makes new ones:", kubectl(append([]string{"delete"}, objects...)...)
	case isPod:
		file := "pod-" + g.Names[0] + ".yaml"
		return "It has no owner. Once the webhook works, delete it and create it again. The file keeps it, in case the webhook refuses it.",
			kubectl("get", objects[0], "-o", "yaml") + " > " + phrase.Command(file) + " && " + kubectl("replace", "--force", "-f", file)
	case s.guardUpdates(g):
		return "Once the webhook works, store it again:", kubectl("get", objects[0], "-o", "yaml") + " | " + kubectl("replace", "-f", "-")
	}
	return "The webhook is not known to see updates. Check the object by hand, or delete it and create it again.", ""
}

func (s *search) guardUpdates(g *Group) bool {
	o := g.objects[0]
	resource := schema.GroupVersionResource{Group: o.Group, Version: o.version, Resource: o.Resource}
	return !slices.ContainsFunc(g.Webhooks, func(name string) bool {
		return !slices.ContainsFunc(s.webhooks, func(w *inventory.Webhook) bool {
			return w.Name == name && guards(w, admissionmatch.Update, resource, o.Namespace != "")
		})
	})
}

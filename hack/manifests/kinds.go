package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/resource"
)

const knownKindsHead = `# Optional. The releases, their sources, and what those can wait for. Each of the last is read only once an unready
# object leads to it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bootreport-known-kinds
  labels:
    app.kubernetes.io/name: bootreport
    ` + v1alpha1.AggregateLabel + `: "true"
rules:
`

// knownKindsRole returns the ClusterRole that can read the kinds of the table.
func knownKindsRole() string {
	plurals := map[string][]string{}
	for _, kind := range resource.Kinds {
		if kind.Role != resource.Report { // The operator's own role has those.
			plurals[kind.Group] = append(plurals[kind.Group], kind.Plural)
		}
	}
	var role strings.Builder
	role.WriteString(knownKindsHead)
	for _, group := range slices.Sorted(maps.Keys(plurals)) {
		fmt.Fprintf(&role, "  - apiGroups: [%q]\n    resources: [%s]\n    verbs: [list, watch]\n", group, strings.Join(plurals[group], ", "))
	}
	return role.String()
}

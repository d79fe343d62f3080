package logs

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

func TestTwoClustersAreAnError(t *testing.T) {
	line := strconv.Quote(strings.TrimSpace(failure("0304 05:06:07")))
	const aks = "/subscriptions/1/resourcegroups/g/providers/microsoft.containerservice/managedclusters/%s"
	const entry = `{"protoPayload": {"serviceName": "k8s.io", "methodName": "io.k8s.core.v1.pods.create"}, ` +
		`"resource": {"labels": {"cluster_name": "%s"}}, "timestamp": "2025-03-04T05:06:07Z"}` + "\n"
	for name, row := range map[string]string{
		"AKS":             `[{"Message": ` + line + `, "_ResourceId": "` + aks + `"}]` + "\n",
		"AKS as CSV":      "TimeGenerated,Message,_ResourceId\n2025-03-04T05:06:07Z,\"" + strings.ReplaceAll(strings.TrimSpace(failure("0304 05:06:07")), `"`, `""`) + "\"," + aks + "\n",
		"GKE":             `{"resource": {"labels": {"cluster_name": "%s"}}, "textPayload": ` + line + "}\n",
		"GKE's audit log": entry,
		"GKE in YAML":     "---\ninsertId: a\nresource:\n  labels: {cluster_name: %s}\ntextPayload: " + line + "\n",
		"EKS":             `{"logGroup": "/aws/eks/%s/cluster", "logEvents": [{"message": ` + line + "}]}\n",
		"Loki":            `{"result": [{"stream": {"cluster": "%s"}, "values": [["1741064767000000000", ` + line + "]]}]}\n",
	} {
		of := func(cluster string) string { return strings.Replace(row, "%s", cluster, 1) }
		inFolder(t, map[string]string{"both": of("prod") + of("test"), "prod": of("prod"), "again": of("PROD"), "test": of("test")})
		for _, paths := range [][]string{{"both"}, {"prod", "test"}} {
			if r := read(Options{}, paths...); !strings.Contains(fmt.Sprint(r.err), "two clusters, prod and test") {
				t.Errorf("%s, %v: got %v", name, paths, r.err)
			}
		}
		if r := read(Options{}, "prod", "again"); r.err != nil {
			t.Errorf("%s, one cluster: got %v", name, r.err)
		}
	}
}

func TestAClusterThatAProgramNamesIsNotItsOwn(t *testing.T) {
	const records = `{"level":"info","cluster":"%s","ts":1,"msg":"reconciled","caller":"a.go:1"}` + "\n" + `{"cluster_name":"%[1]s","message":"joined"}` + "\n"
	inFolder(t, map[string]string{"logs/a.log": failure("0304 05:06:07"), "logs/b.log": fmt.Sprintf(records, "a") + fmt.Sprintf(records, "b")})
	if r := read(Options{}, "logs"); r.err != nil || len(r.failures()) != 1 {
		t.Errorf("got %v and %v", r.err, r.failures())
	}
}

func TestAnEventThatCloudWatchHasCutIsDamage(t *testing.T) {
	const cut = `{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"RequestResponse","auditID":"a","requestObject":{"data":"xx`
	inFolder(t, map[string]string{"eks.json": fmt.Sprintf(`{"events": [{"message": %q}, {"message": %q}]}`, failure("0304 05:06:07"), cut)})
	r := read(Options{}, "eks.json")
	expect(t, "warnings", []string{"eks.json:1: an audit event is damaged, cut short or has a value of the wrong type, and is left out"}, r.warnings)
}

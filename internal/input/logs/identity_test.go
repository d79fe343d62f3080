package logs

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/bootreport/bootreport/internal/input"
)

func TestOriginsAndCopies(t *testing.T) {
	one, two, three := failure("0304 05:06:01"), failure("0304 05:06:02"), failure("0304 05:06:03")
	const etcd = "2025-03-04 05:06:07.000001 I | etcdserver: published\n"
	id := strings.Repeat("0a", 32)
	for name, c := range map[string]struct {
		files    map[string]string
		origins  []string
		failures int
	}{
		"kind export logs": {
			map[string]string{
				"a/containers/kube-apiserver-a_kube-system_kube-apiserver-" + id + ".log":         one + two,
				"a/pods/kube-system_kube-apiserver-a_0a1b2c3d/kube-apiserver/0.log":               two,
				"a/pods/kube-system_kube-apiserver-a_0a1b2c3d/kube-apiserver/0.log.20250304-0506": one,
				"a/pods/kube-system_etcd-a_0a1b2c3d/etcd/0.log":                                   etcd,
				"a/pods/shop_etcd-0_0a1b2c3d/etcd/0.log":                                          etcd,
				"a/pods/calico_api-1_0a1b2c3d/calico-apiserver/0.log":                             three,
				"a/kubelet.log": scheduler,
			},
			[]string{"etcd-a (etcd)", "kube-apiserver-a"}, 2,
		},
		"must-gather": {
			map[string]string{
				"namespaces/openshift-kube-apiserver/pods/kube-apiserver-a/kube-apiserver/kube-apiserver/logs/current.log":  two,
				"namespaces/openshift-kube-apiserver/pods/kube-apiserver-a/kube-apiserver/kube-apiserver/logs/previous.log": one,
				"namespaces/openshift-apiserver/pods/apiserver-1/openshift-apiserver/openshift-apiserver/logs/current.log":  three,
			},
			[]string{"kube-apiserver-a"}, 2,
		},
		"other bundles": {
			map[string]string{
				"config/pod/openshift-kube-apiserver/logs/kube-apiserver-a/kube-apiserver_current.log": one,
				"config/pod/shop/logs/api-0/server_previous.log":                                       three,
				"cluster-resources/pods/logs/shop/api-0/server.log":                                    three,
				"pod-logs/openstack/etcd-0/etcd.txt":                                                   etcd,
				"podlogs/shop/api-0/logs/server.txt":                                                   three,
				"artifacts/pods/shop_api-0_server.log":                                                 three,
			},
			[]string{"kube-apiserver-a"}, 1,
		},
		"names that point to another server": {
			map[string]string{
				"metrics-server-bug/prod-apiserver.log": one, "openshift-apiserver.log": three, "shop/api-5d8b7c6f9-k2m4p/logs.txt": three,
			},
			[]string{"prod-apiserver"}, 1,
		},
		"a rotated and a previous log": {map[string]string{"api.log": three, "api.log.1.gz": gzipped(t, two), "api-previous.txt": one}, []string{"api"}, 3},
		"one name on two nodes":        {map[string]string{"cp1/api.log": one, "cp2/api.log": two}, []string{"api", "cp2-api"}, 2},
		"saved twice":                  {map[string]string{"early.log": one + two, "late.log": two + three}, []string{"early"}, 3},
		"saved twice, the later first": {map[string]string{"a.log": two + three, "b.log": one + two}, []string{"a"}, 3},
		"saved twice into one file":    {map[string]string{"a.log": one + two + one + two + three}, []string{"a"}, 3},
		"two calls in one microsecond": {map[string]string{"a.log": one + one, "b.log": one + one}, []string{"a"}, 2},
		"two pods in one microsecond": {
			map[string]string{"a.log": "[pod/a/kube-apiserver] " + one, "b.log": "[pod/b/kube-apiserver] " + one}, []string{"a", "b"}, 2,
		},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, c.files)
			for _, r := range []result{read(Options{}, "."), readText(gzipped(t, tarred(t, c.files))), readText(zipped(t, c.files))} {
				expect(t, "origins", c.origins, r.mustBeClean(t).origins)
				expect(t, "failures", c.failures, len(r.failures()))
			}
		})
	}
}

func TestTooManyWriters(t *testing.T) {
	for container, count := range map[string]int{"kube-apiserver": MaxOrigins, "other": maxStreams - 1} {
		var log strings.Builder
		log.WriteString("[pod/first/kube-apiserver] " + failure("0304 05:06:07"))
		for i := range count + 1 {
			if i == count-1 {
				readText(log.String()).mustBeClean(t)
			}
			fmt.Fprintf(&log, "[pod/p%d/%s] %s", i, container, failure("0304 05:06:07"))
		}
		if r := readText(log.String()); !errors.Is(r.err, input.ErrLimit) {
			t.Errorf("%s: got %v", container, r.err)
		}
	}
}

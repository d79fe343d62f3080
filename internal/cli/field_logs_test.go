package cli

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

func dialMembers(members ...string) func(int) string {
	return func(seconds int) (log string) {
		for _, member := range members {
			log += strings.ReplaceAll(dial(seconds), "127.0.0.1", member)
		}
		return log
	}
}

func etcdFlag(members ...string) string {
	return logLine(0, "I flags", `FLAG: --etcd-servers="[https://`+strings.Join(members, ":2379,https://")+`:2379]"`)
}

// fromPID is a journal of one process.
func fromPID(seconds, pid int, program, lines string) string {
	return strings.ReplaceAll(journal(seconds, program, lines), "[7]: ", fmt.Sprintf("[%d]: ", pid))
}

func raft(seconds int, event string) string {
	return etcdLine(seconds, "etcdserver/zap_raft", "raft.node: 8e9e "+event)
}

func apiServiceDown(seconds int) string {
	return logLine(seconds, "E available_controller", "v1beta1.metrics.k8s.io failed with: failing or missing response from "+
		"https://10.0.0.9:443/apis: dial tcp 10.0.0.9:443: connect: connection refused")
}

func failedStart(seconds int) string {
	return logLine(seconds, "E run", `"command failed" err="open /pki/sa.pub: no such file or directory"`)
}

const (
	working  = "True NothingExpected"
	etcdDown = "False EtcdOutage"
	exited   = "kube-apiserver.service: Main process exited, code=exited, status=1/FAILURE"
)

func init() {
	three, up := etcdFlag("a", "b", "c"), booted("v1.30.1")
	withLocalhost := etcdFlag("a", "b", "c", "localhost")
	maps.Copy(fieldCases, map[string]fieldCase{
		"one listed member is down": {log: three + up + every(4, 600, 660, dialMembers("a")), ready: working, says: "etcd member a:2379 was"},
		"two of them":               {log: three + up + every(4, 600, 660, dialMembers("a", "b")), ready: etcdDown},
		"localhost is one of them":  {log: withLocalhost + up + every(4, 600, 660, dialMembers("a", "localhost")), ready: working, says: "member a:2379 was"},
		"localhost and two of them": {log: withLocalhost + up + every(4, 600, 660, dialMembers("a", "b", "localhost")), ready: etcdDown},
		"localhost is the third":    {log: etcdFlag("a", "b", "127.0.0.1") + up + every(4, 600, 660, dialMembers("a", "127.0.0.1")), ready: etcdDown},
		"localhost is the only one": {log: etcdFlag("a", "localhost") + up + every(4, 600, 660, dialMembers("localhost")), ready: etcdDown},
		"a member is down through a slow start": {
			log:   three + logLine(0, "I server", "Version: v1.30.1") + every(2, 1, 15, dialMembers("a")) + logLine(16, "I secure_serving", "Serving securely on [::]:6443"),
			ready: working,
		},
		"a write shows that a member is spare": {
			log:   up + every(4, 600, 620, dialMembers("a")) + service(621, "shop/cart") + every(4, 624, 640, dialMembers("a")) + dialMembers("a")(900),
			ready: working, omits: "etcd was unavailable",
		},
		"a write after the others came back": {
			log:   up + every(4, 600, 620, dialMembers("a", "b", "c")) + dialMembers("a")(624) + service(625, "shop/cart") + dialMembers("a")(628),
			ready: etcdDown,
		},
		"a write between two crashes of the only member": {
			log: etcdFlag("127.0.0.1") + up + every(4, 600, 620, dial) + service(624, "shop/cart") + every(4, 628, 640, dial), ready: etcdDown,
		},
		"the same without the list, and then an outage": {
			log: up + every(4, 600, 620, dial) + service(624, "shop/cart") + every(4, 628, 640, dial) + every(4, 900, 990, dial), ready: etcdDown,
		},
		"a write between two losses of the quorum": {
			log:   three + up + every(4, 600, 620, dialMembers("a", "b")) + service(624, "shop/cart") + every(4, 628, 700, dialMembers("a", "b")),
			ready: etcdDown,
		},
		"a leader is lost": {
			log:      sections(up+relayed("etcdserver: leader changed")(118)+routine(400), raft(100, "lost leader 8e9e at term 2")+raft(115, "elected leader 8e9e at term 3")),
			episodes: "Outage LeaderChanged, NoLeader", omits: "disk",
		},
		"a leader changes": {
			log: up + every(3, 100, 106, relayed("etcdserver: leader changed")) + routine(400), episodes: "Stall LeaderChanged", omits: "disk",
		},
		"a stop during the start": {
			log: fromPID(0, 9, "k3s", logLine(0, "I options", "external host was not specified")) + journal(1, "systemd", "Stopping Lightweight Kubernetes...") +
				fromPID(2, 9, "k3s", started(2, "v1.30.1")) + fromPID(8, 10, "k3s", started(8, "v1.30.1")),
			servers: "v1.30.1 stopped, v1.30.1", omits: "liveness",
		},
		"each PID is a start": {
			log: every(1, 0, 2, func(s int) string {
				return fromPID(s, 100+s, "kube-apiserver", failedStart(s)) + journal(s, "systemd", exited)
			}),
			servers: "FileUnreadable, FileUnreadable, FileUnreadable", says: "could not open a file (/pki/sa.pub), 3 times",
		},
		"starts that refuse a flag, after one that served": {
			log: fromPID(3, 9, "kube-apiserver", up) + journal(60, "systemd", "Stopping Kubernetes API Server...") + every(1, 62, 63, func(s int) string {
				return fromPID(s, s, "kube-apiserver", "Error: unknown flag: --oops") + journal(s, "systemd", exited)
			}),
			servers: "v1.30.1 stopped, InvalidFlag, InvalidFlag", ready: "False APIServerCrashed",
		},
		"an old systemd tells of an exit": {
			log:     fromPID(3, 9, "kube-apiserver", up) + journal(60, "systemd", strings.Replace(exited, "Main", "main", 1)),
			servers: "v1.30.1 Exited", ready: "False APIServerCrashed",
		},
		"failed starts are no pause of the installer": {
			log: failedStart(-600) + booted("v1.30.1") + service(9, "shop/cart"), servers: "FileUnreadable, v1.30.1", omits: "Nothing new",
		},
		"a container that logs only its error": {
			log:     "[pod/kube-apiserver-a/kube-apiserver] 2025-05-06T10:00:00.000000001Z Error: unknown flag: --oops\n",
			servers: "InvalidFlag", ready: "False APIServerCrashed", says: "refused its flags (--oops)",
		},
		"kubectl logs --timestamps of only an error": {
			log:     "==> kube-apiserver.log <==\n2025-05-06T10:00:00.000000001Z Error: unknown flag: --oops\n",
			servers: "InvalidFlag", ready: "False APIServerCrashed",
		},
		"a container whose error is not known": {
			log:     "[pod/kube-apiserver-a/kube-apiserver] 2025-05-06T10:00:00.000000001Z Error: the moon is full\n",
			servers: "FatalError", ready: "False APIServerCrashed", omits: "moon",
		},
		"a hook waits for an API": {
			log: started(0, "v1.33.1") + logLine(3, "W reflector", "factory.go:160: failed to list *v1beta1.ServiceCIDR: the server could not find the requested resource") +
				logLine(62, "F hooks", `PostStartHook "start-service-ip-repair-controllers" failed: unable to perform initial IP and Port allocation check`),
			says: "--runtime-config", omits: "etcd was slow",
		},
	})
}

func TestRepeatedGapsAreOneFinding(t *testing.T) {
	for title, failure := range map[string]func(int) string{
		"APIService v1beta1.metrics.k8s.io failed 4 times in 4 periods": apiServiceDown,
		"4 requests failed on webhook a.example.com in 4 periods":       func(s int) string { return failedCall(s, "a.example.com", "hook.shop") },
	} {
		a := analyzeLogs(t, 2025, booted("v1.30.1")+every(600, 600, 2400, failure)+routine(4000))
		a.expect("findings", "1", fmt.Sprint(strings.Count(a.text, "\n! ")))
		if !strings.Contains(a.text, title) || len(a.Status.WebhookGaps) != 4 {
			t.Errorf("want %q, and four gaps in the status:\n%s", title, a.text)
		}
	}
}

func TestAnAPIServiceHasAnOwner(t *testing.T) {
	a := analyzeLogs(t, 2025, booted("v1.26.1")+service(20, "kube-system/metrics-server")+apiServiceDown(30))
	a.expect("component", "metrics-server", a.Status.WebhookGaps[0].Component)
}

func TestEachAPIServerHasItsOwnLocalhost(t *testing.T) {
	of := func(pod, log string) string { return "==> " + pod + ".log <==\n" + log }
	lost := every(4, 900, 940, dial)
	a := analyzeLogs(t, 2025, of("a", booted("v1.30.1")+every(4, 600, 640, dial)+lost)+
		of("b", started(5, "v1.30.1")+service(620, "shop/cart")+every(4, 901, 941, dial)))
	a.expect("Ready", etcdDown, a.condition(v1alpha1.ConditionReady))
}

func savedPod(created time.Time, command string) string {
	return fmt.Sprintf(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"kube-apiserver-a","namespace":"kube-system","uid":"1","creationTimestamp":%q},`+
		`"spec":{"containers":[{"name":"kube-apiserver","command":["sh","-c",%q]}]},"status":{"phase":"Running"}}`+"\n", created.Format(time.RFC3339), command)
}

func TestASavedPodListsEtcdsMembers(t *testing.T) {
	pod := savedPod(after(0), "exec kube-apiserver --etcd-servers=https://a:2379,https://b:2379,https://c:2379 --v=0")
	for member, want := range map[string]string{"a": "true", "other": "false"} {
		a := analyzeLogs(t, 2025, booted("v1.30.1")+every(4, 600, 660, dialMembers(member)), pod)
		a.expect("partial", want, fmt.Sprint(a.Status.Etcd.Episodes[0].Partial))
	}
}

func TestSavedObjectsTellYearAndZone(t *testing.T) {
	savedService := func(name string, created time.Time) string {
		return fmt.Sprintf(`{"apiVersion":"v1","kind":"Service","metadata":{"name":%q,"namespace":"shop","uid":"1","creationTimestamp":%q}}`+"\n",
			name, created.Format(time.RFC3339))
	}
	log, pod := booted("v1.30.1")+service(20, "shop/cart")+service(30, "shop/till"), savedPod(after(0).AddDate(-3, 0, 9), "")
	for want, objects := range map[string]string{
		"2022-05-06T10:00:00Z": pod + savedService("cart", after(500).AddDate(-3, 0, 0)),
		"2022-05-06T17:00:00Z": pod + savedService("cart", after(19).AddDate(-3, 0, 0).Add(7*time.Hour)) + savedService("till", after(30).AddDate(-3, 0, 2)),
		"2021-05-06T04:15:00Z": pod + savedService("till", after(30).AddDate(-4, 0, 0).Add(-345*time.Minute)),
	} {
		for _, inputs := range [][]string{{log, objects}, {objects, log}} {
			a := analyzeLogs(t, 0, inputs...)
			a.expect("start", want, a.Status.APIServers[0].StartedAt.UTC().Format(time.RFC3339))
		}
	}
}

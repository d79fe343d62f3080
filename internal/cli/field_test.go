package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// These logs are written by hand, in the shapes that users' logs have. Those of 1.37 and 1.38 follow upstream's source.

// analysis is what analyze says of some logs.
type analysis struct {
	*testing.T
	v1alpha1.ClusterBootstrapReport
	text string
}

func analyzeLogs(t *testing.T, year int, logs ...string) *analysis {
	t.Helper()
	args := []string{"analyze", "--year", strconv.Itoa(year)}
	for _, log := range logs {
		path := filepath.Join(t.TempDir(), "cp1.log")
		check(t, os.WriteFile(path, []byte(log), 0o644))
		args = append(args, path)
	}
	run := func(format string) []byte {
		var warnings strings.Builder
		cmd := exec.Command("kubectl-bootreport", append(args, "-o", format)...)
		cmd.Env, cmd.Stderr = append(os.Environ(), "COLUMNS=400"), &warnings
		out, err := cmd.Output()
		if err != nil || warnings.Len() > 0 {
			t.Fatalf("%v: %s", err, &warnings)
		}
		return out
	}
	a := &analysis{T: t, text: string(run("text"))}
	check(t, json.Unmarshal(run("json"), &a.ClusterBootstrapReport))
	return a
}

func (a *analysis) expect(what, want, got string) {
	a.Helper()
	if want != got {
		a.Errorf("%s: got %q, want %q\n%s", what, got, want, a.text)
	}
}

func (a *analysis) condition(name string) string {
	c := meta.FindStatusCondition(a.Status.Conditions, name)
	return fmt.Sprint(c.Status, " ", c.Reason)
}

// describe lists the words that are not empty.
func describe[T any](items []T, word func(T) string) string {
	var words []string
	for _, item := range items {
		if w := word(item); w != "" {
			words = append(words, w)
		}
	}
	return strings.Join(words, ", ")
}

func after(seconds int) time.Time {
	return time.Date(2025, 5, 6, 10, 0, seconds, 0, time.UTC)
}

// logLine writes a line as klog does. Its place is the severity's letter and the file's name.
func logLine(seconds int, place, message string) string {
	return fmt.Sprintf("%s%s       1 %s.go:1] %s\n", place[:1], after(seconds).Format("0102 15:04:05.000000"), place[2:], message)
}

func etcdLine(seconds int, caller, message string, more ...string) string {
	return fmt.Sprintf(`{"level":"warn","ts":%q,"caller":"%s.go:1","msg":%q%s}`+"\n", after(seconds).Format(time.RFC3339), caller, message, strings.Join(more, ""))
}

func every(step, from, to int, line func(seconds int) string) (log string) {
	for s := from; s <= to; s += step {
		log += line(s)
	}
	return log
}

func started(seconds int, version string) string {
	return logLine(seconds, "I server", "Version: "+version) + logLine(seconds+2, "I secure_serving", "Serving securely on [::]:6443")
}

func booted(version string) string {
	return started(0, version) + logLine(3, "I storage_scheduling", "created PriorityClass system-node-critical with value 2000001000")
}

func service(seconds int, name string) string {
	return logLine(seconds, "I alloc", `"allocated clusterIPs" service="`+name+`" clusterIPs={"IPv4":"10.96.0.9"}`)
}

func group(seconds int, name string) string {
	return logLine(seconds, "I handler", "Adding GroupVersion "+name+" v1 to ResourceManager")
}

func routine(seconds int) string {
	return logLine(seconds, "I controller", "quota admission added evaluator for: endpoints")
}

func dial(seconds int) string {
	return logLine(seconds, "W logging", `[core] [Channel #7 SubChannel #8]grpc: addrConn.createTransport failed to connect to {Addr: "127.0.0.1:2379", }. `+
		`Err: connection error: desc = "transport: Error while dialing: dial tcp 127.0.0.1:2379: connect: connection refused"`)
}

func relayed(text string) func(int) string {
	return func(seconds int) string {
		return logLine(seconds, "E status", fmt.Sprintf("apiserver received an error that is not an metav1.Status: rpctypes.EtcdError{code:0xe, desc:%q}: %s", text, text))
	}
}

func callError(webhook, service string) string {
	return fmt.Sprintf(`failed calling webhook %q: failed to call webhook: Post "https://%s.svc:443/?timeout=10s": dial tcp 10.96.0.9:443: connect: connection refused`, webhook, service)
}

func failedCall(seconds int, webhook, service string) string {
	return logLine(seconds, "W dispatcher", "Failed calling webhook, failing closed "+webhook+": "+callError(webhook, service))
}

func compacted(seconds int) string { return etcdLine(seconds, "mvcc/index", "compact tree index") }

func alarm(seconds int, event, kind string) string {
	return etcdLine(seconds, "etcdserver/apply", "alarm "+event, `,"alarm":"`+kind+`"`)
}

func journal(seconds int, program, lines string) (log string) {
	for line := range strings.Lines(lines) {
		log += after(seconds).Format(time.Stamp) + " node " + program + "[7]: " + strings.TrimSuffix(line, "\n") + "\n"
	}
	return log
}

func sections(apiServer, etcd string) string {
	return "==> etcd [0a] <==\n" + etcd + "==> kube-apiserver [0b] <==\n" + apiServer
}

const conversionError = `conversion webhook for shop.example.com/v1, Kind=Order failed: Post "https://hook.shop.svc:443/convert?timeout=30s": ` +
	`dial tcp 10.96.0.9:443: connect: connection refused`

// fieldCase has the right values for a log. One that is empty is not checked.
type fieldCase struct {
	log                                        string
	ready, episodes, gaps, servers, components string
	blindSpot                                  v1alpha1.BlindSpotReason
	says, omits                                string
}

const none = "none"

var fieldCases = map[string]fieldCase{
	"etcd is stopped with the apiserver": {
		log:      sections(booted("v1.30.1")+every(2, 601, 609, dial), compacted(300)+etcdLine(600, "osutil/interrupt_unix", "received signal; shutting down")),
		episodes: none,
	},
	"the tail of a shutdown": {
		log: logLine(600, "I controller", "Shutting down quota evaluator") + every(2, 601, 609, dial), episodes: none, servers: "stopped",
	},
	"dials are a replaced container's last lines": {log: booted("v1.30.1") + every(2, 601, 609, dial) + started(640, "v1.30.1"), episodes: none},
	"dials that the process outlives":             {log: booted("v1.30.1") + every(2, 601, 609, dial) + routine(900), episodes: "Outage Unreachable"},
	"dials to the end, with no sign of a stop": {
		log: booted("v1.30.1") + every(2, 601, 609, dial), episodes: "Outage Unreachable", ready: "False EtcdOutage",
	},
	"metrics-server starts": {
		log: booted("v1.30.1") + service(20, "kube-system/metrics-server") + logLine(21, "E controller",
			`loading OpenAPI spec for "v1beta1.metrics.k8s.io" failed with: failed to retrieve openAPI spec, http error: ResponseCode: 503, Body: service unavailable`) + routine(400),
		gaps: "APIService Quiet Unavailable", omits: "1 webhook gap",
	},
	"an APIService is down at the end": {
		log: booted("v1.30.1") + every(30, 60, 180, func(s int) string {
			return logLine(s, "E available_controller", "v1.usage.example.net failed with: failing or missing response from https://10.0.0.9:443/apis: context deadline exceeded")
		}),
		gaps: "APIService Open Timeout", omits: "NoOpenGaps",
	},
	"a fatal line": {
		log:   booted("v1.30.1") + logLine(30, "F hooks", `PostStartHook "secret-name" failed: timed out`),
		ready: "False APIServerCrashed", servers: "v1.30.1 PostStartHookFailed", omits: "secret-name",
	},
	"a panic": {log: booted("v1.30.1") + "panic: runtime error\n\ngoroutine 1 [running]:\n", ready: "False APIServerCrashed", servers: "v1.30.1 Panic"},
	"starts that fail before the version line": {
		log: every(20, 0, 20, func(s int) string {
			return logLine(s, "I options", "external host was not specified, using 10.0.0.2") + logLine(s, "E run", `"command failed" err="unknown flag"`)
		}),
		ready: "False APIServerCrashed", servers: "InvalidFlag, InvalidFlag",
	},
	"a crash that is over": {
		log:   booted("v1.30.1") + logLine(30, "E run", `"command failed" err="bind: address already in use"`) + started(60, "v1.30.1") + routine(400),
		ready: "True NothingExpected", servers: "v1.30.1 PortInUse, v1.30.1", omits: "OOM",
	},
	"systemd restarts it": {
		log:     journal(3, "k3s", booted("v1.30.1+k3s1")) + journal(100, "systemd", "Stopping k3s.service - Lightweight Kubernetes...") + journal(110, "k3s", started(110, "v1.30.1+k3s1")),
		servers: "v1.30.1+k3s1 stopped, v1.30.1+k3s1", omits: "OOM",
	},
	"systemd saw an OOM kill": {
		log:     journal(3, "k3s", booted("v1.30.1+k3s1")) + journal(100, "systemd", "k3s.service: Failed with result 'oom-kill'."),
		servers: "v1.30.1+k3s1 OOMKilled",
	},
	"k3s writes local time": {
		log:  `time="2025-05-06T10:00:00-04:00" level=info msg="Starting k3s v1.31.1+k3s1 (0a)"` + "\n" + booted("v1.31.1+k3s1") + service(20, "shop/cart"),
		says: "2025-05-06 14:00:00",
	},
	"kine is slow, in both wordings": {
		log: booted("v1.31.1+k3s1") +
			`time="2025-05-06T10:01:02Z" level=info msg="Slow SQL (started: 2025-05-06 10:01:00.1 +0000 UTC m=+60.1) (total time: 2.2s): SELECT 1"` + "\n" +
			`time="2025-05-06T10:01:04Z" level=warning msg="Slow SQL: SELECT 1" duration=3.1s started="2025-05-06T10:01:01.2Z"` + "\n" + routine(70),
		episodes: "Stall", says: "SQLite", omits: "defrag",
	},
	"an app is deployed the next day": {
		log: booted("v1.30.1") + service(20, "shop/cart") + service(40, "mesh/injector") + service(86_400, "blog/web"), says: "and 1 later", omits: "Nothing new",
	},
	"a healthy etcd is silent": {log: sections(booted("v1.32.1")+routine(20), compacted(-200)+compacted(100)), ready: "True NothingExpected"},
	"etcd's log begins late": {
		log: sections(booted("v1.32.1")+service(20, "shop/cart")+routine(4000), compacted(3700)+compacted(4000)), blindSpot: v1alpha1.BlindEtcdLatencyInvisible,
	},
	"etcd's log alone": {log: compacted(0) + compacted(300), ready: "Unknown NotInEvidence"},
	"etcd has no leader": {
		log: every(2, 0, 8, func(s int) string {
			return etcdLine(s, "etcdserver/zap_raft", "8e9e no leader at term 4; dropping index reading msg")
		}),
		episodes: "Outage NoLeader",
	},
	"etcd's disk is full": {log: compacted(0) + etcdLine(9, "wal/wal", "failed to save", `,"error":"write: no space left on device"`), episodes: "Outage OutOfSpace"},
	"etcd panics":         {log: compacted(0) + "panic: freepages: failed to get all reachable pages\n", episodes: "Outage Crashed"},
	"etcd 3.7 times out":  {log: etcdLine(9, "read/read", "timed out waiting for read index response (local node might have slow network)"), episodes: "Stall TimedOut"},
	"a run of timeouts":   {log: booted("v1.30.1") + every(9, 100, 145, relayed("etcdserver: request timed out")), episodes: "Stall TimedOut"},
	"the database is full": {
		log: booted("v1.30.1") + every(2, 100, 104, relayed("etcdserver: mvcc: database space exceeded")), episodes: "Outage OutOfSpace", says: "alarm disarm",
	},
	"k3s's own etcd has no leader": {
		log: journal(3, "k3s", booted("v1.30.1+k3s1")) + journal(300, "k3s", every(3, 300, 309, func(s int) string {
			return etcdLine(s, "etcdserver/zap_raft", "8e9e no leader at term 4; dropping index reading msg")
		})+routine(310)),
		ready: "False EtcdOutage",
	},
	"the only etcd panics": {
		log: sections(booted("v1.32.1")+routine(62), compacted(0)+compacted(60)+"panic: freepages\n"), ready: "False EtcdOutage", omits: "kept working",
	},
	"and is not seen again": {log: sections(booted("v1.32.1")+routine(200), compacted(0)+compacted(60)+"panic: freepages\n"), ready: "Unknown LatencyInvisible"},
	"an alarm stays":        {log: sections(booted("v1.32.1")+routine(900), alarm(60, "raised", "NOSPACE")+compacted(900)), ready: "False EtcdOutage", episodes: "Outage OutOfSpace"},
	"an alarm is disarmed": {
		log:   sections(booted("v1.32.1")+routine(900), alarm(60, "raised", "CORRUPT")+alarm(90, "disarmed", "CORRUPT")+compacted(900)),
		ready: "True NothingExpected", episodes: "Outage Corrupt",
	},
	"etcd cannot join its cluster": {
		log: every(7, 0, 21, func(s int) string {
			return etcdLine(s, "etcdserver/server", "failed to publish local member to cluster through raft", `,"error":"etcdserver: request timed out"`)
		}),
		episodes: "Stall TimedOut",
	},
	"etcd's logs leave out the middle": {
		log: "==> etcd-a.log <==\n" + compacted(0) + compacted(300) + "==> etcd-b.log <==\n" + compacted(9000) + compacted(9300) +
			"==> cp1.log <==\n" + booted("v1.32.1") + routine(9300),
		blindSpot: v1alpha1.BlindEtcdLatencyInvisible,
	},
	"another unit ends": {
		log: journal(3, "k3s", booted("v1.30.1+k3s1")) + journal(100, "systemd", "Stopping k3s-backup.service - Back up k3s...") +
			journal(101, "systemd", "k3s-backup.service: Main process exited, code=exited, status=1/FAILURE"),
		servers: "v1.30.1+k3s1",
	},
	"a clean exit": {
		log:     journal(3, "k3s", booted("v1.30.1+k3s1")) + journal(100, "systemd", "k3s.service: Main process exited, code=exited, status=0/SUCCESS"),
		servers: "v1.30.1+k3s1 stopped",
	},
	"cobra's last words":    {log: booted("v1.22.1") + "Error: failed to create listener: address already in use\n", servers: "v1.22.1 PortInUse"},
	"a CI job's last words": {log: booted("v1.30.1") + "Error: Process completed with exit code 1.\n", servers: "v1.30.1"},
	"a shutdown that fails": {
		log:   booted("v1.30.1") + logLine(600, "I controller", "Shutting down kubernetes service endpoint reconciler") + logLine(601, "E run", `"command failed" err="storage is gone"`),
		ready: "False APIServerCrashed",
	},
	"any container's log shows that time went on": {
		log:  "==> storage-provisioner [0c] <==\n" + routine(1200) + sections(booted("v1.30.1")+failedCall(30, "a.example.com", "hook.shop"), ""),
		gaps: "Admission Quiet ConnectionRefused",
	},
	"etcd's log shows that time went on": {
		log: sections(booted("v1.32.1")+failedCall(30, "a.example.com", "hook.shop"), every(300, 0, 1200, compacted)), gaps: "Admission Quiet ConnectionRefused",
	},
	"k3s's own groups": {log: booted("v1.30.1+k3s1") + group(9, "helm.cattle.io") + group(9, "k3s.cattle.io"), components: "k3s"},
	"RKE2's add-ons": {
		log:        booted("v1.31.1+rke2r1") + group(9, "k3s.cattle.io") + group(20, "snapshot.storage.k8s.io") + service(21, "kube-system/rke2-snapshot-validation-webhook"),
		components: "rke2, external-snapshotter",
	},
	"MicroK8s's dashboard": {
		log: booted("v1.30.1") + service(20, "kube-system/kubernetes-dashboard") + service(21, "kube-system/dashboard-metrics-scraper"), components: "kubernetes-dashboard",
	},
	"Argo CD": {
		log:        booted("v1.30.1") + group(20, "argoproj.io") + logLine(25, "I controller", "quota admission added evaluator for: applications.argoproj.io"),
		components: "argo-cd",
	},
	"a gap whose install is not in the log": {
		log: failedCall(30, "webhook.cert-manager.io", "cert-manager-webhook.cert-manager"), gaps: "Admission Open ConnectionRefused cert-manager",
	},
	"only the errors of skipped calls": {
		log: every(1, 30, 31, func(s int) string { return logLine(s, "E dispatcher", callError("a.example.com", "hook.shop")) }), says: "2 requests skipped",
	},
	"traces that are not read": {log: booted("v1.18.6") + routine(400), ready: "Unknown LatencyInvisible"},
	"1.38 restarts": {
		log: every(900, 0, 900, func(s int) string {
			return logLine(s, "I server", `"Build information" version="v1.38.0"`) + dial(s+1) + logLine(s+3, "I secure_serving", "Serving securely on [::]:6443") + routine(s+4)
		}),
		servers: "v1.38.0, v1.38.0", episodes: none,
	},
	"1.38 in JSON": {
		log: `{"ts":1746525600000,"caller":"app/server.go:1","msg":"Build information","v":0,"version":"v1.38.1"}` + "\n" +
			`{"ts":1746525601000,"caller":"controlplane/instance.go:1","msg":"Using reconciler: lease","v":0}` + "\n",
		servers: "v1.38.1",
	},
	"a release that rewords its version line": {
		log: every(900, 0, 900, func(s int) string {
			return logLine(s, "I server", "Hello") + logLine(s, "I instance", "Using reconciler: lease") + dial(s+1) + logLine(s+3, "I secure_serving", "Serving securely on [::]:6443")
		}),
		episodes: none, says: "restarted",
	},
	"a release that no test knows": {log: booted("v1.39.0"), blindSpot: v1alpha1.BlindUnknownRelease},
	"1.37 wraps a failed conversion": {
		log: booted("v1.37.2") + logLine(30, "E cacher", "cacher (orders.shop.example.com): unexpected ListAndWatch error: failed to list shop.example.com/v2, Kind=Order: "+
			"failed to read one or more orders.shop.example.com from the storage: StorageError: corrupt object, Code: 7, Key: /registry/a, ResourceVersion: 0, "+
			"AdditionalErrorMsg: object not decodable revision=9: "+conversionError+" (and 2 more); reinitializing..."),
		gaps: "Conversion Open ConnectionRefused",
	},
	"and one in an update": {
		log: booted("v1.37.2") + logLine(30, "E status", "apiserver received an error that is not an metav1.Status: "+
			"&etcd3.corruptObjectError{err:(*errors.errorString)(0xc0), errType:2, revision:9}: object not decodable revision=9: "+conversionError),
		gaps: "Conversion Open ConnectionRefused",
	},
}

func TestLogsFromTheField(t *testing.T) {
	for name, c := range fieldCases {
		t.Run(name, func(t *testing.T) {
			a := analyzeLogs(t, after(0).Year(), c.log)
			expect := func(what, want, got string) {
				if want != "" {
					a.expect(what, strings.TrimSuffix(want, none), got)
				}
			}
			expect("Ready", c.ready, a.condition(v1alpha1.ConditionReady))
			expect("episodes", c.episodes, describe(a.Status.Etcd.Episodes, describeEpisode))
			expect("gaps", c.gaps, describe(a.Status.WebhookGaps, describeGap))
			expect("apiservers", c.servers, describe(a.Status.APIServers, describeServer))
			expect("components", c.components, describe(a.Status.Components, func(c v1alpha1.Component) string { return c.Name }))
			spots := describe(a.Status.Coverage.BlindSpots, func(s v1alpha1.BlindSpot) string { return string(s.Reason) })
			if !strings.Contains(spots, string(c.blindSpot)) {
				t.Errorf("the blind spots %s lack %s", spots, c.blindSpot)
			}
			if !strings.Contains(a.text, c.says) || (c.omits != "" && strings.Contains(a.text, c.omits)) {
				t.Errorf("the text must say %q and not %q:\n%s", c.says, c.omits, a.text)
			}
		})
	}
}

func words(all ...string) string { return strings.Join(strings.Fields(strings.Join(all, " ")), " ") }

func describeEpisode(e v1alpha1.EtcdEpisode) string {
	return words(string(e.Kind), describe(e.Causes, func(cause v1alpha1.EtcdCause) string { return string(cause) }))
}

func describeGap(gap v1alpha1.WebhookGap) string {
	return words(string(gap.Type), string(gap.State), string(gap.Causes[0].Reason), strings.TrimPrefix(gap.Component, "metrics-server"))
}

func describeServer(s v1alpha1.APIServer) string {
	if s.StoppedAt != nil {
		return words(s.Version, "stopped")
	}
	return words(s.Version, string(s.CrashReason))
}

func TestWhatIsNotKubeAPIServersLog(t *testing.T) {
	for name, c := range map[string]struct{ input, want string }{
		"an aggregated apiserver": {
			logLine(0, "I serving", "Generated self-signed cert (/tmp/apiserver.crt, /tmp/apiserver.key)") + group(1, "projectcalico.org"), "another program",
		},
		"one without its first lines": {group(0, "projectcalico.org") + logLine(1, "I secure_serving", "Serving securely on [::]:5443"), "another program"},
		"an old kubelet":              {logLine(0, "I server", "Version: v1.19.4") + logLine(1, "I kubelet", "Watching apiserver"), "a kubelet's log"},
		"a pasted error":              {`Error from server (InternalError): Internal error occurred: ` + callError("a.example.com", "hook.shop"), "the error that a client such as kubectl got"},
		"a failed log fetch":          {`Error from server (NotFound): pods "kube-apiserver" not found`, "an error from kubectl"},
	} {
		cmd := exec.Command("kubectl-bootreport", "analyze", "-")
		cmd.Stdin = strings.NewReader(c.input)
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(words(string(out)), c.want) {
			t.Errorf("%s: got %v and %s", name, err, out)
		}
	}
}

package signal

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

func describeCrash(c evidence.Crash) string {
	return strings.Join(strings.Fields(fmt.Sprint(c.Reason, " ", c.Hook, " ", c.Cause, " ", c.Subject)), " ")
}

// lastWordsCases are in the words of kube-apiserver 1.34, but for the last few.
var lastWordsCases = [][2]string{
	{"unknown flag: --insecure-port", "InvalidFlag --insecure-port"},
	{"unrecognized feature gate: TTLAfterFinished", "InvalidFlag TTLAfterFinished"},
	{"cannot set feature gate SidecarContainers to false, feature is locked to true", "InvalidFlag SidecarContainers"},
	{`invalid argument "true --hunter2 x" for "--profiling" flag: strconv.ParseBool: invalid syntax`, "InvalidFlag --profiling"},
	{`invalid argument "hunter2" for "--audit-log-maxage" flag: strconv.ParseInt: parsing "hunter2": invalid syntax`, "InvalidFlag --audit-log-maxage"},
	{`enable-admission-plugins plugin "PodSecurityPolicy" is unknown`, "InvalidFlag PodSecurityPolicy"},
	{`authorization-mode "Foo" is not a valid mode`, "InvalidFlag authorization-mode"},
	{"service-cluster-ip-range[0] is not a valid cidr", "InvalidFlag service-cluster-ip-range"},
	{`"kube-apiserver" does not take any arguments, got ["hunter2"]`, "InvalidFlag"},
	{"open /pki/sa.pub: no such file or directory", "FileUnreadable /pki/sa.pub"},
	{"failed to parse service-account-issuer-key-file: open /pki/sa.key: permission denied", "FileUnreadable /pki/sa.key"},
	{"error reading private key file /pki/sa.key: data does not contain a valid RSA or ECDSA private key", "InvalidCertificate /pki/sa.key"},
	{"Error creating leases: error creating storage factory: tls: private key does not match public key", "InvalidCertificate"},
	{`error reading encryption provider configuration file "/k/e.yaml": open /k/e.yaml: no such file or directory`, "EncryptionConfig /k/e.yaml"},
	{`resources[0].providers[0].aescbc.keys[0].secret: Invalid value: "REDACTED": secret is not of the expected length`, "EncryptionConfig"},
	{"loading audit policy file: failed decoding: yaml: line 1: did not find expected node content: from file /k/p.yaml", "AuditConfig /k/p.yaml"},
	{"ensureLogFile: mkdir /audit: read-only file system", "AuditConfig"},
	{"failed to apply admission: failed to read plugin config: yaml: line 1: did not find expected node content", "AdmissionConfig"},
	{`invalid authentication configuration: jwt[0].issuer.url: Invalid value: "http://u:hunter2@x": URL scheme must be https`, "AuthConfig"},
	{"failed to create listener: listen tcp 10.9.9.9:6443: bind: cannot assign requested address", "AddressUnusable"},
	{`service IP family "10.96.0.0/16" must match public address family "fd00::1"`, "AddressUnusable"},
	{"[--etcd-servers must be specified, service-account-issuer is a required flag]", "InvalidFlag --etcd-servers"},
	{"error creating fsnotify watcher: too many open files", "TooManyOpenFiles"},
	{"open /aHVudGVy/Mg: no such file or directory", "FileUnreadable"},
	{"something new", "FatalError"},
}

func TestLastWords(t *testing.T) {
	for _, c := range lastWordsCases {
		if got := describeCrash(crashIn([]byte(c[0]))); got != c[1] {
			t.Errorf("%s: got %q, want %q", c[0], got, c[1])
		}
	}
}

func FuzzLastWords(f *testing.F) {
	for _, c := range lastWordsCases {
		f.Add(c[0])
	}
	f.Add(`PostStartHook "rbac/bootstrap-roles" failed: failed calling webhook "a.b": failed to list *v1.Pod: ` + notServed)
	name := regexp.MustCompile(`^[\w./-]*$`)
	f.Fuzz(func(t *testing.T, words string) {
		crash := crashIn([]byte(words))
		if crash.Reason == "" || !name.MatchString(crash.Subject+crash.Hook) || len(crash.Subject) > v1alpha1.MaxNameLength {
			t.Errorf("got %+v", crash)
		}
	})
}

func commandFailed(s float64, err string) string {
	return klog(s, "run.go", fmt.Sprintf(`"command failed" err=%q`, err))
}

// These lines are read as the operator reads them.
func TestHowProcessesEnd(t *testing.T) {
	const (
		hook    = "PostStartHookFailed rbac/bootstrap-roles"
		missing = "open /pki/sa.pub: no such file or directory"
	)
	hookFails := func(lines ...string) []string {
		return append(append([]string{version(0, "v1.34.3"), dial(1), serving(2)}, lines...),
			klog(40, "hooks.go", `PostStartHook "rbac/bootstrap-roles" failed: unable to initialize roles: timed out waiting for the condition`))
	}
	unserved := func(kind string) string {
		return klog(3, "reflector.go", `"Failed to watch" err="failed to list *`+kind+`: `+notServed+`"`)
	}
	pid := func(id, line string) string { return strings.Replace(line, "  1 ", id+" ", 1) }
	for name, c := range map[string]struct {
		lines []string
		want  string
	}{
		"a hook, with no cause":   {hookFails(), hook},
		"an API is not served":    {hookFails(unserved("v1beta1.ServiceCIDR"), dial(9)), hook + " APINotServed v1beta1.ServiceCIDR"},
		"the garbage collector's": {hookFails(unserved("v1.PartialObjectMetadata")), hook},
		"etcd goes away":          {hookFails(dial(9)), hook + " Etcd"},
		"a webhook":               {hookFails(unhandled("storage_rbac.go", `unable to reconcile: failed calling webhook "a.b": EOF`)), hook + " Webhook a.b"},
		"a key is lost": {
			hookFails(klog(3, "cacher.go", `cacher (secrets): unexpected ListAndWatch error: failed to list *core.Secret: unable to transform key "/a": x`)),
			hook + " Undecryptable",
		},
		"etcd's certificate, in 1.24's words": {
			[]string{
				version(0, "v1.24.3"), dialTo(1, `Addr: "etcd:2379", `, "authentication handshake failed: x509: certificate has expired"),
				commandFailed(20, "context deadline exceeded"),
			},
			"EtcdUnreachable Certificate etcd:2379",
		},
		"an error of several lines": {
			[]string{version(0, "v1.34.3"), klog(1, "run.go", `"command failed" err=<`), "\tloading audit policy file: yaml: unmarshal errors:", " >"},
			"FatalError, AuditConfig",
		},
		"each start logs one line": {
			[]string{commandFailed(0, "something new"), commandFailed(10, missing)}, "start, FatalError, start, FileUnreadable /pki/sa.pub",
		},
		"quick starts": {
			[]string{pid("700", commandFailed(0, "x")), pid("701", commandFailed(0.2, "x"))}, "start, FatalError, start, FatalError",
		},
		"an edit breaks the flags": {
			[]string{serving(0), shutdown(0), "Error: unknown flag: --oops"}, "start, InvalidFlag --oops",
		},
		"another program's error":     {[]string{serving(0), "Error: " + missing}, ""},
		"and after the tail of a log": {[]string{dial(0), "Error: " + missing}, ""},
		"another component's error":   {[]string{serving(0), "F" + klog(9, "kubelet.go", missing)[1:]}, "FatalError"},
	} {
		var got []string
		for _, fact := range parseRestoring(t, evidence.Origin{}, noon, strings.Join(c.lines, "\n"), always) {
			switch f := fact.(type) {
			case evidence.Launched:
				got = append(got, "start")
			case evidence.Crashed:
				got = append(got, describeCrash(f.Crash))
			}
		}
		if diff := cmp.Diff(c.want, strings.Join(got, ", ")); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

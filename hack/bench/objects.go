package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"sigs.k8s.io/yaml"
)

// The cluster that the commands read. Each webhook has a namespace, a Service and a Deployment, and guards the
// pods of all namespaces but its own. The first skipping of them were down while all the pods were created.
const (
	webhooks = 300
	skipping = 3
	pods     = 10_000
)

const (
	serverItems = `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"app%[1]d"}}
{"apiVersion":"v1","kind":"Service","metadata":{"namespace":"app%[1]d","name":"web"},"spec":{"selector":{"app":"web"}}}
{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"namespace":"app%[1]d","name":"web"},"spec":{"template":{"metadata":{"labels":{"app":"web"}},"spec":` + podSpec + `}}}
{"apiVersion":"admissionregistration.k8s.io/v1","kind":"MutatingWebhookConfiguration","metadata":{"name":"app%[1]d"},"webhooks":[{"name":"app%[1]d.example.com",` +
		`"failurePolicy":%[2]q,"clientConfig":{"service":{"namespace":"app%[1]d","name":"web"}},"matchConditions":[%[3]s],` +
		`"namespaceSelector":{"matchExpressions":[{"key":"kubernetes.io/metadata.name","operator":"NotIn","values":["app%[1]d"]}]},` +
		`"rules":[{"apiGroups":[""],"apiVersions":["v1"],"operations":["CREATE"],"resources":["pods"]}]}]}`
	podItem = `{"apiVersion":"v1","kind":"Pod","metadata":{"namespace":"app%d","name":"web-5d-%d","creationTimestamp":"2025-03-04T10:00:30Z","uid":"0c6e1f0a-52b7-4c1d-9a3e-7d5b8f2a6c41",` +
		`"labels":{"app":"web","pod-template-hash":"5d"},"ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"web-5d","controller":true}]},"spec":` + podSpec +
		`,"status":{"phase":"Running","podIP":"192.0.2.1","conditions":[` + podCondition + "," + podCondition + "," + podCondition + "," + podCondition + "," + podCondition + `]}}`
	podSpec = `{"containers":[` + container + "," + container + `],"dnsPolicy":"ClusterFirst","restartPolicy":"Always","serviceAccountName":"default",` +
		`"tolerations":[{"effect":"NoExecute","key":"node.kubernetes.io/not-ready","operator":"Exists","tolerationSeconds":300}],` +
		`"volumes":[{"name":"token","projected":{"defaultMode":420,"sources":[{"serviceAccountToken":{"expirationSeconds":3607,"path":"token"}}]}}]}`
	container = `{"name":"main","image":"example.org/web:1.2.3","imagePullPolicy":"IfNotPresent","args":["--port=8080","--log-level=info"],` +
		`"env":[{"name":"POD_NAME","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.name"}}}],"ports":[{"containerPort":8080,"protocol":"TCP"}],` +
		`"resources":{"limits":{"memory":"256Mi"},"requests":{"cpu":"100m","memory":"64Mi"}},"terminationMessagePath":"/dev/termination-log",` +
		`"volumeMounts":[{"mountPath":"/var/run/secrets/kubernetes.io/serviceaccount","name":"token","readOnly":true}]}`
	podCondition = `{"lastProbeTime":null,"lastTransitionTime":"2025-03-04T10:00:35Z","status":"True","type":"Ready"}`
)

// eachItem yields the cluster's objects as JSON. Every third webhook has a match condition.
func eachItem(yield func(string) bool) {
	for i := range webhooks {
		policy, condition := "Fail", ""
		if i < skipping {
			policy = "Ignore"
		}
		if i%3 == 0 {
			condition = `{"name":"c","expression":"request.namespace != 'other'"}`
		}
		for item := range strings.Lines(fmt.Sprintf(serverItems, i, policy, condition)) {
			if !yield(item) {
				return
			}
		}
	}
	for i := range pods {
		if !yield(fmt.Sprintf(podItem, skipping+i%(webhooks-skipping), i)) {
			return
		}
	}
}

// writeList writes the objects as kubectl get does, one at a time. A child's peak memory starts from its parent's.
func writeList(path, format string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	before, between, after := "apiVersion: v1\nitems:\n", "", "kind: List\n"
	if format == "JSON" {
		before, between, after = `{"apiVersion": "v1", "items": [`+"\n", ",\n", `], "kind": "List"}`
	}
	for item := range eachItem {
		text, encodeErr := yaml.JSONToYAML([]byte("[" + item + "]"))
		if format == "JSON" {
			text, encodeErr = json.MarshalIndent(json.RawMessage(item), "        ", "    ")
		}
		err = errors.Join(err, encodeErr)
		_, _ = io.WriteString(out, before+string(text)) // Flush reports any error.
		before = between
	}
	_, _ = io.WriteString(out, after)
	return errors.Join(err, out.Flush(), file.Close())
}

func writeSkips(path string) error {
	var log strings.Builder
	for second := range 60 {
		for i := range skipping {
			fmt.Fprintf(&log, "W%s       1 dispatcher.go:210] Failed calling webhook, failing open app%d.example.com: failed calling webhook \"app%[2]d.example.com\": "+
				"failed to call webhook: Post \"https://web.app%[2]d.svc:443/\": no endpoints available for service \"web\"\n",
				time.Date(2025, 3, 4, 10, 0, second, 0, time.UTC).Format("0102 15:04:05.000000"), i)
		}
	}
	return os.WriteFile(path, []byte(log.String()), 0o644)
}

func (b bencher) onObjects() error {
	heading(fmt.Sprintf("%d webhooks and %d pods", webhooks, pods), "size", "time", "CPU", "memory")
	objects := b.path + "-objects"
	for _, format := range []string{"JSON", "YAML"} {
		if err := errors.Join(writeList(objects, format), writeSkips(b.path)); err != nil {
			return err
		}
		info, err := os.Stat(objects)
		if err != nil {
			return err
		}
		commands := [][]string{
			{b.binary, "analyze", "-o", "json", objects},
			{b.binary, "skipped", "-o", "json", "--year=2025", b.path, objects},
			{b.binary, "coldstart", "-o", "json", objects},
		}
		if format == "JSON" {
			commands = append(commands, []string{"jq", ".items | length", objects})
		}
		for _, command := range commands {
			name := command[1]
			if command[0] != b.binary {
				name = command[0]
			}
			var runs []run
			for range b.rounds {
				r, err := measure(command)
				if err != nil {
					return err
				}
				if !isRight(name, r.output) {
					return fmt.Errorf("%s gave a wrong answer on %s", name, format)
				}
				runs = append(runs, run{wall: r.wall, cpu: r.cpu, memory: r.memory})
			}
			middle := median(runs)
			fmt.Printf("| %s, %s | %d MiB | %.1f s | %.1f s | %d MiB |\n", name, format, info.Size()>>20, middle.wall.Seconds(), middle.cpu.Seconds(), middle.memory>>20)
		}
	}
	return nil
}

func isRight(command string, output []byte) bool {
	var answer struct {
		Status    struct{ Summary struct{ Workloads int } }
		Objects   []struct{}
		Deadlocks []struct{ Webhooks []string }
	}
	_ = json.Unmarshal(output, &answer) // What cannot be read is no right answer.
	switch command {
	case "analyze":
		return answer.Status.Summary.Workloads == webhooks-skipping
	case "skipped":
		return len(answer.Objects) == skipping*pods
	case "coldstart":
		return len(answer.Deadlocks) == 1 && len(answer.Deadlocks[0].Webhooks) == webhooks-skipping
	}
	return strings.TrimSpace(string(output)) == fmt.Sprint(pods+webhooks*strings.Count(serverItems+"\n", "\n"))
}

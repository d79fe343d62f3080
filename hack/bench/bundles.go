package main

import (
	"archive/tar"
	"bufio"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// A bundle holds a cluster of many applications. Each has a namespace with a Service, a Deployment, its pod, an Event and a log.
// One pod in a hundred cannot pull its image, and one that is ready is made as soon as the last one is.
const (
	bundleService = `{"apiVersion":"v1","kind":"Service","metadata":{"namespace":%[1]q,"name":"web","creationTimestamp":%[2]q},` +
		`"spec":{"selector":{"app":"web"}}}`
	bundleOwner = `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"namespace":%[1]q,"name":"web","creationTimestamp":%[2]q,"generation":1},` +
		`"spec":{"replicas":1,"selector":{"matchLabels":{"app":"web"}},"template":{"metadata":{"labels":{"app":"web"}},"spec":` + podSpec + `}},` +
		`"status":{"observedGeneration":1,"replicas":1,"updatedReplicas":1,"readyReplicas":%[5]d,"availableReplicas":%[5]d,` +
		`"conditions":[{"type":"Available","status":%[4]q,"lastTransitionTime":%[3]q}]}}`
	bundlePod = `{"apiVersion":"v1","kind":"Pod","metadata":{"namespace":%[1]q,"name":"web-5d-a","uid":%[1]q,"creationTimestamp":%[2]q,` +
		`"labels":{"app":"web","pod-template-hash":"5d"},` +
		`"ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"web-5d","controller":true}]},` +
		`"spec":` + podSpec + `,"status":{"phase":"Running","conditions":[{"type":"PodScheduled","status":"True","lastTransitionTime":%[2]q},` +
		`{"type":"Ready","status":%[4]q,"lastTransitionTime":%[3]q}],"containerStatuses":[{"name":"main","image":"example.org/web:1.2.3","state":%[6]s}]}}`
	bundleEvent = `{"apiVersion":"v1","kind":"Event","metadata":{"namespace":%[1]q,"name":"web.1","creationTimestamp":%[2]q},` +
		`"type":"Normal","reason":"Pulling",` +
		`"involvedObject":{"kind":"Pod","namespace":%[1]q,"name":"web-5d-a","uid":%[1]q,"fieldPath":"spec.containers{main}"},` +
		`"message":"Pulling image \"example.org/web:1.2.3\"","firstTimestamp":%[2]q,"lastTimestamp":%[2]q}`

	bundleLogLine = "I0304 10:00:40.000000       1 main.go:42] \"Served a request\" path=\"/healthz\" status=200\n"
	filesOfAnApp  = 5
	failingOneIn  = 100
)

type app struct {
	namespace string
	// objects has the JSON of one object of each of bundleKinds.
	objects []string
}

var bundleKinds = []string{"Event", "Service", "Deployment", "Pod"}

func newApp(i int) app {
	at := func(second int) string { return time.Date(2025, 3, 4, 10, 0, second, 0, time.UTC).Format(time.RFC3339) }
	a := app{namespace: fmt.Sprint("app", i)}
	values := []any{a.namespace, at(i), at(i + 1), "True", 1, fmt.Sprintf(`{"running":{"startedAt":%q}}`, at(i+1))}
	if i%failingOneIn == 0 {
		values = append(values[:3], "False", 0, `{"waiting":{"reason":"ImagePullBackOff"}}`)
	}
	for _, format := range []string{bundleEvent, bundleService, bundleOwner, bundlePod} {
		a.objects = append(a.objects, fmt.Sprintf(format, values...))
	}
	return a
}

// writeDump writes as kubectl cluster-info dump -A does: for each namespace a list of each kind, and then its logs.
func writeDump(out io.Writer, apps int) error {
	fmt.Fprintln(out, `{"kind": "NodeList", "apiVersion": "v1", "items": []}`)
	for i := range apps {
		a := newApp(i)
		for k, kind := range bundleKinds {
			list, err := json.MarshalIndent(json.RawMessage(fmt.Sprintf(`{"kind":"%sList","apiVersion":"v1","items":[%s]}`, kind, a.objects[k])), "", "    ")
			if err != nil {
				return err
			}
			fmt.Fprintf(out, "%s\n", list)
		}
		fmt.Fprintf(out, "==== START logs for container main of pod %s/web-5d-a ====\n%s==== END logs for container main of pod %[1]s/web-5d-a ====\n",
			a.namespace, strings.Repeat(bundleLogLine, 20))
	}
	return nil
}

// writeArchive writes as a must-gather does, with a file for each object and each log.
func writeArchive(out io.Writer, apps int) error {
	packed := gzip.NewWriter(out)
	archive := tar.NewWriter(packed)
	var failed error
	add := func(name string, content []byte) {
		err := archive.WriteHeader(&tar.Header{Name: "namespaces/" + name, Mode: 0o644, Size: int64(len(content))})
		_, writeErr := archive.Write(content)
		failed = cmp.Or(failed, err, writeErr)
	}
	for i := range apps {
		a := newApp(i)
		for k, kind := range bundleKinds {
			text, err := yaml.JSONToYAML([]byte(a.objects[k]))
			failed = cmp.Or(failed, err)
			add(a.namespace+"/"+kind+".yaml", text)
		}
		add(a.namespace+"/web.log", []byte(strings.Repeat(bundleLogLine, 20)))
	}
	return errors.Join(failed, archive.Close(), packed.Close())
}

func (b bencher) onBundles() error {
	const apps = 10_000
	heading("input", "a tenth of it", "all of it", "ratio", "ratio of CPU", "memory")
	for _, bundle := range []struct {
		name  string
		write func(io.Writer, int) error
	}{
		{fmt.Sprintf("`cluster-info dump` of %d namespaces", apps), writeDump},
		{fmt.Sprintf("archive of %d files", apps*filesOfAnApp), writeArchive},
	} {
		tenth, tenthErr := b.onBundle(bundle.write, apps/10)
		all, allErr := b.onBundle(bundle.write, apps)
		if err := errors.Join(tenthErr, allErr); err != nil {
			return fmt.Errorf("%s: %w", bundle.name, err)
		}
		fmt.Printf("| %s | %.2f s | %.2f s | %.1f | %.1f | %d MiB |\n", bundle.name, tenth.wall.Seconds(), all.wall.Seconds(),
			all.wall.Seconds()/tenth.wall.Seconds(), all.cpu.Seconds()/tenth.cpu.Seconds(), all.memory>>20)
	}
	return nil
}

func (b bencher) onBundle(write func(io.Writer, int) error, apps int) (run, error) {
	file, err := os.Create(b.path)
	if err != nil {
		return run{}, err
	}
	out := bufio.NewWriter(file) // Flush reports any error.
	if err := errors.Join(write(out, apps), out.Flush(), file.Close()); err != nil {
		return run{}, err
	}
	middle, status, err := b.analyze()
	if err == nil && (int(status.Summary.Workloads) != apps || len(status.Stuck) == 0) {
		err = fmt.Errorf("analyze found %d workloads of %d, and %d roots", status.Summary.Workloads, apps, len(status.Stuck))
	}
	return middle, err
}

// analyze returns the median run on the file that was last written.
func (b bencher) analyze() (run, *v1alpha1.ClusterBootstrapReportStatus, error) {
	var runs []run
	for range b.rounds {
		r, err := measure([]string{b.binary, "analyze", "-o", "json", b.path})
		if err != nil {
			return run{}, nil, err
		}
		runs = append(runs, r)
	}
	middle := median(runs)
	var report v1alpha1.ClusterBootstrapReport
	err := json.Unmarshal(middle.output, &report)
	return middle, &report.Status, err
}

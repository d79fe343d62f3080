package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"
)

// Each Application has a Deployment, and a wave of its own in one parent. The Deployment of the last cannot pull its image.
const (
	application = `{"apiVersion":"argoproj.io/v1alpha1","kind":"Application","metadata":{"namespace":"argocd","name":%q,"creationTimestamp":"2025-03-04T10:00:00Z"},` +
		`"status":{"sync":{"status":"Synced"},"health":{"status":%q},"resources":[%s]}}` + "\n"
	child      = `{"group":"argoproj.io","version":"v1alpha1","kind":"Application","namespace":"argocd","name":"app%[1]d","status":"Synced","syncWave":%[1]d}`
	web        = `{"group":"apps","version":"v1","kind":"Deployment","namespace":"app%d","name":"web","status":"Synced"}`
	deployment = `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"namespace":"app%d","name":"web","creationTimestamp":"2025-03-04T10:00:00Z","generation":1},` +
		`"spec":{"replicas":1},"status":{"observedGeneration":1,"replicas":1,"updatedReplicas":1,"readyReplicas":%[2]d,"availableReplicas":%[2]d,` +
		`"conditions":[{"type":"Available","status":%[3]q,"lastTransitionTime":"2025-03-04T10:00:30Z"}]}}` + "\n"
	failingPod = `{"apiVersion":"v1","kind":"Pod","metadata":{"namespace":"app%d","name":"web-5d-a","creationTimestamp":"2025-03-04T10:10:00Z",` +
		`"labels":{"pod-template-hash":"5d"},"ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"web-5d","controller":true}]},"spec":` + podSpec +
		`,"status":{"phase":"Pending","containerStatuses":[{"name":"main","image":"example.org/web:1.2.3","state":{"waiting":{"reason":"ImagePullBackOff"}}}]}}` + "\n"
)

func writeApplications(path string, count int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file) // Flush reports any error.
	var children []string
	for i := range count {
		health, ready, available := "Healthy", 1, "True"
		if i == count-1 {
			health, ready, available = "Progressing", 0, "False"
			fmt.Fprintf(out, failingPod, i)
		}
		children = append(children, fmt.Sprintf(child, i))
		fmt.Fprintf(out, application, fmt.Sprint("app", i), health, fmt.Sprintf(web, i))
		fmt.Fprintf(out, deployment, i, ready, available)
	}
	fmt.Fprintf(out, application, "all", "Progressing", strings.Join(children, ","))
	return errors.Join(out.Flush(), file.Close())
}

func (b bencher) onApplications() error {
	heading("Applications, each in a wave of its own", "time", "CPU", "memory")
	for _, count := range []int{1000, 10_000} {
		if err := writeApplications(b.path, count); err != nil {
			return err
		}
		middle, status, err := b.analyze()
		if err != nil {
			return err
		}
		if stuck, want := status.Stuck, fmt.Sprintf("Deployment/app%d/web", count-1); len(stuck) != 1 || stuck[0].Root != want {
			return fmt.Errorf("analyze found %d roots, not %s alone", len(stuck), want)
		}
		fmt.Printf("| %d | %.2f s | %.2f s | %d MiB |\n", count, middle.wall.Seconds(), middle.cpu.Seconds(), middle.memory>>20)
	}
	return nil
}

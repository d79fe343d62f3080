package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/input"
	"github.com/bootreport/bootreport/internal/present/finding"
)

type analyze struct {
	output       reportOutput
	logs         logReader
	live         clusterReader
	specFile     string
	since, until moment
}

func newAnalyze(cluster cluster) *cobra.Command {
	a := analyze{live: clusterReader{cluster: cluster}}
	cmd := &cobra.Command{
		Use:   "analyze [FILE|DIR|-]...",
		Short: "Report on saved logs and objects, or on the current cluster",
		Long: `With no argument, report on the current cluster. Nothing needs to be installed in it, and nothing is
stored. Each webhook gets a TLS handshake through pods/portforward, and a dry-run request if no call
shows that it works. -n NAMESPACE lists only what that namespace has or waits for. It still needs
to read all namespaces, and webhooks and etcd are still judged for the whole cluster.

With files, make one report from kube-apiserver, audit and etcd logs, judged as of their last line.
Folders, archives, and exports in JSON, CSV or gcloud's YAML are recognised by their content.

To see what is stuck and where the time went, add saved objects, or read a recording from "record".
A must-gather has them, and kubectl cluster-info dump has the workloads. Or save them:
  kubectl get pods,deploy,sts,ds,jobs,events,svc,ing,pvc,sc,nodes,crd -A -o json > objects.json
Beside those, save the kinds that you install with, such as:
  kubectl get ks,hr,gitrepo,ocirepo,helmrepo,helmcharts -A -o json
  kubectl get applications.argoproj.io -A -o json
  kubectl get certificates,certificaterequests,issuers,clusterissuers -A -o json

To see what the installer did in a pause, add the CI job's log: GitHub's, or Ansible's with times.

To save a log:
  kubeadm  kubectl logs -n kube-system kube-apiserver-NODE
  k3s      journalctl -u k3s
  EKS      aws logs filter-log-events --log-group-name /aws/eks/CLUSTER/cluster \
             --log-stream-name-prefix kube-apiserver --output json
  GKE      gcloud logging read --format json 'resource.labels.cluster_name="CLUSTER" AND
             (protoPayload.serviceName="k8s.io" OR resource.labels.component_name="apiserver")'
  AKS      az monitor log-analytics query --workspace ID --timespan PT1H --output json \
             --analytics-query 'union AKSAuditAdmin, AKSControlPlane
             | where _ResourceId endswith "/managedclusters/CLUSTER"
             | where Type == "AKSAuditAdmin" or Category == "kube-apiserver"
             | project-away RequestObject, ResponseObject | order by TimeGenerated asc'
           Keep the span short: past 64 MB or 500,000 rows, az leaves out the rest, and checks exit 3.`,
		Example: `  # What a namespace of the current cluster is stuck on; exit 1 if on anything
  kubectl bootreport analyze -n shop --fail-on stuck

  # What happened, and what to change
  kubectl bootreport analyze kube-apiserver.log

  # A page to attach to a CI run
  kind export logs ./logs
  kubectl bootreport analyze ./logs -o html > bootstrap.html

  # Fail a build if any request skipped a webhook, or if the logs cannot tell
  kubectl bootreport analyze ./logs --fail-on fail-open

  # A report for the rollout to wait on, which would have prevented the failed webhook calls
  kubectl bootreport analyze ./logs --print-gate > gate.yaml

  # The last hour of the current cluster
  kubectl bootreport analyze --since 1h`,
		RunE: a.run,
	}
	a.output.addFlags(cmd)
	a.logs.addFlags(cmd)
	a.live.addFlags(cmd)
	cmd.Flags().StringVarP(&a.specFile, "filename", "f", "", "Judge by this ClusterBootstrapReport manifest, or bare spec; an unknown field is an error")
	cobra.CheckErr(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
	cmd.Flags().Var(&a.logs.jobZone, "job-log-zone", "Zone of a CI job's log whose times name none, such as Europe/Berlin or +02:00 (default: UTC)")
	cmd.Flags().Var(&a.since, "since", "Leave out history before this: an RFC 3339 time, or an age such as 1h")
	cmd.Flags().Var(&a.until, "until", "Leave out history after this, given like --since")
	return cmd
}

func (a *analyze) run(cmd *cobra.Command, paths []string) error {
	if a.specFile == input.Stdin && slices.Contains(paths, input.Stdin) {
		return errors.New("standard input can give the spec or a log, but not both")
	}
	q, err := a.question(cmd)
	if err != nil {
		return err
	}
	if len(paths) == 0 {
		judged, err := a.live.judge(cmd, q)
		if err != nil {
			return err
		}
		return a.output.write(cmd, judged)
	}
	if err := refuseClusterFlags(cmd); err != nil {
		return err
	}
	judged, isSaved, err := a.logs.judge(cmd, paths, q)
	switch {
	case err != nil:
		return err
	case isSaved && !finding.IsRecording(judged.report):
		return fmt.Errorf(`%s is a report, not a log: use "show" for those`, judged.source)
	case isSaved && slices.ContainsFunc([]string{"filename", "namespace", "since", "until"}, cmd.Flags().Changed):
		return errors.New("a recording has been judged already, so -f, -n, --since and --until do not apply to it")
	}
	return a.output.write(cmd, judged)
}

// question is what the flags ask for.
func (a *analyze) question(cmd *cobra.Command) (q question, err error) {
	q = defaultQuestion()
	if q.hasOwnSpec = cmd.Flags().Changed("filename"); q.hasOwnSpec {
		if q.report, err = readSpec(cmd, a.specFile); err != nil {
			return q, err
		}
	}
	// The kubeconfig's default namespace does not count: it would hide the rest of the cluster from someone who did not ask for that.
	if cmd.Flags().Changed("namespace") {
		q.namespace = a.live.cluster.flags.Namespace
	}
	spec := &q.report.Spec
	q.report.Name = cmp.Or(q.report.Name, v1alpha1.DefaultReportName)
	spec.Since, spec.Until = cmp.Or(a.since.time, spec.Since), cmp.Or(a.until.time, spec.Until)
	spec.Default()
	return q, spec.Validate()
}

// moment is a flag that takes a time or an age.
type moment struct{ time *metav1.Time }

func (m *moment) Type() string { return "time" }

func (m *moment) String() string {
	if m.time == nil {
		return ""
	}
	return m.time.Format(time.RFC3339)
}

func (m *moment) Set(value string) error {
	t, err := time.Parse(time.RFC3339, value)
	if err != nil {
		// A sign is refused because "+5m" would be taken for an offset on the timeline.
		age, err := time.ParseDuration(value)
		if err != nil || strings.ContainsAny(value, "+-") {
			return errors.New("must be a time such as 2026-01-31T08:00:00Z, or an age such as 90m")
		}
		t = time.Now().Add(-age).Truncate(time.Second)
	}
	m.time = new(metav1.NewTime(t))
	return nil
}

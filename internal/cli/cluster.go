package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/migrate"
	"github.com/bootreport/bootreport/internal/version"
)

const (
	readTimeout = 15 * time.Second
	// A watch is renewed this often, since a connection can die without a word.
	watchTimeout = time.Minute
	retryPause   = time.Second
	// A starting apiserver refuses everyone until it has loaded RBAC, and a hook Job may start before its binding
	// counts. A refusal that lasts longer than refusalGrace is final.
	refusalGrace = 20 * time.Second
)

var (
	errNoCRD     = errors.New(`the ClusterBootstrapReport resource is not installed; "analyze" works without it`)
	errNoCluster = errors.New("no cluster is configured: set KUBECONFIG, --kubeconfig or --context")
)

// cluster is the one that kubectl's flags select, or the one that this pod runs in.
type cluster struct {
	flags *genericclioptions.ConfigFlags
}

func (c cluster) config() (*rest.Config, error) {
	cfg, err := c.flags.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	// With no configuration at all, client-go falls back on localhost:8080, where no apiserver has listened for years.
	raw, err := c.flags.ToRawKubeConfigLoader().RawConfig()
	if err == nil && cfg.Host == clientcmd.ClusterDefaults.Server && raw.CurrentContext+*c.flags.Context+*c.flags.APIServer == "" {
		return nil, fmt.Errorf("%w, or name a file to read", errNoCluster)
	}
	cfg.UserAgent = "kubectl-bootreport/" + version.String()
	return cfg, nil
}

// kubectl returns the first words of a command for the same cluster.
func (c cluster) kubectl() []string {
	words := []string{"kubectl"}
	for _, flag := range [][2]string{{"kubeconfig", *c.flags.KubeConfig}, {"context", *c.flags.Context}, {"cluster", *c.flags.ClusterName}, {"server", *c.flags.APIServer}} {
		if name, value := flag[0], flag[1]; value != "" {
			words = append(words, "--"+name+"="+value)
		}
	}
	return words
}

// operatorState is what the operator's Deployment says.
type operatorState int

const (
	operatorUnseen operatorState = iota
	operatorRuns
	operatorDown
)

// operator is operatorUnseen if the caller may not list its Deployment, or if the operator runs without one.
func (c cluster) operator(ctx context.Context) operatorState {
	cfg, err := c.config()
	if err != nil {
		return operatorUnseen
	}
	cfg.Timeout = readTimeout
	client, err := appsclient.NewForConfig(cfg)
	if err != nil {
		return operatorUnseen
	}
	deployments, opts := client.Deployments(metav1.NamespaceAll), metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=bootreport"}
	list, err := deployments.List(ctx, opts)
	if apierrors.IsForbidden(err) {
		// The shipped roles allow only this name. The first list also finds a Deployment that an overlay has renamed.
		opts.FieldSelector = named("bootreport").String()
		list, err = deployments.List(ctx, opts)
	}
	switch {
	case err != nil || len(list.Items) == 0:
		return operatorUnseen
	case slices.ContainsFunc(list.Items, func(d appsv1.Deployment) bool { return d.Status.AvailableReplicas > 0 }):
		return operatorRuns
	}
	return operatorDown
}

// reports reads reports without discovery, so it needs no other permission and no cache folder.
type reports struct{ client *rest.RESTClient }

func (c cluster) reports() (reports, error) {
	cfg, err := c.config()
	if err != nil {
		return reports{}, err
	}
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return reports{}, err
	}
	cfg.GroupVersion, cfg.APIPath = &v1alpha1.GroupVersion, "/apis"
	cfg.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	client, err := rest.RESTClientFor(cfg)
	return reports{client}, err
}

func (r reports) request(opts metav1.ListOptions) *rest.Request {
	return r.client.Get().Resource(v1alpha1.Resource).SpecificallyVersionedParams(&opts, metav1.ParameterCodec, metav1.SchemeGroupVersion).MaxRetries(0)
}

// list reads from etcd's present, never from a cache that may lag behind a spec that was just applied.
func (r reports) list(ctx context.Context, selector fields.Selector) (*v1alpha1.ClusterBootstrapReportList, error) {
	var list v1alpha1.ClusterBootstrapReportList
	err := r.request(metav1.ListOptions{FieldSelector: selector.String()}).Timeout(readTimeout).Do(ctx).Into(&list)
	if apierrors.IsNotFound(err) {
		return nil, errNoCRD
	}
	return &list, err
}

func named(name string) fields.Selector { return fields.OneTermEqualSelector("metadata.name", name) }

// only is the report in a list by name, or nil.
func only(list *v1alpha1.ClusterBootstrapReportList) *v1alpha1.ClusterBootstrapReport {
	if len(list.Items) == 0 {
		return nil
	}
	return tidy(&list.Items[0])
}

// tidy gives a report as one would save it: migrated, with its kind, and without the server's and kubectl's bookkeeping.
func tidy(report *v1alpha1.ClusterBootstrapReport) *v1alpha1.ClusterBootstrapReport {
	migrate.Report(report)
	report.TypeMeta, report.ManagedFields = reportType(), nil
	delete(report.Annotations, "kubectl.kubernetes.io/last-applied-configuration")
	return report
}

// reportState is the result of reading a report once. With neither field set, the report does not exist.
type reportState struct {
	report *v1alpha1.ClusterBootstrapReport
	err    error
}

// follow yields each state of a report until ctx ends, and the same state again at least every watchTimeout.
func (r reports) follow(ctx context.Context, name string) iter.Seq[reportState] {
	return retrying(ctx, func(yield func(reportState) bool) (bool, error) { return r.followOnce(ctx, name, yield) })
}

// requestVerdict sets the report's requestedAt annotation. It yields what keeps it from that, and then the report.
func (r reports) requestVerdict(ctx context.Context, name, request string) iter.Seq[reportState] {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.RequestedAtAnnotation, request)
	return retrying(ctx, func(yield func(reportState) bool) (bool, error) {
		var report v1alpha1.ClusterBootstrapReport
		err := r.client.Patch(types.MergePatchType).Resource(v1alpha1.Resource).Name(name).Body(patch).
			MaxRetries(0).Timeout(readTimeout).Do(ctx).Into(&report)
		if apierrors.IsNotFound(err) {
			// A list tells a missing report from a missing CRD.
			_, err = r.list(ctx, named(name))
			return err != nil || yield(reportState{}), err
		}
		if err != nil {
			return true, err
		}
		yield(reportState{report: tidy(&report)})
		return false, nil
	})
}

// retrying calls try for as long as it asks for more. It yields an error and tries again, unless the error is a
// lasting refusal: then it stops after that error.
func retrying(ctx context.Context, try func(yield func(reportState) bool) (more bool, err error)) iter.Seq[reportState] {
	return func(yield func(reportState) bool) {
		lastAllowed := time.Now()
		for {
			more, err := try(yield)
			if !more || ctx.Err() != nil || err != nil && !yield(reportState{err: err}) {
				return
			}
			if !refused(err) {
				lastAllowed = time.Now()
			} else if time.Since(lastAllowed) > refusalGrace {
				return
			}
			if !pause(ctx, retryPause) {
				return
			}
		}
	}
}

// pause is false if ctx ends first.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

func refused(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) }

// followOnce lists, then watches until the watch ends. A broken watch is no error: the next list tells if there is one.
func (r reports) followOnce(ctx context.Context, name string, yield func(reportState) bool) (more bool, err error) {
	list, err := r.list(ctx, named(name))
	if err != nil {
		return true, err
	}
	if !yield(reportState{report: only(list)}) {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, watchTimeout)
	defer cancel()
	watcher, err := r.request(metav1.ListOptions{FieldSelector: named(name).String(), Watch: true, ResourceVersion: list.ResourceVersion}).Watch(ctx)
	if err != nil {
		return true, nil
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		report, ok := event.Object.(*v1alpha1.ClusterBootstrapReport)
		if !ok {
			break
		}
		seen := reportState{report: tidy(report)}
		if event.Type == watch.Deleted {
			seen.report = nil
		}
		if !yield(seen) {
			return false, nil
		}
	}
	return true, nil
}

// reportName is the optional argument of show and wait.
func reportName(args []string) (string, error) {
	if len(args) == 0 {
		return v1alpha1.DefaultReportName, nil
	}
	if len(validation.IsDNS1123Subdomain(args[0])) > 0 {
		return "", fmt.Errorf("%q cannot be the name of a report", args[0])
	}
	return args[0], nil
}

// names lists the reports that exist, or none if they cannot be read.
func (r reports) names(ctx context.Context) []string {
	list, err := r.list(ctx, fields.Everything())
	if err != nil {
		return nil
	}
	var names []string
	for _, report := range list.Items {
		names = append(names, report.Name)
	}
	return names
}

func (c cluster) completeName(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	reports, err := c.reports()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
	defer cancel()
	return reports.names(ctx), cobra.ShellCompDirectiveNoFileComp
}

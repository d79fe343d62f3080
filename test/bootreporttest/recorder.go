// Package bootreporttest gives an envtest suite the bootreport of its own kube-apiserver, and fails the suite or one
// test if a webhook was called before it was ready. It needs no CRD and no operator.
//
//	recorder, err := bootreporttest.Start(env) // in place of env.Start
//	defer recorder.Stop()                      // in place of env.Stop
//
//	recorder.Guard(t)          // at the top of a test
//	err = recorder.Check(ctx)  // for the whole run so far
package bootreporttest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/judge/status"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
	"github.com/bootreport/bootreport/internal/observer"
	"github.com/bootreport/bootreport/test/kubelet"
)

// NodeName is the Node that Start adds to the cluster. One Pod in kube-system is bound to it. pods/log needs both, so
// a suite must not delete them.
const NodeName = "bootreport"

// timeout bounds the waits for which the caller gives no context.
const timeout = time.Minute

// Recorder follows the log of an envtest apiserver. It is safe for concurrent use, apart from Stop.
type Recorder struct {
	observer *observer.Observer
	cleanups []func() error
}

// Start starts env, as env.Start would, with its apiserver's log being recorded. env.Config reaches the cluster.
func Start(env *envtest.Environment) (*Recorder, error) {
	r := &Recorder{}
	if err := r.start(env); err != nil {
		return nil, errors.Join(fmt.Errorf("bootreporttest: %w", err), r.Stop())
	}
	return r, nil
}

// Stop stops the recorder and the environment.
func (r *Recorder) Stop() error {
	var err error
	for _, cleanup := range slices.Backward(r.cleanups) {
		err = errors.Join(err, cleanup())
	}
	r.cleanups = nil
	return err
}

// Status is the report of the run so far, as the operator would give it for spec. Everything that the apiserver logged
// before the call is in it; if that cannot be shown, Status returns an error.
func (r *Recorder) Status(ctx context.Context, spec v1alpha1.ClusterBootstrapReportSpec) (v1alpha1.ClusterBootstrapReportStatus, error) {
	resync := r.observer.Resync(ctx, webhookhealth.All)
	if err := errors.Join(resync.Errors[evidence.Logs], resync.Errors[evidence.Objects]); err != nil {
		return v1alpha1.ClusterBootstrapReportStatus{}, fmt.Errorf("the apiserver's log cannot be read: %w", err)
	}
	in := status.Live(r.observer.Snapshot(), time.Now())
	in.Spec = spec
	judged := status.Evaluate(in).Status
	if holes := judged.Coverage.Holes; len(holes) > 0 {
		return judged, fmt.Errorf("the apiserver's log cannot be read from %s: %s", holes[0].From.Format(time.RFC3339), holes[0].Reason)
	}
	if len(judged.APIServers) == 0 && spec.Since == nil && spec.Until == nil {
		return judged, errors.New("the apiserver's log cannot be read: its start is not on its standard error; check its logging flags")
	}
	return judged, nil
}

func (r *Recorder) start(env *envtest.Environment) error {
	switch {
	case env.Config != nil:
		return errors.New("the environment is already started or configured: call Start in place of env.Start")
	case usesExistingCluster(env):
		return errors.New(`envtest is set to use an existing cluster, whose output it does not have: run "kubectl bootreport analyze" on it`)
	}
	log, err := r.capture(env)
	if err != nil {
		return err
	}
	// A start can fail after the control plane is up, on a bad CRD for instance.
	_, err = env.Start()
	if env.Config != nil {
		r.cleanups = append(r.cleanups, env.Stop)
	}
	if err != nil {
		return err
	}
	if err := r.serve(env, log); err != nil {
		return err
	}
	if r.observer, err = observer.New(env.Config, observer.Options{}); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() { stopped <- r.observer.Run(ctx) }()
	r.cleanups = append(r.cleanups, func() error { cancel(); return <-stopped })
	return nil
}

func usesExistingCluster(env *envtest.Environment) bool {
	if env.UseExistingCluster != nil {
		return *env.UseExistingCluster
	}
	return os.Getenv("USE_EXISTING_CLUSTER") == "true"
}

// capture sends the apiserver's standard error to a file. A pipe would not do: a line could still be inside it when
// an assertion is made.
func (r *Recorder) capture(env *envtest.Environment) (*kubelet.Log, error) {
	output, err := os.CreateTemp("", "bootreporttest-*.log")
	if err != nil {
		return nil, err
	}
	r.cleanups = append(r.cleanups, func() error { return errors.Join(output.Close(), os.Remove(output.Name())) })
	input, err := os.Open(output.Name())
	if err != nil {
		return nil, err
	}

	server := env.ControlPlane.GetAPIServer()
	echo := server.Err
	if echo == nil {
		echo = io.Discard
		if env.AttachControlPlaneOutput || os.Getenv("KUBEBUILDER_ATTACH_CONTROL_PLANE_OUTPUT") == "true" {
			echo = os.Stderr
		}
	}
	server.Err = output

	log := kubelet.NewLog(0)
	stop := log.Feed(io.TeeReader(input, infallible{echo}))
	r.cleanups = append(r.cleanups, func() error { stop(); return input.Close() })
	return log, nil
}

// infallible keeps the failure of a suite's own writer from costing the recorder any lines.
type infallible struct{ io.Writer }

func (w infallible) Write(p []byte) (int, error) {
	_, _ = w.Writer.Write(p)
	return len(p), nil
}

func (r *Recorder) serve(env *envtest.Environment, log *kubelet.Log) error {
	node := kubelet.Start(NodeName)
	r.cleanups = append(r.cleanups, func() error { node.Close(); return nil })
	c, err := client.New(env.Config, client.Options{})
	if err != nil {
		return err
	}
	pod := node.AddPod("kube-apiserver", log)
	// kube-system may not exist yet.
	var last error
	if wait.PollUntilContextTimeout(context.Background(), 50*time.Millisecond, timeout, true, func(ctx context.Context) (bool, error) {
		last = pod.Publish(ctx, c)
		return last == nil, nil
	}) != nil {
		return last
	}
	return nil
}

// Demo plays a short, flawed bootstrap and a stuck install on a real control plane, and shows what the operator makes of them.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/bootreport/bootreport/test/rig"
)

const report = "cluster"

func main() {
	keep := flag.Bool("keep", false, "leave the cluster up until Ctrl-C")
	flag.Parse()
	log.SetLogger(logr.Discard())

	// SIGPIPE must not kill, so that "make demo | head" cleans up too. Nor may it stop the demo: a client that hangs up
	// on a log stream raises it as well.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, *keep)
	interrupted := ctx.Err() != nil
	stop()
	if err != nil && !interrupted {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

type demo struct {
	*rig.Cluster
	began time.Time
	cli   string
}

func run(ctx context.Context, keep bool) (err error) {
	d := &demo{began: time.Now()}
	if d.cli, err = rig.Binary(ctx, "kubectl-bootreport"); err != nil {
		return err
	}
	d.say("Starting etcd and kube-apiserver on loopback addresses.")
	if d.Cluster, err = rig.Start(ctx, rig.Options{}); err != nil {
		return err
	}
	defer func() {
		d.Stop()
		d.say("Stopped the cluster and removed its files.")
	}()

	for _, act := range []func(context.Context) error{d.startOperator, d.installNetwork, d.failClosed, d.failOpen, d.stallEtcd, d.show, d.installShop, d.showRoot} {
		if err := act(ctx); err != nil {
			return err
		}
	}
	if keep {
		d.say("The cluster stays up until Ctrl-C. In another terminal:")
		fmt.Printf("\n  export KUBECONFIG=%s\n  %s get clusterbootstrapreport %s -o yaml\n  %s show\n\n", d.Kubeconfig, d.KubectlPath(), report, d.cli)
		<-ctx.Done()
	}
	return nil
}

func (d *demo) say(format string, args ...any) {
	fmt.Printf("[%4.1fs] %s\n", time.Since(d.began).Seconds(), fmt.Sprintf(format, args...))
}

// get waits for the report to pass the checks, and shows it as kubectl does.
func (d *demo) get(ctx context.Context, checks ...rig.ReportCheck) error {
	if _, err := d.WaitReport(ctx, report, checks...); err != nil {
		return err
	}
	table, err := d.Kubectl(ctx, "get", "clusterbootstrapreports")
	if err != nil {
		return err
	}
	fmt.Printf("\n$ kubectl get clusterbootstrapreports\n%s\n", table)
	return nil
}

func (d *demo) show(ctx context.Context) error {
	d.say("The full report.")
	fmt.Print("\n$ kubectl bootreport show\n")
	defer fmt.Println()
	show := d.Command(ctx, d.cli, "show")
	show.Stdout, show.Stderr = os.Stdout, os.Stderr
	return show.Run()
}

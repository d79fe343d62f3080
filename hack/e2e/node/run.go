//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
)

const namespaces = syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC

// run is the stage that stays outside. Cgroups are all that would outlive the node, so it removes them.
func run(command []string) (err error) {
	if err := check(); err != nil {
		return err
	}
	if _, err := os.Stat(asset("version")); err != nil {
		return fmt.Errorf("NODE_DIR must name a directory that hack/e2e/fetch.sh has filled: %w", err)
	}
	// go test sends SIGQUIT when it runs out of time.
	interrupted, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()

	cgroups, err := makeCgroups()
	defer func() {
		for _, dir := range cgroups {
			if left := removeCgroup(dir); left != nil {
				fmt.Fprintln(os.Stderr, "node: a cgroup is left behind:", left)
				err = errors.Join(err, exitStatus(1))
			}
		}
	}()
	if err != nil {
		return err
	}

	// The death signal follows the thread that forked.
	runtime.LockOSThread()
	node := attached(self, append([]string{"init", strings.Join(cgroups, ":")}, command...)...)
	node.SysProcAttr = &syscall.SysProcAttr{Cloneflags: namespaces, Pdeathsig: syscall.SIGKILL}
	if err := node.Start(); err != nil {
		return fmt.Errorf("entering new namespaces: %w", err)
	}
	// With process 1 the kernel kills every process of the node.
	defer context.AfterFunc(interrupted, func() { _ = node.Process.Kill() })()
	return statusOf(node.Wait())
}

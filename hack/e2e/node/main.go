//go:build linux

// Command node runs a command next to a one-node kubeadm cluster, with a real containerd, kubelet and kube-proxy.
//
//	node check                      say whether this machine can do it
//	node run COMMAND [ARGUMENT]...  bring the cluster up, run the command, remove the cluster
//
// The cluster and the command share namespaces of their own that have no route out, and all state is in memory, so
// the kernel removes it when the command ends. The command gets the variables that test/e2e asks for. NODE_DIR names
// the directory that hack/e2e/fetch.sh has filled; the daemons' logs are left in its logs/.
//
// The program runs itself in stages: run stays outside and owns the cgroups, init is process 1 inside and builds the
// walls, and boot starts Kubernetes and then the command.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// self finds this program whatever has been mounted over its path.
const self = "/proc/self/exe"

// exitStatus passes a command's failure up through the stages without another message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	err := dispatch(os.Args[1:])
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "node:", err)
		os.Exit(1)
	}
}

func dispatch(args []string) error {
	switch {
	case len(args) == 1 && args[0] == "check":
		return check()
	case len(args) > 1 && args[0] == "run":
		return run(args[1:])
	case len(args) > 2 && args[0] == "init" && os.Getpid() == 1:
		return initialise(filepath.SplitList(args[1]), args[2:])
	case len(args) > 1 && args[0] == "boot" && inside():
		return boot(args[1:])
	case len(args) == 1 && args[0] == "start-network" && inside():
		return startNetwork()
	case len(args) == 1 && args[0] == "restart-kubelet" && inside():
		return startKubelet()
	}
	return errors.New("usage: node check | node run COMMAND [ARGUMENT]")
}

// asset returns a path under NODE_DIR.
func asset(path string) string { return filepath.Join(os.Getenv("NODE_DIR"), path) }

// attached returns a command that shares this process's terminal.
func attached(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd
}

func statusOf(err error) error {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exitStatus(max(exit.ExitCode(), 1))
	}
	return err
}

// do runs a command line of space-separated words, and shows its output only if it fails.
func do(line string, more ...string) error {
	words := append(strings.Fields(line), more...)
	if output, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", strings.Join(words, " "), err, output)
	}
	return nil
}

//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

// stateDir holds the node's own files. It exists only inside.
const stateDir = "/run/bootreport-node"

// private are the directories in which Kubernetes writes, besides /etc. The node gets empty ones.
var private = []string{"/run", "/var/lib", "/var/log"}

// kernelSettings are those that the kubelet refuses to start without. They are machine-wide, so it is shown these
// values in place of the real ones.
var kernelSettings = map[string]string{
	"kernel/keys/root_maxbytes": "25000000",
	"kernel/keys/root_maxkeys":  "1000000",
	"kernel/panic":              "10",
	"kernel/panic_on_oops":      "1",
	"vm/overcommit_memory":      "1",
	"vm/panic_on_oom":           "0",
}

func inside() bool {
	_, err := os.Stat(stateDir)
	return err == nil
}

// initialise is process 1: it walls the node off, starts the next stage, and reaps orphans until that has ended.
func initialise(cgroups, command []string) error {
	for _, dir := range cgroups {
		if err := os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte("0"), 0); err != nil {
			return err
		}
	}
	// Only now, so that the node's cgroups become the root of all that it sees. It holds for this thread and its children.
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWCGROUP); err != nil {
		return fmt.Errorf("entering a cgroup namespace: %w", err)
	}
	if err := isolateFiles(); err != nil {
		return err
	}

	next := attached(self, append([]string{"boot"}, command...)...)
	if err := next.Start(); err != nil {
		return err
	}
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		switch {
		case err != nil && !errors.Is(err, unix.EINTR):
			return err
		case pid == next.Process.Pid && status.Signaled():
			return fmt.Errorf("the boot stage got %v", status.Signal())
		case pid == next.Process.Pid:
			return exitStatus(status.ExitStatus())
		}
	}
}

// mounter does nothing after its first error: a later step could otherwise reach the machine's own files.
type mounter struct{ err error }

func (m *mounter) mount(source, target, kind string, flags uintptr, options string) {
	if m.err != nil {
		return
	}
	if err := unix.Mount(source, target, kind, flags, options); err != nil {
		m.err = fmt.Errorf("mounting %s: %w", target, err)
	}
}

func (m *mounter) mkdir(path string) {
	if m.err == nil {
		m.err = os.MkdirAll(path, 0o755)
	}
}

func (m *mounter) symlink(target, path string) {
	if m.err == nil {
		m.err = os.Symlink(target, path)
	}
}

// cover shows content in place of a file.
func (m *mounter) cover(path, content string) {
	standIn := filepath.Join(stateDir, strings.ReplaceAll(path, "/", "_"))
	if m.err == nil {
		m.err = os.WriteFile(standIn, []byte(content+"\n"), 0o644)
	}
	m.mount(standIn, path, "", unix.MS_BIND, "")
}

func isolateFiles() error {
	hierarchies, err := ownCgroups()
	if err != nil {
		return err
	}
	var m mounter
	m.mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	for _, dir := range private {
		m.mount("tmpfs", dir, "tmpfs", 0, "mode=755")
	}
	m.mkdir(stateDir + "/etc")
	m.mkdir(stateDir + "/work")
	m.mount("overlay", "/etc", "overlay", 0, fmt.Sprintf("lowerdir=/etc,upperdir=%[1]s/etc,workdir=%[1]s/work", stateDir))
	// The machine may be a node itself.
	for _, dir := range []string{"/etc/kubernetes", "/etc/cni"} {
		m.mkdir(dir)
		m.mount("tmpfs", dir, "tmpfs", 0, "mode=755")
	}

	// Of the kernel's settings, only those of the network namespace stay writable.
	m.mount("proc", "/proc", "proc", 0, "")
	m.mount("/proc/sys", "/proc/sys", "", unix.MS_BIND, "")
	m.mount("/proc/sys/net", "/proc/sys/net", "", unix.MS_BIND, "")
	m.mount("", "/proc/sys", "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY, "")
	for name, value := range kernelSettings {
		m.cover("/proc/sys/"+name, value)
	}

	m.mount("sysfs", "/sys", "sysfs", unix.MS_RDONLY, "")
	m.mount("tmpfs", cgroupRoot, "tmpfs", 0, "mode=755")
	for _, h := range hierarchies {
		options := h.controllers
		if strings.HasPrefix(options, "name=") {
			options = "none," + options
		}
		m.mkdir(h.mountPoint())
		m.mount("cgroup", h.mountPoint(), "cgroup", 0, options)
		if shared := strings.Split(h.controllers, ","); len(shared) > 1 {
			for _, controller := range shared {
				m.symlink(h.controllers, filepath.Join(cgroupRoot, controller))
			}
		}
	}

	// The kubelet needs shared mounts. They were made private above, so they are shared with nothing outside.
	m.mount("", "/", "", unix.MS_REC|unix.MS_SHARED, "")
	return m.err
}

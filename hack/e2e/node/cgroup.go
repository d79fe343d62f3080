//go:build linux

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const cgroupRoot = "/sys/fs/cgroup"

// hierarchy is one cgroup v1 tree, and this process's place in it.
type hierarchy struct {
	controllers string // As a mount option: "cpu,cpuacct" or "name=systemd".
	path        string
}

func (h hierarchy) mountPoint() string {
	return filepath.Join(cgroupRoot, strings.TrimPrefix(h.controllers, "name="))
}

func (h hierarchy) dir() string { return filepath.Join(h.mountPoint(), h.path) }

func ownCgroups() ([]hierarchy, error) {
	table, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var hierarchies []hierarchy
	for line := range strings.Lines(string(table)) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 && fields[1] != "" {
			hierarchies = append(hierarchies, hierarchy{controllers: fields[1], path: fields[2]})
		}
	}
	return hierarchies, nil
}

// makeCgroups makes a child of each cgroup that this process is in, so that its limits hold for the node too. It
// returns those that it made even if it fails.
func makeCgroups() (dirs []string, err error) {
	hierarchies, err := ownCgroups()
	if err != nil {
		return nil, err
	}
	for _, h := range hierarchies {
		dir := filepath.Join(h.dir(), fmt.Sprint("bootreport-e2e-", os.Getpid()))
		if err := os.Mkdir(dir, 0o755); err != nil {
			return dirs, err
		}
		dirs = append(dirs, dir)
		if h.controllers != "cpuset" {
			continue
		}
		// A new cpuset is empty, and takes no process until it is filled.
		for _, setting := range []string{"cpuset.cpus", "cpuset.mems"} {
			value, err := os.ReadFile(filepath.Join(h.dir(), setting))
			if err != nil {
				return dirs, err
			}
			if err := os.WriteFile(filepath.Join(dir, setting), value, 0); err != nil {
				return dirs, err
			}
		}
	}
	return dirs, nil
}

// removeCgroup removes a cgroup and those below it. A cgroup stays busy for a moment after its last process has died.
func removeCgroup(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.IsDir() {
			if err := removeCgroup(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return retry(30*time.Second, func() error {
		if err := os.Remove(dir); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}

package main

import (
	"errors"
	"time"

	"github.com/prometheus/procfs"

	"github.com/bootreport/bootreport/test/rig"
)

const mebibyte = 1 << 20

// usage is the kernel's account of the manager. Asking the manager itself would add to it.
type usage struct {
	cpuSeconds           float64
	residentMiB, peakMiB float64
}

func usageOf(manager *rig.Manager) (usage, error) {
	process, err := procfs.NewProc(manager.PID())
	if err != nil {
		return usage{}, err
	}
	stat, err := process.Stat()
	if err != nil {
		return usage{}, err
	}
	status, err := process.NewStatus()
	return usage{stat.CPUTime(), float64(status.VmRSS) / mebibyte, float64(status.VmHWM) / mebibyte}, err
}

// periodUsage is what the manager took and did in a period.
type periodUsage struct {
	cpuPercent, residentMiB float64
	writes                  int
}

func usageDuring(c *rig.Cluster, manager *rig.Manager, work func() error) (periodUsage, error) {
	earlier, writesErr := c.APIServer.OperatorWrites()
	before, usageErr := usageOf(manager)
	began := time.Now()
	if err := errors.Join(usageErr, writesErr, work()); err != nil {
		return periodUsage{}, err
	}
	after, usageErr := usageOf(manager)
	seconds := time.Since(began).Seconds()
	writes, writesErr := c.APIServer.OperatorWrites()
	return periodUsage{
		cpuPercent: 100 * (after.cpuSeconds - before.cpuSeconds) / seconds, residentMiB: max(before.residentMiB, after.residentMiB),
		writes: len(writes) - len(earlier),
	}, errors.Join(usageErr, writesErr)
}

package main

import (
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

package rig

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"os/exec"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Manager is the real manager binary, run as the operator's ServiceAccount against the first apiserver.
type Manager struct {
	// LogPath is the file with its output.
	LogPath string

	metrics netip.AddrPort
	process *process
}

// StartManager starts a manager and waits for its /healthz. The flags are added to the built-in ones and win over them.
func (c *Cluster) StartManager(ctx context.Context, flags ...string) (*Manager, error) {
	binary, err := Binary(ctx, "manager")
	if err != nil {
		return nil, err
	}
	name := fmt.Sprint("manager-", c.managers.Add(1))
	kubeconfig, err := c.writeKubeconfig(name, c.APIServer, c.operatorToken)
	if err != nil {
		return nil, err
	}
	addresses, err := freeAddresses(c.host, 2)
	if err != nil {
		return nil, err
	}
	m := &Manager{LogPath: c.path(name + ".log"), metrics: addresses[0]}
	health := addresses[1].String()
	cmd := exec.Command(binary, append([]string{
		"--kubeconfig=" + kubeconfig,
		"--namespace=" + OperatorNamespace,
		"--metrics-bind-address=" + m.metrics.String(),
		"--metrics-secure=false",
		"--health-probe-bind-address=" + health,
		// Outside a test's own network, the rig's EndpointSlices hold an address that is not on this machine.
		fmt.Sprint("--probe-endpoints=", c.ownNetwork),
	}, flags...)...)
	if m.process, err = startProcess(m.LogPath, c.groupOf(Operator), cmd); err != nil {
		return nil, err
	}
	c.onStop(m.Kill)
	c.mu.Lock()
	c.startedManagers = append(c.startedManagers, m)
	c.mu.Unlock()
	return m, m.process.await(ctx, func(ctx context.Context) error { return probe(ctx, "http://"+health+"/healthz") })
}

func (c *Cluster) killManagers() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.startedManagers {
		m.Kill()
	}
}

// Kill ends the manager with SIGKILL.
func (m *Manager) Kill() {
	m.process.kill()
}

// Stop ends the manager with SIGTERM. It is an error if the exit status is not 0.
func (m *Manager) Stop(ctx context.Context) error {
	return m.process.terminate(ctx)
}

// PID is the manager's process ID.
func (m *Manager) PID() int {
	return m.process.cmd.Process.Pid
}

// Metrics scrapes the manager. It returns each counter and gauge by name, summed over its labels.
func (m *Manager) Metrics(ctx context.Context) (map[string]float64, error) {
	text, err := fetch(ctx, http.MethodGet, "http://"+m.metrics.String()+"/metrics", "")
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("reading the manager's metrics: %w", err)
	}
	sums := map[string]float64{}
	for name, family := range families {
		for _, metric := range family.GetMetric() {
			sums[name] += metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
		}
	}
	return sums, nil
}

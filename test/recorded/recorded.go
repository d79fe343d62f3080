// Package recorded holds logs of real apiservers and etcds, each with what was done to them. hack/record writes them.
package recorded

import (
	"bytes"
	"compress/gzip"
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"path"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

//go:embed logs
var files embed.FS

// The files of a recording.
const (
	ScriptFile    = "script.json"
	APIServerFile = "kube-apiserver.log.gz"
	EtcdFile      = "etcd.log.gz"
	AuditFile     = "audit.log.gz"
)

// Script is what the driver did. It is noted as the driver goes, and owes nothing to the logs.
type Script struct {
	Version string   `json:"version"`
	Flags   []string `json:"flags,omitempty"`
	// Audited is true if the apiserver kept an audit log.
	Audited bool `json:"audited,omitempty"`
	// Groups and Services were created in the first of the apiserver's two starts.
	Groups   map[string]Period `json:"groups"`
	Services map[string]Period `json:"services"`
	// Failures are the admission calls that were made to fail, in order.
	Failures []Failure `json:"failures"`
	// Denier refused one request.
	Denier string `json:"denier"`
	// Conversion and APIService had no backend.
	Conversion string `json:"conversion"`
	APIService string `json:"apiService"`
	// SlowWebhook is when a webhook held up requests, with etcd well.
	SlowWebhook Period `json:"slowWebhook"`
	// In Stall the network held etcd's traffic, in Freeze etcd itself stood still, and in Outage it refused connections.
	Stall  Period `json:"stall"`
	Freeze Period `json:"freeze"`
	Outage Period `json:"outage"`
	// Restart is from the SIGTERM until the second process was ready.
	Restart Period `json:"restart"`
}

// Failure is one failed call.
type Failure struct {
	Webhook string                 `json:"webhook"`
	Service string                 `json:"service"`
	Cause   v1alpha1.WebhookReason `json:"cause"`
	Open    bool                   `json:"open,omitempty"`
}

// Period is the time that one of the driver's actions took.
type Period struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Holds reports whether t is in the period, or within slack of it.
func (p Period) Holds(t time.Time, slack time.Duration) bool {
	return !t.Before(p.From.Add(-slack)) && !t.After(p.To.Add(slack))
}

// Recording is one run.
type Recording struct {
	Name            string
	Script          Script
	APIServer, Etcd []byte
	// Audit is nil unless the script says Audited.
	Audit []byte
}

// Names lists the recordings.
func Names() ([]string, error) {
	entries, err := fs.ReadDir(files, "logs")
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// Load returns a recording, with its logs unpacked.
func Load(name string) (Recording, error) {
	r := Recording{Name: name}
	script, err := files.ReadFile(path.Join("logs", name, ScriptFile))
	if err == nil {
		err = json.Unmarshal(script, &r.Script)
	}
	if err == nil {
		r.APIServer, err = unpack(name, APIServerFile)
	}
	if err == nil {
		r.Etcd, err = unpack(name, EtcdFile)
	}
	if err == nil && r.Script.Audited {
		r.Audit, err = unpack(name, AuditFile)
	}
	if err != nil {
		return r, fmt.Errorf("loading the recording %s: %w", name, err)
	}
	return r, nil
}

func unpack(name, file string) ([]byte, error) {
	packed, err := files.ReadFile(path.Join("logs", name, file))
	if err != nil {
		return nil, err
	}
	content, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(content)
}

package rig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"time"
)

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: Metadata
  users: ["` + operatorUser + `"]
  verbs: [create, update, patch, delete, deletecollection]
`

// Write is an attempt by the operator to change something.
type Write struct {
	At   time.Time `json:"requestReceivedTimestamp"`
	Verb string    `json:"verb"`
	URI  string    `json:"requestURI"`
}

// OperatorWrites returns every write that a manager has sent to this apiserver, refused ones too. They come from the
// audit log, so they do not rest on the operator's own counting.
func (s *APIServer) OperatorWrites() ([]Write, error) {
	events, err := os.ReadFile(s.auditPath())
	if err != nil {
		return nil, err
	}
	var writes []Write
	for line := range bytes.Lines(events[:bytes.LastIndexByte(events, '\n')+1]) {
		var write Write
		if err := json.Unmarshal(line, &write); err != nil {
			return nil, fmt.Errorf("reading the audit log: %w", err)
		}
		writes = append(writes, write)
	}
	return writes, nil
}

func (s *APIServer) auditPath() string {
	return s.cluster.path(s.Pod.Name + ".audit")
}

package rig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"
)

func (o *Options) auditPolicy() string {
	verbs := "create, update, patch, delete, deletecollection"
	if o.AuditReads {
		verbs += ", get, list, watch"
	}
	return `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: Metadata
  users: ["` + operatorUser + `"]
  verbs: [` + verbs + `]
`
}

// Request is one that the operator sent.
type Request struct {
	At   time.Time `json:"requestReceivedTimestamp"`
	Verb string    `json:"verb"`
	URI  string    `json:"requestURI"`
}

func (r Request) isRead() bool { return r.Verb == "get" || r.Verb == "list" || r.Verb == "watch" }

// OperatorWrites returns every write that a manager has sent to this apiserver, refused ones too. They come from the
// audit log, so they do not rest on the operator's own counting.
func (s *APIServer) OperatorWrites() ([]Request, error) {
	requests, err := s.OperatorRequests()
	return slices.DeleteFunc(requests, Request.isRead), err
}

// OperatorRequests is OperatorWrites, and the reads too if Options.AuditReads is set.
func (s *APIServer) OperatorRequests() ([]Request, error) {
	events, err := os.ReadFile(s.auditPath())
	if err != nil {
		return nil, err
	}
	var requests []Request
	for line := range bytes.Lines(events[:bytes.LastIndexByte(events, '\n')+1]) {
		var request Request
		if err := json.Unmarshal(line, &request); err != nil {
			return nil, fmt.Errorf("reading the audit log: %w", err)
		}
		requests = append(requests, request)
	}
	return requests, nil
}

func (s *APIServer) auditPath() string {
	return s.cluster.path(s.Pod.Name + ".audit")
}

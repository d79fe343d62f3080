package rig

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Behavior is how a webhook's listener answers. The zero value admits at once.
type Behavior struct {
	// Deny refuses the request, which is an answer and no failure.
	Deny bool
	// NotFound completes the TLS handshake and answers HTTP 404.
	NotFound bool
	// Delay comes before the answer.
	Delay time.Duration
}

// SetBehavior sets how calls are answered from now on.
func (w *Webhook) SetBehavior(behavior Behavior) {
	w.behavior.Store(&behavior)
}

// SetListening starts or stops the listener. Stopping also drops its connections.
func (w *Webhook) SetListening(on bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.listening = on
	return w.route()
}

// route binds the webhook's address exactly while a connection would get through.
func (w *Webhook) route() error {
	reachable := w.listening && (w.URL || (w.service && w.endpoints))
	if reachable == (w.server != nil) {
		return nil
	}
	if !reachable {
		w.server.close()
		w.server = nil
		return nil
	}
	listener, err := tls.Listen("tcp", w.address.String(), &tls.Config{Certificates: []tls.Certificate{w.keyPair}})
	if err != nil {
		return fmt.Errorf("webhook %s: %w", w.Name, err)
	}
	// Probes and untrusting apiservers hang up in mid-handshake, which is not worth a line.
	w.server = &webhookServer{listener, &http.Server{Handler: http.HandlerFunc(w.admit), ErrorLog: log.New(io.Discard, "", 0)}}
	go w.server.serve()
	return nil
}

type webhookServer struct {
	listener net.Listener
	server   *http.Server
}

func (s *webhookServer) serve() {
	_ = s.server.Serve(s.listener)
}

// close closes the listener itself, since the server does not know of it until serve has been scheduled.
func (s *webhookServer) close() {
	_ = s.server.Close()
	_ = s.listener.Close()
}

func (w *Webhook) admit(out http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(out, "not an AdmissionReview", http.StatusBadRequest)
		return
	}
	w.calls.Add(1)
	behavior := w.behavior.Load()
	select {
	case <-time.After(behavior.Delay):
	case <-r.Context().Done():
		return
	}
	if behavior.NotFound {
		http.NotFound(out, r)
		return
	}
	review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: !behavior.Deny}
	if behavior.Deny {
		review.Response.Result = &metav1.Status{Code: http.StatusForbidden, Message: "told to deny"}
	}
	out.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(out).Encode(review)
}

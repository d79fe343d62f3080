package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// recorder finds the cluster that a command works on, and keeps a recording of it.
type recorder struct {
	live   clusterReader
	layout layout
	path   string

	stderr    io.Writer
	startedAt time.Time
	// current is nil until a cluster has answered.
	current *recording
	// left are the clusters that were recorded before another took their place.
	left map[types.UID]bool
	// lastErr is why no cluster answered.
	lastErr error
	warned  bool
	notices rootNotices
}

const (
	searchPause = 500 * time.Millisecond
	savePause   = 2 * time.Second
	// answerTimeout and lastLookTimeout together stay within the ten seconds that a cancelled CI job is given.
	answerTimeout, lastLookTimeout = 2 * time.Second, 6 * time.Second
)

func (r *recorder) run(cmd *cobra.Command, command []string) {
	r.stderr, r.startedAt, r.left = cmd.ErrOrStderr(), time.Now(), map[types.UID]bool{}
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	running, commandEnded := context.WithCancel(ctx)
	go func() {
		defer commandEnded()
		_, _ = io.Copy(io.Discard, cmd.InOrStdin())
	}()

	r.follow(ctx)
	if r.current != nil {
		r.current.observer.AwaitWorkloads(running) // A rollout shows only as a change to what was there before.
	}
	fmt.Fprintln(cmd.OutOrStdout())
	for savedAt := time.Now(); running.Err() == nil; {
		pause(running, searchPause)
		if r.follow(ctx) && time.Since(savedAt) >= savePause {
			r.current.update(running, r.path != "")
			r.notices.see(&r.current.report.Status, time.Now(), r.current.observer.ClusterTime())
			r.save()
			savedAt = time.Now()
		}
	}
	r.finish(ctx, filepath.Base(command[0]))
}

// follow looks at the cluster that the kubeconfig names now, and reports whether that is the one being recorded.
func (r *recorder) follow(ctx context.Context) bool {
	config, err := r.live.cluster.config()
	var identity *metav1.PartialObjectMetadata
	if err == nil {
		identity, err = identify(ctx, config)
	}
	if r.lastErr = err; err != nil || r.left[identity.UID] {
		return false
	}
	if r.current != nil && r.current.cluster == identity.UID && r.current.config.Host == config.Host {
		return true
	}
	// The command has created a cluster, or has moved on to another.
	next, err := startRecording(ctx, config, &r.live, identity, r.startedAt)
	if r.lastErr = err; err != nil {
		return false
	}
	if r.current != nil {
		r.left[r.current.cluster] = r.current.cluster != identity.UID
		r.current.stop()
	}
	r.current, r.notices = next, rootNotices{out: r.stderr}
	return true
}

// identify returns the Service default/kubernetes, which is made when a cluster is, and which every user of record may list.
func identify(ctx context.Context, config *rest.Config) (*metav1.PartialObjectMetadata, error) {
	config = rest.CopyConfig(config)
	config.Timeout, config.WarningHandler = answerTimeout, rest.NoWarnings{}
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	list, err := client.Resource(servicesResource).Namespace(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{FieldSelector: named("kubernetes").String()})
	if err != nil {
		return nil, err
	}
	if len(list.Items) == 0 {
		return nil, errors.New("the apiserver has not finished starting")
	}
	return &list.Items[0], nil
}

func (r *recorder) finish(ctx context.Context, command string) {
	if r.current == nil {
		say(r.stderr, "warning: nothing was recorded, because no cluster could be read: %v", r.lastErr)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lastLookTimeout)
	defer cancel()
	if !r.current.lookForTheLastTime(ctx, r.path != "") {
		say(r.stderr, "warning: the cluster no longer answers, so this is how it was when it last did")
	}
	r.save()
	source := "recorded around " + command // Its arguments may hold a password.
	fmt.Fprintln(r.stderr)
	if err := r.layout.render(r.stderr, answer{r.current.report, source, r.current.quotes}); err != nil {
		say(r.stderr, "warning: %v", err)
	}
}

const recordingName = "recording.json"

func (r *recorder) save() {
	if r.path == "" {
		return
	}
	path := r.path
	if info, err := os.Stat(path); os.IsPathSeparator(path[len(path)-1]) || (err == nil && info.IsDir()) {
		path = filepath.Join(path, recordingName)
	}
	if err := r.current.write(path); err != nil && !r.warned {
		say(r.stderr, "warning: the recording cannot be saved: %v", err)
		r.warned = true
	}
}

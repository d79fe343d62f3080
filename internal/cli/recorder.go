package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/parse/program"
	"github.com/bootreport/bootreport/internal/phrase"
)

// recorder finds the clusters that a command works on, and keeps a recording of each.
type recorder struct {
	live   clusterReader
	layout layout
	path   string

	stdout, stderr io.Writer
	startedAt      time.Time
	command        watchedCommand
	// recordings has the cluster that the kubeconfig named last first.
	recordings []*recording
	// lastErr is why the cluster that the kubeconfig names does not answer.
	lastErr error
	// visits has each address that the kubeconfig has named.
	visits []visit
	// hostAtStart is the address that it named before the command, until it names another or none.
	hostAtStart string
	warned      bool
}

// visit is a cluster that was current. err is nil if it has been recorded.
type visit struct {
	host, context string
	err           error
}

const (
	// searchPause is how often the kubeconfig is read, to follow the command to a new cluster.
	searchPause = 500 * time.Millisecond
	// savePause is how often the recording is judged and saved, so that little is lost if everything is killed.
	savePause = 2 * time.Second
	// answerTimeout and lastLookTimeout together stay within the ten seconds that a cancelled CI job is given.
	answerTimeout, lastLookTimeout = 2 * time.Second, 6 * time.Second
)

func (r *recorder) run(cmd *cobra.Command, command []string) {
	r.stdout, r.stderr, r.startedAt = cmd.OutOrStdout(), cmd.ErrOrStderr(), time.Now()
	r.command.name = program.Name(command[0]) // Its arguments may hold a password.
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	running, commandEnded := context.WithCancel(ctx)
	go func() {
		defer commandEnded()
		r.command.watch(ctx, cmd.InOrStdin())
	}()

	if config, err := r.live.cluster.config(); err == nil {
		r.hostAtStart = config.Host
	}
	r.follow(ctx, ctx)
	for _, first := range r.recordings {
		first.awaitFirstLook(running)
	}
	fmt.Fprintln(r.stdout)
	// A cluster that hangs must not keep us from seeing the next one, so each is updated in a goroutine of its own.
	var updating sync.WaitGroup
	isUpdated := map[*recording]bool{}
	for savedAt := time.Now(); running.Err() == nil; pause(running, searchPause) {
		r.follow(ctx, running)
		for _, c := range r.recordings {
			if !isUpdated[c] {
				isUpdated[c] = true
				updating.Go(func() { c.keepCurrent(running) })
			}
		}
		if time.Since(savedAt) >= savePause {
			r.save(false)
			savedAt = time.Now()
		}
	}
	updating.Wait()
	r.follow(ctx, ctx)
	r.finish(ctx)
}

// follow starts to record the cluster that the kubeconfig names now, if that is a new one. A recording lasts as long as ctx,
// and the question is given up when asking ends.
func (r *recorder) follow(ctx, asking context.Context) {
	config, err := r.live.cluster.config()
	if err != nil || config.Host != r.hostAtStart {
		r.hostAtStart = ""
	}
	if r.lastErr = err; err != nil {
		return
	}
	name := r.contextName()
	r.lastErr = r.attach(ctx, asking, config, name)
	switch i := slices.IndexFunc(r.visits, func(v visit) bool { return v.host == config.Host }); {
	case r.lastErr != nil && config.Host == r.hostAtStart: // It is a stale context, which the command may be about to replace.
	case i < 0:
		r.visits = append(r.visits, visit{config.Host, name, r.lastErr})
	case r.visits[i].err != nil:
		r.visits[i].err = r.lastErr
	}
}

// attach puts the cluster's recording first, and starts one if there is none.
func (r *recorder) attach(ctx, asking context.Context, config *rest.Config, name string) error {
	asking, cancel := context.WithTimeout(asking, answerTimeout)
	defer cancel()
	identity, err := identify(asking, config)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(r.recordings, func(c *recording) bool {
		return c.cluster == identity.UID && !c.replaced.Load() && (sameAccess(c.config, config) || !c.silent.Load())
	})
	if i >= 0 {
		r.recordings = slices.Concat(r.recordings[i:i+1], r.recordings[:i], r.recordings[i+1:])
		return nil
	}
	next, err := r.startRecording(ctx, config, identity, name)
	if err != nil {
		return err
	}
	// Asking also ends the recording of a cluster that has been replaced.
	var asked sync.WaitGroup
	for _, c := range r.recordings {
		asked.Go(func() {
			if c.ask(asking) != nil && c.cluster != next.cluster {
				c.successor.Store(next)
			}
		})
	}
	asked.Wait()
	r.recordings = slices.Insert(r.recordings, 0, next)
	return nil
}

// sameAccess is false if the command has given the cluster a new address or new credentials.
func sameAccess(a, b *rest.Config) bool {
	return a.Host == b.Host && a.BearerToken == b.BearerToken && bytes.Equal(a.CertData, b.CertData) && bytes.Equal(a.CAData, b.CAData)
}

func (r *recorder) contextName() string {
	flags := r.live.cluster.flags
	raw, _ := flags.ToRawKubeConfigLoader().RawConfig() // In a pod there is none.
	return phrase.Plain(cmp.Or(*flags.Context, raw.CurrentContext, "cluster"), v1alpha1.MaxNameLength)
}

// freeName adds a number to a context's name if an earlier cluster had the same.
func (r *recorder) freeName(base string) string {
	name := base
	for n := 2; slices.ContainsFunc(r.recordings, func(c *recording) bool { return c.name == name }); n++ {
		name = fmt.Sprint(base, ".", n)
	}
	return name
}

// identify returns the Service default/kubernetes, which is made when a cluster is, and which every user of record may list.
func identify(ctx context.Context, config *rest.Config) (*metav1.PartialObjectMetadata, error) {
	config = rest.CopyConfig(config)
	config.WarningHandler = rest.NoWarnings{}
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

func (r *recorder) finish(ctx context.Context) {
	if len(r.recordings) == 0 {
		say(r.stderr, "%s", r.command.summary())
		say(r.stderr, "warning: nothing was recorded, because no cluster could be read: %v", r.lastErr)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lastLookTimeout)
	defer cancel()
	var looking sync.WaitGroup
	for _, c := range r.recordings {
		looking.Go(func() { c.lookForTheLastTime(ctx) })
	}
	looking.Wait()
	var all []answer
	for _, c := range r.recordings {
		kept := c.kept.Load()
		if c.isLeftover() {
			kept.report.Annotations[leftoverAnnotation] = "true"
			say(r.stderr, "Cluster %s was there before the command, and was replaced. Checks leave it out.", c.name)
			continue
		}
		if len(all) == 0 {
			kept.report = r.withUnrecorded(kept.report)
		}
		all = append(all, answer{report: kept.report, quotes: kept.quotes})
		if c.silent.Load() {
			say(r.stderr, "warning: %s", kept.report.Status.Coverage.BlindSpot(v1alpha1.BlindOutOfDate))
		}
	}
	r.save(true)
	judged := all[0]
	judged.source, judged.others = "recorded around "+cmp.Or(r.command.name, "a command"), all[1:]
	fmt.Fprintln(r.stderr)
	if err := r.layout.render(r.stderr, judged); err != nil {
		say(r.stderr, "warning: %v", err)
	}
}

// withUnrecorded warns of the clusters that were current and never answered, and adds their blind spot to a report.
func (r *recorder) withUnrecorded(report *v1alpha1.ClusterBootstrapReport) *v1alpha1.ClusterBootstrapReport {
	var names []string
	for _, v := range r.visits {
		if v.err != nil {
			say(r.stderr, "warning: the cluster of context %s is not recorded: %v", v.context, v.err)
			names = append(names, v.context)
		}
	}
	if len(names) == 0 {
		return report
	}
	return withBlindSpot(report, v1alpha1.BlindOtherClusters, fmt.Sprintf(
		"The command used a cluster that could not be read (context %s). Check that it answers, and that you may list Services in its namespace default.",
		phrase.List(names, 3)))
}

// save leaves a stream to the first process of record, because /dev/stdout means something else in this one.
func (r *recorder) save(finished bool) {
	if r.path == "" || len(r.recordings) == 0 {
		return
	}
	file, inTheWay := findSaveFile(r.path) // The command may have put something there.
	if file.isStream && !finished {
		return
	}
	text, err := r.encode()
	switch {
	case err != nil:
	case file.isStream:
		_, err = r.stdout.Write(text)
	case inTheWay != nil:
		err = inTheWay
	default:
		err = file.replace(text)
	}
	if err != nil && !r.warned {
		say(r.stderr, "warning: the recording cannot be saved: %v", err)
		r.warned = true
	}
}

// encode returns a List that has, for each cluster, its report and then the metadata that skipped needs.
func (r *recorder) encode() ([]byte, error) {
	list := metav1.List{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}}
	for _, c := range r.recordings {
		kept := c.kept.Load()
		list.Items = append(list.Items, runtime.RawExtension{Object: kept.report})
		for _, object := range kept.objects {
			list.Items = append(list.Items, runtime.RawExtension{Object: object})
		}
	}
	text, err := json.MarshalIndent(list, "", "  ")
	return append(text, '\n'), err
}

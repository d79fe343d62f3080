package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/bootreport/bootreport/internal/check/preflight"
	"github.com/bootreport/bootreport/internal/input"
	"github.com/bootreport/bootreport/internal/phrase"
)

const (
	// A CRD's new schema, or a mutating webhook that supplies a field, can take a moment to count.
	invalidGrace = 5 * time.Second
	// Attempts can take turns at finding two faults, so a line is repeated only after this long.
	repeatAfter = time.Minute
	maxListed   = 20
)

func waitForManifests(cmd *cobra.Command, cluster cluster, flags waitFlags) error {
	objects, err := input.Manifests(cmd.Context(), flags.files, flags.recursive, cmd.InOrStdin())
	if err != nil {
		return err
	}
	cfg, namespace, err := cluster.destination()
	if err != nil {
		return err
	}
	ctx, cancel := flags.withTimeout(cmd.Context())
	defer cancel()
	progress := newManifestProgress(narrator{out: cmd.OutOrStdout(), began: time.Now()})
	options := preflight.Options{
		Objects: objects, Namespace: namespace, Expected: flags.expected, AllowUnverified: flags.allowUnverified, ProbeEndpoints: flags.probeEndpoints,
	}
	outcome := preflight.Wait(ctx, cfg, options, func(outcome preflight.Outcome) bool { return progress.update(outcome, time.Now()) })
	switch {
	case outcome.Open():
		progress.narrator.tell(append(limited(outcome.Notes), opening(len(objects), outcome)+" ("+checkedThrough(outcome.APIServers)+")")...)
		return nil
	case outcome.Has(preflight.Forbidden), outcome.Has(preflight.Invalid):
		return fmt.Errorf("the manifests cannot be checked\n%s", explainShut(outcome))
	default:
		return negative{fmt.Errorf("the cluster is not ready for the manifests after %s\n%s", phrase.Duration(flags.timeout), explainShut(outcome))}
	}
}

// destination returns the cluster, and the namespace for objects that name none.
func (c cluster) destination() (*rest.Config, string, error) {
	cfg, err := c.config()
	if errors.Is(err, errNoCluster) {
		// The advice to name a file would mislead here.
		return nil, "", errNoCluster
	}
	if err != nil {
		return nil, "", err
	}
	// A certificate that cannot be loaded is bad input, and nothing to wait for.
	if _, err := rest.HTTPClientFor(cfg); err != nil {
		return nil, "", err
	}
	namespace, _, err := c.flags.ToRawKubeConfigLoader().Namespace()
	if err == nil && len(validation.IsDNS1123Label(namespace)) > 0 {
		err = fmt.Errorf("%q cannot be the name of a namespace", namespace)
	}
	return cfg, namespace, err
}

// manifestProgress prints what is awaited, and ends a wait that time will not help.
type manifestProgress struct {
	narrator narrator
	toldAt   map[string]time.Time
	// since is when each outlook appeared that has been there ever since.
	since map[preflight.Outlook]time.Time
}

func newManifestProgress(narrator narrator) *manifestProgress {
	return &manifestProgress{narrator: narrator, toldAt: map[string]time.Time{}, since: map[preflight.Outlook]time.Time{}}
}

func (p *manifestProgress) update(outcome preflight.Outcome, now time.Time) (goOn bool) {
	var lines []string
	for _, b := range outcome.Blockers {
		lines = append(lines, awaitedLine(b))
	}
	var news []string
	for _, line := range limited(lines) {
		if now.Sub(p.toldAt[line]) > repeatAfter {
			news = append(news, line)
		}
		p.toldAt[line] = now
	}
	p.narrator.tell(news...)

	goOn = true
	for outlook, grace := range map[preflight.Outlook]time.Duration{preflight.Forbidden: refusalGrace, preflight.Invalid: invalidGrace} {
		switch {
		case !outcome.Has(outlook):
			delete(p.since, outlook)
		case p.since[outlook].IsZero():
			p.since[outlook] = now
		case now.Sub(p.since[outlook]) > grace:
			goOn = false
		}
	}
	return goOn
}

func awaitedLine(b preflight.Blocker) string { return "Waiting for " + b.Subject + ": " + b.Problem }

func explainShut(outcome preflight.Outcome) string {
	var entries []string
	for _, b := range outcome.Blockers {
		entries = append(entries, strings.TrimSuffix(awaitedLine(b)+"\n  "+b.Advice, "\n  "))
	}
	entries = limited(entries)
	if outcome.Has(preflight.Unverifiable) {
		entries = append(entries, "To go on where there is no fault but also no proof, pass --allow-unverified.")
	}
	return strings.Join(entries, "\n")
}

func opening(objects int, outcome preflight.Outcome) string {
	ready := "Ready for " + phrase.Count(objects, "object")
	switch {
	case len(outcome.Confirmed) > 0:
		return ready + ": " + phrase.List(outcome.Confirmed, 5) + " answered"
	case len(outcome.Notes) > 0:
		return ready + ", as far as could be checked"
	default:
		return ready + ": all kinds are served, and no registered webhook is in the way"
	}
}

func checkedThrough(n preflight.APIServers) string {
	text := "checked through "
	if n.AtLeast && n.Checked != n.Listed {
		text += "at least "
	}
	if n.Listed < n.Checked {
		return text + phrase.Count(n.Checked, "apiserver") + "; the cluster may have more"
	}
	return fmt.Sprintf("%s%d of %s", text, n.Checked, phrase.Count(n.Listed, "listed apiserver"))
}

func limited(lines []string) []string {
	if len(lines) <= maxListed {
		return lines
	}
	return append(lines[:maxListed:maxListed], fmt.Sprintf("... and %d more", len(lines)-maxListed))
}

package input

import (
	"cmp"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/bootreport/bootreport/internal/input/manifest"
)

// Path is one of the paths that the user named, once it has been read.
type Path struct {
	Name     string
	IsFolder bool
	samples  []sample
}

// sample is the beginning of a file.
type sample struct {
	place
	// mediaType is by the bytes before they were decoded.
	mediaType string
	text      []byte
}

// keepSample is for the first few files of a path. A later one says little about the whole.
func (w *walk) keepSample(at place, head []byte, content io.Reader) {
	const files, size = 4, 4 << 10
	if len(w.samples) < files {
		text, _ := io.ReadAll(io.LimitReader(content, size)) // Any error comes again.
		w.samples = append(w.samples, sample{at, http.DetectContentType(head), text})
	}
}

// Guess says what an input of no use seems to be. It quotes nothing from it.
type Guess struct {
	// What completes "it seems to be".
	What string
	// Remedy is empty if the caller knows better what to save.
	Remedy string
	// IsHarmless is true if it shows that nothing is missing.
	IsHarmless bool
	// IsToolError is true of an error that nearly any program could have printed.
	IsToolError bool
	// file is set if the guess is about one file of a folder or an archive.
	file string
}

// The first row that matches a file's beginning says what it is.
var guesses = []struct {
	pattern *regexp.Regexp
	Guess
}{
	{regexp.MustCompile(`\A\s*Cluster info dumped to .*\s*\z`), Guess{What: "the last line of kubectl cluster-info dump",
		Remedy: "name the folder that it wrote", IsHarmless: true}},
	{regexp.MustCompile(`\A(?:[\n -~]\x00+){8}|\A(?:\x00+[\n -~]){8}`), Guess{What: "UTF-16 without a byte order mark, or UTF-32",
		Remedy: "convert it, as with: iconv -f UTF-16LE -t UTF-8 FILE"}},
	{regexp.MustCompile(`\Aversion https://git-lfs`), Guess{What: "a pointer of Git LFS", Remedy: "fetch the file: git lfs pull"}},
	{regexp.MustCompile(`(?m)^(current-context:|kind: Config$)|"current-context":`), Guess{What: "a kubeconfig",
		Remedy: "to read its cluster, name no file and add: --kubeconfig FILE"}},
	{regexp.MustCompile(`(?m)^(LAST DEPLOYED: |NAME\s+NAMESPACE\s+REVISION|REVISION\s+UPDATED|Release ".*" (has been|does not)|Error: [A-Z]+ FAILED)`),
		Guess{What: "Helm's output"}},
	{regexp.MustCompile(`(?m)^(appVersion:|apiVersion: v2$|# Default values for )|\{\{.*\.Values\b`), Guess{What: "a part of a Helm chart"}},
	{regexp.MustCompile(`(?m)^\s*(Error from server|[Ee]rror: ).*(failed calling webhook|conversion webhook for )`), Guess{
		What: "the error that a client such as kubectl got", Remedy: "to see why that webhook fails, read the cluster: kubectl bootreport analyze"}},
	{regexp.MustCompile(`(?m)^\s*` + manifest.ToolError), Guess{What: "an error from kubectl or a similar tool", IsToolError: true}},
	{regexp.MustCompile(`\A\s*\[\s*\{\s*"(apiVersion|kind)":`), Guess{What: "an array of objects",
		Remedy: `make it a list: jq '{kind: "List", items: .}' FILE`}},
	{regexp.MustCompile(`(?m)^No resources found|^items: \[\]|^\s*"items": ?\[\]`), Guess{What: "an empty list"}},
	{regexp.MustCompile(`(?m)^(NAMESPACE +)?NAME {2,}[A-Z]`), Guess{What: "a table from kubectl get"}},
	{regexp.MustCompile(`(?m)^\[(init|preflight|certs|wait-control-plane|kubelet-check)\] `), Guess{What: "kubeadm's output",
		Remedy: "on that node, save the kubelet's log: journalctl -u kubelet > kubelet.log"}},
	{regexp.MustCompile(`(?m)^\S{1,2} +minikube v\d`), Guess{What: "the output of minikube start", Remedy: "save its logs: minikube logs --file minikube.log"}},
	{regexp.MustCompile(` (schedule_one|scheduler|scheduling_queue)\.go:\d+\] |Starting Kubernetes Scheduler`), Guess{What: "kube-scheduler's log"}},
	{regexp.MustCompile(` (controllermanager|replica_set|garbagecollector|node_lifecycle_controller)\.go:\d+\] `),
		Guess{What: "kube-controller-manager's log"}},
	{regexp.MustCompile(` (proxier|server_linux|server_others)\.go:\d+\] `), Guess{What: "kube-proxy's log"}},
	{regexp.MustCompile(`(containerd|crio|dockerd)\[\d+\]: |msg="(starting containerd|RunPodSandbox |PullImage )`),
		Guess{What: "a container runtime's log"}},
}

// mediaTypes are by the beginning of what a browser would take a file for.
var mediaTypes = map[string]Guess{
	"text/html":       {What: "a web page", Remedy: "download the raw file that it shows: curl -LO RAW-URL"},
	"image/":          {What: "an image"},
	"application/pdf": {What: "a PDF document"},
}

// Guess is the zero value if nothing is recognised.
func (p Path) Guess() Guess {
	for _, s := range p.samples {
		if guess := s.guess(); guess.What != "" {
			if !s.named {
				guess.file, guess.IsHarmless = printable(filepath.Base(s.path)), false
			}
			return guess
		}
	}
	return Guess{}
}

func (s sample) guess() Guess {
	for prefix, guess := range mediaTypes {
		if strings.HasPrefix(s.mediaType, prefix) {
			return guess
		}
	}
	for _, row := range guesses {
		if row.pattern.Match(s.text) {
			return row.Guess
		}
	}
	return Guess{}
}

// Explain continues a refusal. What the guess does not say is taken from otherwise.
func (g Guess) Explain(otherwise Guess) string {
	text := ""
	if what := cmp.Or(g.What, otherwise.What); what != "" {
		text = ": " + cmp.Or(g.file, "it") + " seems to be " + what
	}
	if remedy := cmp.Or(g.Remedy, otherwise.Remedy); remedy != "" {
		text += "; " + remedy
	}
	return text
}

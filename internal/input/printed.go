package input

import (
	"io"
	"path/filepath"
	"regexp"
)

// readText gives a file to the visitor, and on the way to the reader of kubectl's text. minikube puts that among its logs.
func (w *walk) readText(text *Text) {
	if w.Printed == nil {
		w.Text(text)
		return
	}
	text.Reader = io.TeeReader(text.Reader, w.Printed)
	w.Text(text)
	if err := w.Printed.EndFile(); err != nil {
		w.stop(err)
	}
}

// dataFile is where an OpenStack-Helm pipeline saves a Secret or a ConfigMap, as YAML and as kubectl describes it.
var dataFile = regexp.MustCompile(`(?:^|/)namespaced/[^/]+/(?:secrets|configmaps)/[^/]+$`)

// holdsOnlyData is true of a file in a folder or an archive that is not to be read at all.
func holdsOnlyData(at place) bool {
	return !at.named && dataFile.MatchString(filepath.ToSlash(at.path))
}

var (
	// printedHeading begins a description, or a table of pods or Events.
	printedHeading = regexp.MustCompile(`(?m)^ {0,4}(Name: +\S+\s+(Namespace|Roles): |(NAMESPACE +)?(NAME +READY +STATUS |LAST SEEN +TYPE )|Type +Reason +Age )`)
	// savedField is in every object from a cluster, and in no manifest.
	savedField = regexp.MustCompile(`creationTimestamp"?: *["']?\d`)
)

// onlyQuotesManifests is true of a paste that has kubectl's text after the manifest that it is about.
func (w *walk) onlyQuotesManifests(at place, content io.Reader) bool {
	if w.Printed == nil || IsManifestName(at.path) {
		return false
	}
	head, _ := io.ReadAll(io.LimitReader(content, 64<<10)) // Any error comes again.
	return !savedField.Match(head) && printedHeading.Match(head)
}

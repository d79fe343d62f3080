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

package cli

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/internal/present/finding"
)

const recordingName = "recording.json"

// saveFile is where --save leads. Nothing but an earlier recording is ever lost there.
type saveFile struct {
	path string
	// isStream is true of a pipe, a device or an open descriptor. It is never removed or replaced, and is written once, at the end.
	isStream bool
	// hasRecording is true of a regular file that holds one.
	hasRecording bool
}

// findSaveFile also returns an error if a file is in the way.
func findSaveFile(path string) (saveFile, error) {
	if info, err := os.Stat(path); os.IsPathSeparator(path[len(path)-1]) || (err == nil && info.IsDir()) {
		path = filepath.Join(path, recordingName)
	}
	target, isDescriptor := followLinks(path)
	file := saveFile{path: target, isStream: isDescriptor}
	switch info, err := os.Stat(target); {
	case err != nil: // If it cannot be created either, writing will say why.
	case info.Mode()&(fs.ModeNamedPipe|fs.ModeDevice) != 0:
		file.isStream = true
	case info.Mode().IsRegular() && info.Size() == 0:
	case info.Mode().IsRegular() && !isDescriptor && holdsRecording(target):
		file.hasRecording = true
	default:
		return file, fmt.Errorf("%s exists and is not a recording that can be replaced; give --save another path", path)
	}
	return file, nil
}

var descriptorFolder = regexp.MustCompile(`^/(dev|proc/.+)/fd$`)

// followLinks also follows a link whose target does not exist. It stops at a descriptor, where /dev/stdout leads.
func followLinks(path string) (target string, isDescriptor bool) {
	const maxLinks = 40
	target = path
	for range maxLinks {
		folder, name := filepath.Split(target)
		folder, err := filepath.EvalSymlinks(cmp.Or(folder, "."))
		if err != nil {
			break
		}
		if descriptorFolder.MatchString(folder) {
			return filepath.Join(folder, name), true
		}
		link, err := os.Readlink(target)
		if err != nil {
			break
		}
		if target = link; !filepath.IsAbs(link) {
			target = folder + string(filepath.Separator) + link // Join would drop a link that has ".." after it.
		}
	}
	return target, false
}

func holdsRecording(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var list metav1.PartialObjectMetadataList
	decoder := json.NewDecoder(file)
	if decoder.Decode(&list) != nil || len(list.Items) == 0 {
		return false
	}
	_, err = decoder.Token()
	return errors.Is(err, io.EOF) && list.Items[0].Annotations[finding.RecordedAnnotation] != ""
}

// removeRecording keeps an earlier run's recording from passing for this one's, however this one ends.
func (f saveFile) removeRecording() error {
	if f.hasRecording && os.Remove(f.path) != nil {
		return os.Truncate(f.path, 0) // The file may be ours although its folder is not.
	}
	return nil
}

// replace takes one step, so that the file is whole whenever this process is killed.
func (f saveFile) replace(text []byte) error {
	folder, _ := filepath.Split(f.path)
	if err := os.MkdirAll(cmp.Or(folder, "."), 0o755); err != nil {
		return err
	}
	partial := f.path + "." + rand.Text()[:8] + ".partial"
	err := os.WriteFile(partial, text, 0o644)
	if err == nil {
		err = os.Rename(partial, f.path)
	}
	if err != nil {
		_ = os.Remove(partial) // It may not have been created.
	}
	return err
}

// send writes to a stream. A pipe that nobody reads must not hold up the step.
func (f saveFile) send(text []byte) error {
	stream, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	_ = stream.SetWriteDeadline(time.Now().Add(reportTimeout)) // Only those that can block have deadlines.
	_, err = stream.Write(text)
	return errors.Join(err, stream.Close())
}

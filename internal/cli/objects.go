package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/bootreport/bootreport/internal/check/inventory"
	"github.com/bootreport/bootreport/internal/check/skipped"
	"github.com/bootreport/bootreport/internal/input/logs"
	"github.com/bootreport/bootreport/internal/input/manifest"
	"github.com/bootreport/bootreport/internal/parse/audit"
	"github.com/bootreport/bootreport/internal/phrase"
)

// objectFiles reads saved objects and manifests into an inventory.
type objectFiles struct {
	*inventory.Inventory
	reader manifest.Reader
	stdin  *bufio.Reader
	// err is that of the first object that could not be added.
	err error
	// copies are temporary files.
	copies []string
}

// sniffedBytes is how much of a file says whether it holds objects. A YAML file may begin with a long comment.
const sniffedBytes = 16 << 10

func newObjectFiles(stdin io.Reader) *objectFiles {
	f := &objectFiles{Inventory: inventory.New(), stdin: bufio.NewReaderSize(stdin, sniffedBytes)}
	f.reader = manifest.Reader{Stdin: f.stdin, Recursive: true, MaxBytes: inventory.MaxBytes, MaxObjects: inventory.MaxObjects}
	return f
}

func (f *objectFiles) add(object manifest.Object) {
	if err := f.Add(object.Unstructured); err != nil && f.err == nil {
		f.err = fmt.Errorf("%s:%d: %s %s: %w", object.File, object.Line, object.GetKind(), object.GetName(), err)
	}
}

// readAmongLogs reads those files at the paths that hold objects, and returns the paths that have anything else.
func (f *objectFiles) readAmongLogs(paths []string) (others []string, err error) {
	for _, path := range paths {
		if path, err = f.rereadable(path); err != nil {
			return nil, err
		}
		hasOthers := false
		read := func(file string) error {
			if f.holdsObjects(file) {
				return f.reader.ReadFile(file, f.add)
			}
			hasOthers = true
			return nil
		}
		if info, statErr := os.Stat(path); path != stdinPath && statErr == nil && info.IsDir() {
			err = filepath.WalkDir(path+string(filepath.Separator), func(file string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return err
				}
				return read(file)
			})
		} else {
			err = read(path)
		}
		if err != nil {
			return nil, err
		}
		if hasOthers {
			others = append(others, path)
		}
	}
	return others, f.err
}

// rereadable returns a path as it is, or that of a copy if it is a pipe, as a shell's <(...) is.
func (f *objectFiles) rereadable(path string) (string, error) {
	if info, _ := os.Stat(path); path == stdinPath || info == nil || info.Mode()&fs.ModeNamedPipe == 0 {
		return path, nil
	}
	pipe, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer pipe.Close()
	file, err := os.CreateTemp("", "pipe-")
	if err != nil {
		return "", err
	}
	f.copies = append(f.copies, file.Name())
	_, err = io.Copy(file, pipe)
	return file.Name(), errors.Join(err, file.Close())
}

func (f *objectFiles) close() {
	for _, path := range f.copies {
		_ = os.Remove(path) // It is in the temporary folder.
	}
}

// holdsObjects goes by a file's beginning. Whoever reads it as a log reports why it cannot be read.
func (f *objectFiles) holdsObjects(path string) bool {
	var head []byte
	if path == stdinPath {
		head, _ = f.stdin.Peek(sniffedBytes)
	} else if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	} else if file, err := os.Open(path); err == nil {
		defer file.Close()
		head, _ = io.ReadAll(io.LimitReader(file, sniffedBytes))
	}
	return manifest.HoldsObjects(head)
}

func displayNames(paths []string) string {
	var names []string
	for _, path := range paths {
		names = append(names, phrase.Input(path))
	}
	return phrase.List(names, 3)
}

func (s *skippedCommand) readFiles(cmd *cobra.Command, paths []string) (e skipped.Evidence, source string, err error) {
	if err := refuseClusterFlags(cmd); err != nil {
		return e, "", err
	}
	files := newObjectFiles(cmd.InOrStdin())
	defer files.close()
	others, err := files.readAmongLogs(paths)
	if err != nil {
		return e, "", err
	}
	e = skipped.Evidence{Inventory: files.Inventory, Now: time.Now()}
	reports := files.Reports()
	if len(others) > 0 {
		s.logs.skipped = func(skip audit.Skip) { e.AddSkip(skip) }
		s.logs.warned = func(w logs.Warning) {
			files.Unread = append(files.Unread, fmt.Sprintf("Reading gave a warning: %s.", w))
		}
		switch judged, err := s.logs.judge(cmd.Context(), others, files.stdin, cmd.ErrOrStderr(), newReport("")); {
		case err == nil:
			e.Status = &judged.Status
		case len(reports) > 0 && errors.Is(err, logs.ErrNoAPIServer):
			say(cmd.ErrOrStderr(), "warning: %v", err)
		default:
			return e, "", err
		}
	}
	e.Narrowed = len(reports) > 0 && isNarrowed(reports[0])
	if e.Status == nil && len(reports) > 0 {
		e.Status, reports = &reports[0].Status, reports[1:]
	}
	if e.Status == nil {
		return e, "", errors.New("objects alone do not say when a webhook was down: add an audit log, kube-apiserver's log or a saved report")
	}
	for _, report := range reports {
		e.AddReport(&report.Status)
	}
	return e, displayNames(paths), nil
}

func readInventory(cmd *cobra.Command, paths []string) (*inventory.Inventory, error) {
	files := newObjectFiles(cmd.InOrStdin())
	return files.Inventory, errors.Join(files.reader.ReadAll(paths, files.add), files.err)
}

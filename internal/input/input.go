// Package input is the one reader of files, for every command. It opens files, folders and standard input, unpacks
// archives, decodes the text, and tells objects from everything else. The packages below it read what is in the text.
package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/bootreport/bootreport/internal/input/kubetext"
	"github.com/bootreport/bootreport/internal/input/manifest"
	"github.com/bootreport/bootreport/internal/phrase"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// ErrLimit is in the error of an input that is too large to be read.
var ErrLimit = manifest.ErrLimit

// Options say how to read. The zero value will do for files.
type Options struct {
	// Stdin is what the path "-" reads.
	Stdin io.Reader
	// Progress is told how many bytes have been read. The total is 0 if it is not known. It may be called while a
	// Visitor is running.
	Progress func(done, total int64)
	// Folders says which files a folder stands for.
	Folders Folders
	// Remedy is for Objects. It tells the user how to save some, if a path has none.
	Remedy string
}

// Folders is a rule for the files in a folder.
type Folders int

// The values of Folders.
const (
	// AllFiles are read, in all subfolders.
	AllFiles Folders = iota
	// AsKubectl reads the folder's own .json, .yaml and .yml files.
	AsKubectl
	// AsKubectlRecursive reads those of its subfolders too.
	AsKubectlRecursive
)

// Visitor is given what the files hold, on the caller's goroutine.
type Visitor struct {
	Objects *manifest.Scanner
	// Text is given each file that holds no objects, and each text between objects, as in kubectl cluster-info dump. If it is nil, a file
	// must hold objects if it was named, or if its name ends in .json, .yaml or .yml, and the others are passed over.
	Text func(*Text)
	// Printed, if set, is also given as much of each such file as Text reads, for what kubectl has printed in it.
	Printed *kubetext.Reader
	// Damaged is told of each part that cannot be read. If it returns an error, the walk ends with it.
	Damaged func(Damage) error
	// Done, if set, is called after each of the paths.
	Done func(Path) error
}

// Walk reads the files at paths, each of them once. A path that does not exist is an error before anything is read.
func Walk(ctx context.Context, paths []string, opts Options, visitor Visitor) error {
	w := &walk{Options: opts, Visitor: visitor}
	w.ctx, w.stop = context.WithCancelCause(ctx)
	defer w.stop(nil)
	var arguments []argument
	seen := sets.New[string]()
	for _, path := range paths {
		if seen.Has(path) {
			continue
		}
		seen.Insert(path)
		listed, err := w.list(path)
		if err != nil {
			return inFile(path, err)
		}
		arguments = append(arguments, listed)
	}
	for _, named := range arguments {
		for _, path := range named.files {
			if err := w.readPath(place{path: path, named: !named.isFolder}); err != nil {
				return inFile(path, err)
			}
		}
		if w.Done != nil {
			if err := w.Done(Path{Name: named.path, IsFolder: named.isFolder, samples: w.samples}); err != nil {
				return err
			}
		}
		w.samples = nil
	}
	return nil
}

// inFile names the file in an error that does not.
func inFile(path string, err error) error {
	if errors.As(err, new(Damage)) {
		return err
	}
	return fmt.Errorf("%s: %w", printable(phrase.Input(path)), withoutPath(err))
}

func withoutPath(err error) error {
	if pathError, ok := err.(*fs.PathError); ok { //nolint:errorlint // One that is wrapped is about another file.
		return pathError.Err
	}
	return err
}

// walk is the state of one Walk.
type walk struct {
	Options
	Visitor
	ctx context.Context
	// stop ends the walk with an error.
	stop context.CancelCauseFunc

	// samples are of the path that is being read.
	samples     []sample
	done, total int64
	expanded    [MaxNesting + 1]int64
}

func (w *walk) stopped() error { return context.Cause(w.ctx) }

// argument is one path that the user named.
type argument struct {
	path     string
	isFolder bool
	files    []string
}

// list finds the files at a path and adds up their sizes.
func (w *walk) list(path string) (argument, error) {
	named := argument{path: path, files: []string{path}}
	if path == Stdin {
		return named, nil
	}
	if strings.HasPrefix(path, "http://") || strings.HasPrefix(path, "https://") {
		return named, errors.New("it is a URL; download it, or pipe it to -")
	}
	info, err := os.Stat(path)
	if err != nil {
		return named, err
	}
	if !info.IsDir() {
		w.total += info.Size()
		return named, nil
	}
	named.isFolder, named.files = true, nil
	// The separator makes WalkDir enter a link to a folder. It follows no other, so it cannot loop.
	root := path + string(filepath.Separator)
	err = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			w.damaged(Damage{Path: file, Cause: err, InObjects: true})
		case entry.IsDir() && file != root && w.Folders == AsKubectl:
			return filepath.SkipDir
		case w.Folders != AllFiles && !slices.Contains([]string{".json", ".yaml", ".yml"}, filepath.Ext(file)):
		default:
			if info, err := os.Stat(file); err != nil {
				w.damaged(Damage{Path: file, Cause: err, InObjects: IsManifestName(file)})
			} else if info.Mode().IsRegular() {
				named.files, w.total = append(named.files, file), w.total+info.Size()
			}
		}
		return w.stopped()
	})
	return named, err
}

func (w *walk) readPath(at place) error {
	source := w.Stdin
	if at.path != Stdin {
		file, err := os.Open(at.path)
		if err != nil && at.named {
			return err
		} else if err != nil {
			w.damaged(Damage{Path: at.path, Cause: err, InObjects: IsManifestName(at.path)})
			return w.stopped()
		}
		defer file.Close()
		source = file
	}
	if source == nil {
		return errors.New("it is not open")
	}
	counted := &counter{walk: w, source: source}
	w.readAny(at, counted)
	if _, size, ok := regularFile(counted); ok {
		counted.advance(max(0, size-counted.count))
	}
	return w.stopped()
}

// counter reports progress through a file, and ends it when the walk is to end.
type counter struct {
	walk   *walk
	source io.Reader
	count  int64
}

func (c *counter) Read(p []byte) (int, error) {
	if err := c.walk.stopped(); err != nil {
		return 0, err
	}
	n, err := c.source.Read(p)
	c.advance(int64(n))
	return n, err
}

func (c *counter) advance(n int64) {
	w := c.walk
	c.count, w.done = c.count+n, w.done+n
	if w.Progress == nil {
		return
	}
	if w.done > w.total {
		w.Progress(w.done, 0)
	} else {
		w.Progress(w.done, w.total)
	}
}

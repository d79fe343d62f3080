// Package manifest reads Kubernetes objects from YAML and JSON files, and remembers where each one stands.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The limits of Read apply to all inputs together.
const (
	MaxBytes   = 64 << 20
	MaxObjects = 10_000
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Object is one object of a manifest.
type Object struct {
	*unstructured.Unstructured
	File string
	// Line is where its document begins. The items of a List share one, unless it is large.
	Line int
}

// String names the object and its place, as in "Secret app (app.yaml:3)".
func (o Object) String() string {
	name := o.GetName()
	if name == "" {
		name = o.GetGenerateName() + "*"
	}
	return fmt.Sprintf("%s %s (%s:%d)", o.GetKind(), name, o.File, o.Line)
}

// Read returns the objects in files, folders and standard input. As with kubectl, a folder stands for its .json, .yaml
// and .yml files, and for those of its subfolders only if recursive is set. An input without any object is an error:
// it usually means that the command which should have written it failed.
func Read(paths []string, recursive bool, stdin io.Reader) ([]Object, error) {
	var objects []Object
	r := Reader{Stdin: stdin, Recursive: recursive, MaxBytes: MaxBytes, MaxObjects: MaxObjects}
	err := r.ReadAll(paths, func(o Object) { objects = append(objects, o) })
	if err != nil {
		return nil, err
	}
	return objects, nil
}

// Reader is Read for a caller that keeps little of each object. Its limits apply to all that it reads.
type Reader struct {
	Stdin                io.Reader
	Recursive            bool
	MaxBytes, MaxObjects int

	bytesRead, objectsRead int
}

// ReadAll gives visit the objects at the paths, each of which must have one.
func (r *Reader) ReadAll(paths []string, visit func(Object)) error {
	for i, path := range paths {
		if slices.Contains(paths[:i], path) {
			continue
		}
		files, err := filesOf(path, r.Recursive)
		if err != nil {
			return err
		}
		countBefore := r.objectsRead
		for _, file := range files {
			if err := r.ReadFile(file, visit); err != nil {
				return err
			}
		}
		if r.objectsRead == countBefore {
			return fmt.Errorf("%s has no Kubernetes object", displayName(path))
		}
	}
	return nil
}

func filesOf(path string, recursive bool) ([]string, error) {
	if path == Stdin {
		return []string{path}, nil
	}
	if strings.HasPrefix(path, "http://") || strings.HasPrefix(path, "https://") {
		return nil, fmt.Errorf("%s is a URL; download it, or pipe it to -f -", path)
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	// With the separator, a link to a folder is followed.
	root := path + string(filepath.Separator)
	var files []string
	err = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && file != root && !recursive:
			return filepath.SkipDir
		case !entry.IsDir() && slices.Contains([]string{".json", ".yaml", ".yml"}, filepath.Ext(file)):
			files = append(files, file)
		}
		return nil
	})
	return files, err
}

func displayName(path string) string {
	if path == Stdin {
		return "stdin"
	}
	return path
}

// ReadFile gives visit the objects in one file, or in standard input.
func (r *Reader) ReadFile(path string, visit func(Object)) error {
	source, name := r.Stdin, displayName(path)
	var content bytes.Buffer
	if path != Stdin {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		source = file
		if info, err := file.Stat(); err == nil {
			content.Grow(int(min(info.Size(), int64(r.MaxBytes))) + bytes.MinRead)
		}
	}
	// PowerShell's > writes UTF-16 with a byte order mark.
	source = transform.NewReader(source, unicode.BOMOverride(transform.Nop))
	if _, err := content.ReadFrom(io.LimitReader(source, int64(r.MaxBytes-r.bytesRead+1))); err != nil {
		return fmt.Errorf("reading %s: %w", name, err)
	}
	r.bytesRead += content.Len()
	if r.bytesRead > r.MaxBytes {
		return fmt.Errorf("%s: the manifests are larger than %d MiB in all", name, r.MaxBytes>>20)
	}
	return r.ReadText(name, content.Bytes(), visit)
}

// ReadText gives visit the objects in some UTF-8, which it may change. Its errors begin with the name and a colon.
func (r *Reader) ReadText(name string, text []byte, visit func(Object)) error {
	for document := range decodeAll(slices.Collect(documents(text))) {
		objects, err := document.objects, document.err
		if err != nil {
			line := document.line
			if located, ok := errors.AsType[lineError](err); ok {
				line = located.line
			}
			return fmt.Errorf("%s:%d: %w", name, line, err)
		}
		for _, object := range objects {
			visit(Object{Unstructured: object, File: name, Line: document.line})
		}
		r.objectsRead += len(objects)
		if r.objectsRead > r.MaxObjects {
			return fmt.Errorf("%s: the manifests have more than %d objects in all", name, r.MaxObjects)
		}
	}
	return nil
}

var (
	opensObjects = regexp.MustCompile(`\A\s*\{\s*"(apiVersion|kind|items|metadata)"\s*:|\A(\s*(#.*|---)\r?\n)*\s*(apiVersion|kind|items|metadata):`)
	auditVersion = regexp.MustCompile(`apiVersion"?\s*:\s*"?audit\.k8s\.io/|"auditID"`)
)

// HoldsObjects tells a file of objects from a log, by its beginning.
func HoldsObjects(head []byte) bool {
	head, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), head)
	// A log export can also begin with "items" or "metadata".
	return opensObjects.Match(head) && bytes.Contains(head, []byte("apiVersion")) && !auditVersion.Match(head)
}

// Package manifest streams Kubernetes objects out of YAML and JSON, and remembers where each one stands. A list is cut
// into its items before anything is parsed, so memory does not grow with the size of a file, unless the items of a
// typed list have to wait for its kind.
package manifest

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// MaxBytes bounds the text of all objects together, and so the memory of what a caller keeps of them.
	MaxBytes = 2 << 30
	// MaxDocument bounds one object. An apiserver takes no request over 3 MiB, and the rest is for indentation.
	MaxDocument = 16 << 20
	// MaxValues bounds the lines, commas, brackets and dashes of one object. Parsed, a value takes a hundred times the memory of its text.
	MaxValues = 300_000
	// MaxDocuments bounds the documents and list items of all files together, even the empty ones, which MaxBytes hardly does.
	MaxDocuments = 1_000_000
	// MaxAliased bounds what YAML's aliases add to all files together. A few lines of them can stand for gigabytes.
	MaxAliased = 16 << 20
	// maxDamages is how many objects of one file may be damaged. Past that, the file is of no use, and only costs time.
	maxDamages = 10_000
	// maxNestedLists is how many lists may stand inside one another. Each costs another pass over its items.
	maxNestedLists = 3

	// batchBytes of text are parsed side by side.
	batchBytes = 256 << 10
)

// ErrLimit is in the errors after which nothing more is read.
var ErrLimit = errors.New("over the limit")

// Scanner reads any number of files, one at a time. Its limits apply to all of them together.
type Scanner struct {
	// Wants, if set, says which kinds are of use. The others are passed over, where possible without being parsed.
	Wants func(kind string) bool
	// Visit is given each object, in order. It must not keep the item.
	Visit func(*Item) error
	// WholeSecrets is for a caller that sends them to a cluster. Otherwise a Secret loses its data before it is parsed,
	// and is passed over if the rest cannot be.
	WholeSecrets bool
	// MaxBytes, if set, replaces the constant.
	MaxBytes int64

	// Files counts those that have been scanned.
	Files int

	buffer    *bufio.Reader
	bytes     int64
	documents int
	aliased   atomic.Int64
}

// Source is one file.
type Source struct {
	Name string
	// Text is UTF-8, with \n for every line end.
	Text io.Reader
	// Size is its length, or 0 if that is not known.
	Size int64
	// Damaged is told of each document that cannot be used, and of each error of Visit. If it returns nil, the scan goes on.
	Damaged func(line int, cause error) error
	// Between, if set, is given each text between the objects. isPodLog is true of a log of kubectl cluster-info dump, with its heading.
	Between func(firstLine int, text io.Reader, isPodLog bool)
}

// Scan visits the objects of one file.
func (s *Scanner) Scan(source Source) error {
	s.Files++
	f := &file{Scanner: s, Source: source}
	limit := cmp.Or(s.MaxBytes, MaxBytes)
	if s.buffer == nil {
		s.buffer = bufio.NewReaderSize(nil, 32<<10)
	}
	s.buffer.Reset(source.Text)
	c := &cutter{text: s.buffer, line: 1, room: limit - s.bytes, emit: f.add, between: source.Between}
	c.errNoRoom = fmt.Errorf("%w of %d MiB of objects in all", ErrLimit, limit>>20)
	// A dump begins with its Nodes, and most of it may be logs.
	if _, head := c.peekLine(); source.Size > c.room && !bytes.Contains(head, []byte("NodeList")) {
		return c.errNoRoom
	}
	err := c.cutAll()
	s.bytes = limit - c.room
	// What was cut before an error is whole.
	if flushErr := f.flush(); flushErr != nil {
		return flushErr
	}
	if located, isDamage := errors.AsType[lineError](err); isDamage && f.err == nil {
		return f.damaged(located.line, located.cause)
	}
	return err
}

// lineError is a cause with the number of its line in the file.
type lineError struct {
	line  int
	cause error
}

func (e lineError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.cause) }

// file turns the pieces of one file into items.
type file struct {
	*Scanner
	Source
	// err ended the scan.
	err     error
	damages int

	batch     []piece
	batchSize int
	// listType is that of the list whose items are being read, as far as it is known.
	listType metav1.TypeMeta
	// untyped are the items that wait for it, because a typed list such as a PodList may name its kind last.
	untyped []untypedItem
}

type untypedItem struct {
	line int
	json []byte
}

func (f *file) add(p piece) error {
	f.documents++
	p.checkKeys()
	switch {
	case f.documents > MaxDocuments:
		f.err = fmt.Errorf("%w of %d documents and list items in all; save fewer namespaces", ErrLimit, MaxDocuments)
	case len(p.text) == 0 && p.err == nil:
	case p.isObject() && f.ignores(p.Kind):
	default:
		if !f.WholeSecrets && p.mayBeSecret() {
			p.dropData()
		}
		f.batch, f.batchSize = append(f.batch, p), f.batchSize+len(p.text)
		if f.batchSize >= batchBytes {
			return f.flush()
		}
	}
	return f.err
}

func (f *file) ignores(kind string) bool {
	return f.Wants != nil && cannotBeList(kind) && !f.Wants(kind)
}

func (f *file) flush() error {
	var parsing sync.WaitGroup
	var taken atomic.Int64
	for range min(runtime.GOMAXPROCS(0), len(f.batch)) {
		parsing.Go(func() {
			for i := taken.Add(1) - 1; i < int64(len(f.batch)); i = taken.Add(1) - 1 {
				f.batch[i].parse(&f.aliased)
			}
		})
	}
	parsing.Wait()
	for i := 0; i < len(f.batch) && f.err == nil; i++ {
		f.err = f.take(&f.batch[i])
	}
	clear(f.batch)
	f.batch, f.batchSize = f.batch[:0], 0
	return f.err
}

// take is given the pieces in order, parsed.
func (f *file) take(p *piece) error {
	switch {
	case p.err != nil && p.hasLostData && !errors.Is(p.err, ErrLimit):
	case p.err != nil:
		return f.damaged(p.line, p.err)
	case p.role == listOpening:
		f.listType, f.untyped = p.TypeMeta, nil
	case p.role == listItem && p.TypeMeta == metav1.TypeMeta{} && (f.listType.Kind == "" || f.listType.APIVersion == ""):
		f.untyped = append(f.untyped, untypedItem{p.line, p.json})
	case p.role == listItem:
		return f.visit(p, f.listType, 1)
	case p.role == listClosing:
		return f.closeList(p)
	case string(p.json) != "null":
		return f.visit(p, metav1.TypeMeta{}, 0)
	}
	return nil
}

func (f *file) closeList(list *piece) error {
	untyped := f.untyped
	f.listType, f.untyped = metav1.TypeMeta{}, nil
	if cannotBeList(list.Kind) {
		return f.damaged(list.line, fmt.Errorf("the %s has items, which kubectl takes only from a list", list.Kind))
	}
	// Talos and OpenShift Insights save objects as client-go gives them, with no type at all.
	isWhole := !list.brokeOff && (list.Kind != "" || list.APIVersion == "")
	for i := 0; i < len(untyped) && (list.APIVersion == "" || list.Kind != ""); i++ {
		if err := f.visit(&piece{line: untyped[i].line, json: untyped[i].json}, list.TypeMeta, 1); err != nil {
			return err
		}
	}
	err := f.visitItems(list, 0)
	if err == nil && !isWhole {
		return f.damaged(list.line, errors.New("the list has no kind; it may be truncated"))
	}
	return err
}

// visit takes an object or a list, which stands in depth lists. An item may leave its type to the list.
func (f *file) visit(p *piece, list metav1.TypeMeta, depth int) error {
	if (p.TypeMeta == metav1.TypeMeta{}) && list.Kind != "List" {
		p.Kind, p.APIVersion = strings.TrimSuffix(list.Kind, "List"), list.APIVersion
	}
	if p.Kind == "" {
		p.TypeMeta = cmp.Or(typeByFields(p.json), p.TypeMeta)
	}
	switch {
	case p.json[0] != '{':
		return f.damaged(p.line, errors.New("not a Kubernetes object: it needs the fields apiVersion, kind and metadata"))
	case p.isList():
		return f.visitItems(p, depth)
	case f.ignores(p.Kind):
		return nil
	}
	if err := f.Visit(&Item{TypeMeta: p.TypeMeta, File: f.Name, Line: p.line, Listed: depth > 0, piece: p, aliased: &f.aliased}); err != nil {
		return f.damaged(p.line, err)
	}
	return nil
}

// visitItems takes the items that were not cut out of a list.
func (f *file) visitItems(list *piece, depth int) error {
	items, err := list.items()
	if depth == maxNestedLists {
		err = fmt.Errorf("more than %d lists stand inside one another", maxNestedLists)
	}
	if err != nil {
		return f.damaged(list.line, err)
	}
	for _, text := range items {
		item := piece{line: list.line, json: text, TypeMeta: typeOf(text)}
		if err := f.visit(&item, list.TypeMeta, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (f *file) damaged(line int, cause error) error {
	if located, ok := errors.AsType[lineError](cause); ok {
		line, cause = located.line, located.cause
	}
	if errors.Is(cause, ErrLimit) {
		return cause
	}
	if f.damages++; f.damages > maxDamages {
		return fmt.Errorf("%w of %d damaged objects in one file; in line %d: %w", ErrLimit, maxDamages, line, cause)
	}
	return f.Damaged(line, cause)
}

package logs

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/bootreport/bootreport/internal/phrase"
)

const (
	// MaxNesting is how many layers of archives and compression may surround a log. A .tar.gz is two.
	MaxNesting = 6
	// MaxExpanded is how many bytes archives may unpack to.
	MaxExpanded = 16 << 30
	// MaxRatio is how many times its own size the input may unpack to, once past ratioFloor. Logs reach about 30.
	MaxRatio   = 500
	ratioFloor = 256 << 20
)

// place is where some bytes were found.
type place struct {
	// path goes on through archives as if they were folders.
	path  string
	depth int
}

func (p place) inside() place { return place{p.path, p.depth + 1} }

func (p place) member(name string) place {
	return place{phrase.Input(p.path) + "/" + name, p.depth + 1}
}

// readAny reads a log or an archive. Content decides which, not the name.
func (r *reader) readAny(at place, source io.Reader) {
	const tarMagicAt = 257
	if at.depth > MaxNesting {
		r.stop(fmt.Errorf("%w of %d archives inside one another; unpack it first", ErrLimit, MaxNesting))
		return
	}
	buffered := bufio.NewReader(source)
	// bufio hands an error out once, so one that Peek met is put back.
	head, err := buffered.Peek(buffered.Size())
	var content io.Reader = buffered
	if err != nil {
		content = io.MultiReader(bytes.NewReader(head), failedReader{err})
	}
	switch magic := string(head); {
	case startsWith(magic, "\x1f\x8b"):
		err = r.readGzip(at, content)
	case startsWith(magic, "BZh") && startsWith(magic[min(4, len(magic)):], "1AY&SY"):
		err = r.unpack(at.inside(), bzip2.NewReader(content))
	case startsWith(magic, "PK\x03\x04", "PK\x05\x06"):
		err = r.readZip(at, source, content)
	case startsWith(magic[min(tarMagicAt, len(magic)):], "ustar\x00", "ustar  \x00"):
		err = r.readTar(at, content)
	case startsWith(magic, "\xfd7zXZ\x00", "\x28\xb5\x2f\xfd", "7z\xbc\xaf"):
		err = errors.New("xz, zstd and 7z are not read; unpack it first")
	default:
		r.readFile(at, head, content)
		return
	}
	r.damaged(at, 0, err)
}

func startsWith(text string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }

// damaged warns that a file could not be read beyond some point.
func (r *reader) damaged(at place, line int, err error) {
	if err == nil || r.stopped() != nil {
		return
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it is truncated")
	}
	err = errors.New(printable(withoutPath(err).Error()))
	warning := Warning{Path: at.path, Line: line, Text: "not read from here on: " + err.Error()}
	if r.outcome.damage == nil {
		r.outcome.damage, r.outcome.warning = err, warning
	} else {
		r.warn(warning)
	}
}

func (r *reader) unpack(at place, source io.Reader) error {
	r.readAny(at, &expansion{reader: r, source: source, depth: min(at.depth, MaxNesting)})
	return r.stopped()
}

func (r *reader) readGzip(at place, source io.Reader) error {
	content, err := gzip.NewReader(source)
	if err != nil {
		return err
	}
	return r.unpack(at.inside(), content)
}

func (r *reader) readTar(at place, source io.Reader) error {
	archive := tar.NewReader(source)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// A checksum around the archive is verified only at its end.
			_, err = io.Copy(io.Discard, source)
			return err
		}
		if err == nil && header.FileInfo().Mode().IsRegular() {
			err = r.unpack(at.member(header.Name), archive)
		}
		if err != nil {
			return err
		}
	}
}

// readZip needs to seek, since a zip's index is at its end. What is not a file already is copied to one.
func (r *reader) readZip(at place, source, content io.Reader) error {
	file, size, ok := regularFile(source)
	if input, _ := source.(*counter); ok {
		input.advance(max(0, size-input.count))
	} else {
		var err error
		if file, err = os.CreateTemp("", "bootreport-*.zip"); err != nil {
			return err
		}
		defer os.Remove(file.Name())
		defer file.Close()
		if size, err = io.Copy(file, content); err != nil {
			return err
		}
	}
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return fmt.Errorf("it is truncated or damaged: %w", err)
	}
	for _, member := range archive.File {
		if !member.Mode().IsRegular() {
			continue
		}
		content, err := member.Open()
		if err != nil {
			r.damaged(at.member(member.Name), 0, err)
			continue
		}
		if err := errors.Join(r.unpack(at.member(member.Name), content), content.Close()); r.stopped() != nil {
			return err
		}
	}
	return nil
}

func regularFile(source io.Reader) (*os.File, int64, bool) {
	if c, ok := source.(*counter); ok {
		if file, ok := c.source.(*os.File); ok {
			if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
				return file, info.Size(), true
			}
		}
	}
	return nil, 0, false
}

// expansion counts what comes out of an archive, and ends the Read at the limits. Each depth has its own count, since
// the bytes of a .tar.gz come out twice.
type expansion struct {
	reader *reader
	source io.Reader
	depth  int
}

func (e *expansion) Read(p []byte) (int, error) {
	r := e.reader
	if err := r.stopped(); err != nil {
		return 0, err
	}
	n, err := e.source.Read(p)
	r.expanded[e.depth] += int64(n)
	switch size := r.expanded[e.depth]; {
	case size > MaxExpanded:
		r.stop(fmt.Errorf("%w of %d GiB unpacked; unpack it and name the apiserver's logs", ErrLimit, MaxExpanded>>30))
	case size > ratioFloor && size/MaxRatio > r.done:
		r.stop(fmt.Errorf("%w: it unpacks to more than %d times its size, which no log does", ErrLimit, MaxRatio))
	}
	return n, err
}

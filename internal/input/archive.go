package input

import (
	"archive/tar"
	"archive/zip"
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
	// MaxNesting is how many layers of archives and compression may surround a file. A .tar.gz is two. An archive can
	// hold itself, so there must be a limit.
	MaxNesting = 6
	// MaxExpanded is how many bytes archives may unpack to. It ends a decompression bomb that stays under MaxRatio.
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
	// named is true if the user named this very file, and not a folder or an archive that holds it.
	named bool
}

func (p place) inside() place { return place{p.path, p.depth + 1, p.named} }

func (p place) member(name string) place {
	return place{phrase.Input(p.path) + "/" + name, p.depth + 1, false}
}

// readAny reads a file that may be an archive. Content decides which, not the name.
func (w *walk) readAny(at place, source io.Reader) {
	const tarMagicAt = 257
	if w.Text != nil && holdsOnlyData(at) {
		return
	}
	if at.depth > MaxNesting {
		w.stop(fmt.Errorf("%w of %d archives inside one another; unpack it first", ErrLimit, MaxNesting))
		return
	}
	peeked := &recorder{source: source}
	head, _ := io.ReadAll(io.LimitReader(peeked, tarMagicAt+8)) // Any error comes again from content.
	content := peeked.replay()
	var err error
	hasMembers := false
	switch magic := string(head); {
	case startsWith(magic, "\x1f\x8b"):
		err = w.readGzip(at, content)
	case startsWith(magic, "BZh") && startsWith(magic[min(4, len(magic)):], "1AY&SY"):
		err = w.unpack(at.inside(), bzip2.NewReader(content))
	case startsWith(magic, "PK\x03\x04", "PK\x05\x06"):
		hasMembers, err = true, w.readZip(at, source, content)
	case startsWith(magic[min(tarMagicAt, len(magic)):], "ustar\x00", "ustar  \x00"):
		hasMembers, err = true, w.readTar(at, content)
	case startsWith(magic, "\xfd7zXZ\x00"):
		err = errors.New("it is packed with xz; unpack it first: xz --decompress FILE")
	case startsWith(magic, "\x28\xb5\x2f\xfd"):
		err = errors.New("it is packed with zstd; unpack it first: zstd --decompress FILE")
	case startsWith(magic, "7z\xbc\xaf", "Rar!\x1a\x07"):
		err = errors.New("it is packed with 7-Zip or RAR; unpack it first: 7z x FILE")
	default:
		_, size, _ := regularFile(source)
		w.readFile(at, head, content, size)
		return
	}
	w.brokeOff(at.path, 0, err, hasMembers)
}

func startsWith(text string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

func (w *walk) unpack(at place, source io.Reader) error {
	w.readAny(at, &expansion{walk: w, source: source, depth: min(at.depth, MaxNesting)})
	return w.stopped()
}

func (w *walk) readGzip(at place, source io.Reader) error {
	content, err := gzip.NewReader(source)
	if err != nil {
		return err
	}
	return w.unpack(at.inside(), content)
}

func (w *walk) readTar(at place, source io.Reader) error {
	archive := tar.NewReader(source)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// A checksum around the archive is verified only at its end.
			_, err = io.Copy(io.Discard, source)
			return err
		}
		if err == nil && header.FileInfo().Mode().IsRegular() {
			err = w.unpack(at.member(header.Name), archive)
		}
		if err != nil {
			return err
		}
	}
}

// readZip needs to seek, since a zip's index is at its end. What is not a file already is copied to one.
func (w *walk) readZip(at place, source, content io.Reader) error {
	file, size, ok := regularFile(source)
	if counted, _ := source.(*counter); ok {
		counted.advance(max(0, size-counted.count))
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
			w.brokeOff(at.member(member.Name).path, 0, err, false)
			continue
		}
		if err := errors.Join(w.unpack(at.member(member.Name), content), content.Close()); w.stopped() != nil {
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

// expansion counts what comes out of an archive, and ends the walk at the limits. Each depth has its own count, since
// the bytes of a .tar.gz come out twice.
type expansion struct {
	walk   *walk
	source io.Reader
	depth  int
}

func (e *expansion) Read(p []byte) (int, error) {
	w := e.walk
	if err := w.stopped(); err != nil {
		return 0, err
	}
	n, err := e.source.Read(p)
	w.expanded[e.depth] += int64(n)
	switch size := w.expanded[e.depth]; {
	case size > MaxExpanded:
		w.stop(fmt.Errorf("%w of %d GiB unpacked; unpack it and name the apiserver's logs", ErrLimit, MaxExpanded>>30))
	case size > ratioFloor && size/MaxRatio > w.done:
		w.stop(fmt.Errorf("%w: it unpacks to more than %d times its size, which no log does", ErrLimit, MaxRatio))
	}
	return n, err
}

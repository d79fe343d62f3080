package manifest

import (
	"bytes"
	"errors"
	"io"
	"math"
	"regexp"
)

// An aside is a line that stands beside objects which were copied from a terminal or a page: a prompt, kubectl's stderr or a
// Markdown fence. It ends a document, and any text may follow it.

// These lines are in the output of kubectl cluster-info dump, beside the objects.
const (
	dumpLogStart = "==== START logs for "
	dumpLogEnd   = "==== END logs for "
	dumpEnd      = "Cluster info dumped"
)

// ToolError is the pattern of the words with which kubectl or a similar tool begins an error.
const ToolError = `(Error from server\b|(?i:error): |The connection to the server |Unable to connect to the server)`

// byteOrderMark stands where files were joined.
const byteOrderMark = "\ufeff"

var (
	anyKey = regexp.MustCompile(`^[\w./-]+[ \t]*:(\s|$)`)
	fence  = regexp.MustCompile("^(```|~~~|EOF$|" + dumpEnd + ")")
	// A prompt is known by its last character, or else by its command.
	prompt = regexp.MustCompile(`^\S*[$#%❯➜λ»](\s|$)|^([\[(~/]|PS |\S*[@:]|[^\x00-\x7f]).*[$#%>❯λ»](\s|$)|` +
		`(^|[\s>])(kubectl|oc|k|helm|kustomize|flux)(\.exe)? +[a-z-]`)
	klogLine = regexp.MustCompile(`^[IWEF]\d{4} \d\d:\d\d:\d\d\.\d+ +\d+ `)
	// opensPrintout matches the heading of one of kubectl's tables, of a description, or of a log among others.
	opensPrintout = regexp.MustCompile(`^(?:(?:NAMESPACE|NAME|LAST SEEN) {2,}[A-Z]|Name: {2,}\S+$|==> .* <==$)`)
	// A warning loses no object, and nor does the answer that there is none.
	warning = regexp.MustCompile(`^((?i:warning): |No resources found|Error from server \((NotFound|BadRequest)\)|` +
		`error: the server doesn't have a resource type|Flag --\S+ has been deprecated|Defaulted container )`)
	failure = regexp.MustCompile(`^` + ToolError)

	// ErrNotText is the damage in a file of objects that has a NUL. Passed over as prose, it could hide any object.
	ErrNotText    = errors.New("it is binary, or UTF-16 without a byte order mark; convert that, as with: iconv -f UTF-16LE -t UTF-8 FILE")
	errToolFailed = errors.New("this is an error from kubectl or a similar tool, so objects may be missing; read it, and save them again")
)

// mayBeAside spares nearly every line of an object the patterns.
func mayBeAside(line []byte) bool {
	return len(line) > 0 && bytes.IndexByte([]byte(`-#"'{}]`), line[0]) < 0
}

// isAside takes a line without its indentation and its end.
func isAside(line []byte) bool {
	return mayBeAside(line) && !klogLine.Match(line) &&
		(warning.Match(line) || failure.Match(line) || (!anyKey.Match(line) && (fence.Match(line) || prompt.Match(line))))
}

// skipWarnings passes over what stderr has put into the middle of a document.
func (c *cutter) skipWarnings() {
	if ahead := c.peek(1); len(ahead) == 0 || (ahead[0] != 'W' && ahead[0] != 'I' && ahead[0] != 'E') {
		return
	}
	length, lines := 0, 0
	for line := range bytes.Lines(c.peek(4 << 10)) {
		if warning.Match(line) || klogLine.Match(line) {
			length, lines = length+len(line), lines+1
			continue
		}
		if line[0] == ' ' || opensItem(line) {
			c.discard(length)
			c.line += lines
		}
		return
	}
}

var (
	// opensDocument matches what no other text is expected to begin with. Keys with a capital are in kubectl describe and
	// Helm's status. Next to a small one they are more likely a mistake, which must not be passed over.
	opensDocument = regexp.MustCompile(`^(?:[A-Z]\w*:.*\n)*[ \t-]*["']?[a-z][\w./-]*["']?[ \t]*:(\s|$)|^[ \t]*([{&!?]|\[\s*[{\]])`)
	// opensObject is for the middle of a text, where a log or kubectl describe has other keys.
	opensObject    = regexp.MustCompile(`^(- |\{\s*)?["']?(apiVersion|kind|metadata|items|spec|webhooks)["']?:|^\{\s*$`)
	opensLogRecord = regexp.MustCompile(`^\{"(ts|level|time|log)":|^\{"kind":"Event","apiVersion":"audit\.`)
	namesVersion   = regexp.MustCompile(`(?i)apiVersion["']?:`)
)

// passage follows a text that stands before, between or after objects, to find where they begin.
type passage struct {
	// isDropped is true if nobody reads the text. Then it ends at whatever could be a part of an object.
	isDropped bool
	// inText is false at the start, and after an aside or a separator.
	inText bool
	// inProse is true after a line of prose, or of kubectl describe.
	inProse bool
	// textLines counts the lines that are neither asides nor klog's, as some of kubectl's are.
	textLines int
}

// endsAt takes a line without its end.
func (p *passage) endsAt(line []byte) bool {
	rest := bytes.TrimLeft(line, " \t")
	// Markdown's other way to set off code is to indent it, after an empty line.
	opensCode := !p.inProse && bytes.HasPrefix(rest, []byte("apiVersion:"))
	switch p.inProse = false; {
	case isEmpty(rest):
		return false
	case bytes.HasPrefix(line, []byte(dumpLogStart)), bytes.HasPrefix(line, []byte(byteOrderMark)):
		return true
	case klogLine.Match(line), opensLogRecord.Match(line):
		p.inText = true
		return false
	case isAside(rest), string(bytes.TrimSpace(rest)) == "---":
		p.inText = false
		return false
	case opensCode, opensObject.Match(line), (p.isDropped || !p.inText) && opensDocument.Match(line), p.isDropped && namesVersion.Match(line):
		return true
	}
	p.inText, p.inProse, p.textLines = true, true, p.textLines+1
	return false
}

// passText hands on the text up to the next objects, unless it has nothing but asides.
func (c *cutter) passText() error {
	follower, first := passage{isDropped: c.between == nil}, c.line
	var damage piece
	text := &section{cutter: c}
	text.endsBefore = func() bool {
		line := c.peekText()
		switch {
		case damage.err != nil:
		case follower.isDropped && bytes.IndexByte(line, 0) >= 0:
			damage = piece{line: c.line, err: ErrNotText}
		// Later in a text, such words are a log's own.
		case (follower.textLines == 0 || !follower.inText) && failure.Match(line) && !warning.Match(line):
			damage = piece{line: c.line, err: errToolFailed}
		}
		return follower.endsAt(line) && c.line > first
	}
	for !follower.inText && !text.ended && text.unread.Len() < MaxDocument {
		text.addLine()
	}
	if follower.inText {
		c.pass(first, text, false)
	}
	if damage.err != nil {
		return c.emit(damage)
	}
	return nil
}

// passLog hands on one log of a dump, up to and with the line that ends it.
func (c *cutter) passLog() error {
	log := &section{cutter: c}
	// A log need not end in a newline.
	log.endsBefore = func() bool { return bytes.Contains(log.last, []byte(dumpLogEnd)) }
	room := c.room
	c.room = math.MaxInt64
	c.pass(c.line, log, true)
	if c.room = room; !log.endsBefore() {
		return lineError{c.line, errTruncated}
	}
	return nil
}

func (c *cutter) pass(firstLine int, text *section, isPodLog bool) {
	if c.between != nil {
		room := c.room
		c.room = math.MaxInt64
		defer func() { c.room = room }()
		c.between(firstLine, text, isPodLog)
	}
	_, _ = io.Copy(io.Discard, text) // The cutter has any error too.
}

// section reads whole lines of a cutter's text.
type section struct {
	*cutter
	// endsBefore is asked once before each line.
	endsBefore func() bool
	last       []byte
	unread     bytes.Buffer
	ended      bool
}

// addLine adds to unread, unless the text ends here.
func (s *section) addLine() {
	if s.ended = len(s.peek(1)) == 0 || s.endsBefore(); !s.ended {
		s.last = s.readLine(s.last[:0])
		s.unread.Write(s.last)
	}
}

func (s *section) Read(p []byte) (int, error) {
	for !s.ended && s.unread.Len() < len(p) {
		s.addLine()
	}
	return s.unread.Read(p)
}

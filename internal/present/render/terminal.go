package render

import (
	"cmp"
	"io"
	"strings"

	"golang.org/x/text/width"
)

// The widths between which the text views lay themselves out. Prose stops at maxProse, since longer lines read badly.
const (
	minWidth = 40
	maxWidth = 240
	maxProse = 120
)

// terminal gathers lines of text that fit a width.
type terminal struct {
	strings.Builder
	width int
	color bool
}

func newTerminal(opts Options) *terminal {
	return &terminal{width: min(max(cmp.Or(opts.Width, 100), minWidth), maxWidth), color: opts.Color}
}

// The sixteen basic colours follow the user's theme, so they read on light and dark alike.
var escapes = map[tone]string{good: "32", bad: "31", warn: "33", info: "34", etcd: "35", work: "36", timer: "35", muted: "2", heading: "1"}

func (t *terminal) colored(tone tone, text string) string {
	if !t.color || tone == plain || strings.TrimSpace(text) == "" {
		return text
	}
	return "\x1b[" + escapes[tone] + "m" + text + "\x1b[0m"
}

func (t *terminal) line(parts ...string) {
	t.WriteString(strings.TrimRight(strings.Join(parts, ""), " ") + "\n")
}

// section starts a part of the view, with a remark beside its title if there is room.
func (t *terminal) section(title, remark string) {
	t.line()
	t.line(t.colored(heading, title), "  ", t.colored(muted, clip(remark, t.width-len(title)-2)))
}

// item writes text behind a bullet, wrapped and indented to stay clear of it.
func (t *terminal) item(bulletTone tone, bullet string, textTone tone, text string) {
	lead := t.colored(bulletTone, bullet)
	for _, line := range wrap(text, min(t.width, maxProse)-columns(bullet)) {
		t.line(lead, t.colored(textTone, line))
		lead = strings.Repeat(" ", columns(bullet))
	}
}

func (t *terminal) flush(w io.Writer) error {
	_, err := io.WriteString(w, t.String())
	return err
}

// wrap breaks at spaces, and inside a word only if it is longer than a line.
func wrap(text string, limit int) []string {
	var lines []string
	line := ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && columns(line)+1+columns(word) <= limit {
			line += " " + word
			continue
		}
		if line != "" {
			lines = append(lines, line)
		}
		for line = word; ; {
			head := prefix(line, max(limit, 2))
			if head == line {
				break
			}
			lines, line = append(lines, head), line[len(head):]
		}
	}
	if line != "" {
		lines = append(lines, line)
	}
	return lines
}

// columns is the width of text on a terminal.
func columns(text string) int {
	n := 0
	for _, r := range text {
		n += runeColumns(r)
	}
	return n
}

func runeColumns(r rune) int {
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

func prefix(text string, limit int) string {
	for i, r := range text {
		limit -= runeColumns(r)
		if limit < 0 {
			return text[:i]
		}
	}
	return text
}

func clip(text string, limit int) string {
	switch {
	case columns(text) <= limit:
		return text
	case limit < 1:
		return ""
	default:
		return prefix(text, limit-1) + "…"
	}
}

// padRight makes text exactly n columns wide.
func padRight(text string, n int) string {
	text = clip(text, n)
	return text + strings.Repeat(" ", max(0, n-columns(text)))
}

func padLeft(text string, n int) string {
	text = clip(text, n)
	return strings.Repeat(" ", max(0, n-columns(text))) + text
}

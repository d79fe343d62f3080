package logfmt

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func scanAll(s *Scanner, source io.Reader) (lines []string) {
	for s.Reset(source, 1); s.Scan(&testBatch); {
		for _, line := range testBatch.Lines {
			lines = append(lines, string(line.Text))
		}
	}
	return lines
}

// testBatch is shared so that the fuzzer does not spend its time allocating.
var testBatch Batch

// chunked gives its data in reads of the given sizes, in turn.
type chunked struct {
	data  []byte
	sizes []int
}

func (c *chunked) Read(p []byte) (int, error) {
	if len(c.data) == 0 {
		return 0, io.EOF
	}
	n := copy(p[:min(len(p), c.sizes[0])], c.data)
	c.data, c.sizes = c.data[n:], append(c.sizes[1:], c.sizes[0])
	return n, nil
}

// squeezed are lines as they look once white space has been collapsed.
var squeezed = []string{
	`I0304 05:06:07.000008 1 trace.go:236] Trace[7]: "Create" url:/api (04-Mar-2025 05:06:06.000) (total time: 900ms):`,
	`Trace[7]: ["Create etcd3" 899ms (05:06:06.001)`,
	`Trace[7]: ---"Txn call succeeded" 898ms (05:06:06.900)]`,
	`Trace[7]: [900.1µs] [900.1µs] END`,
	`{"level":"warn","ts":"2025-03-04T05:06:07Z","caller":"a/b.go:1","msg":"m"}`,
	nano + `W0304 05:06:08.000008 1 a.go:1] last`,
}

func TestScan(t *testing.T) {
	text := strings.Join(squeezed, "\n")
	for name, input := range map[string]string{
		"plain":            text + "\n",
		"no final newline": text,
		"CRLF":             strings.Join(squeezed, "\r\n"),
		"CR":               strings.Join(squeezed, "\r"),
		"flattened":        strings.Join(squeezed, " "),
	} {
		if diff := cmp.Diff(squeezed, scanAll(new(Scanner), strings.NewReader(input))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAnOrdinaryLineIsNotSplit(t *testing.T) {
	line := header + "user-agent:x " + squeezed[0] + " " + record
	if got := scanAll(new(Scanner), strings.NewReader(line)); !slices.Equal(got, []string{line}) {
		t.Errorf("got %q", got)
	}
}

func TestFlattenedLogAfterOtherText(t *testing.T) {
	const before, copies = sampleSize, 1000
	input := strings.Repeat("x\n", before) + strings.Repeat(strings.Join(squeezed, " ")+" ", copies)
	if got, want := len(scanAll(new(Scanner), strings.NewReader(input))), before+copies*len(squeezed); got != want {
		t.Errorf("got %d lines, want %d", got, want)
	}
}

func TestLongLineIsCut(t *testing.T) {
	type line struct {
		Number, Length int
		Cut            bool
	}
	var s Scanner
	var got []line
	for s.Reset(strings.NewReader("a\n"+strings.Repeat("b", 5*MaxLine)+"\ncc\n"+strings.Repeat("d", MaxLine)), 1); s.Scan(&testBatch); {
		for _, l := range testBatch.Lines {
			got = append(got, line{l.Number, len(l.Text), l.Cut})
		}
	}
	if diff := cmp.Diff([]line{{1, 1, false}, {2, MaxLine, true}, {3, 2, false}, {4, MaxLine, false}}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAnErrorDropsTheUnfinishedLine(t *testing.T) {
	var s Scanner
	got := scanAll(&s, io.MultiReader(strings.NewReader("whole\nhal"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	if !slices.Equal(got, []string{"whole"}) || !errors.Is(s.Err(), io.ErrUnexpectedEOF) || s.Reached() != 2 {
		t.Errorf("got %q, and %v at line %d", got, s.Err(), s.Reached())
	}
}

func TestChunksNeverChangeTheLines(t *testing.T) {
	var s Scanner
	want := slices.Repeat(squeezed, 3*sampleSize/len(strings.Join(squeezed, " ")))
	rapid.Check(t, func(t *rapid.T) {
		input := strings.Join(want, rapid.SampledFrom([]string{"\n", "\r\n", " "}).Draw(t, "separator"))
		sizes := rapid.SliceOfN(rapid.IntRange(1, 5000), 1, 20).Draw(t, "sizes")
		if got := scanAll(&s, &chunked{[]byte(input), sizes}); !slices.Equal(got, want) {
			t.Fatalf("(-want +got):\n%s", cmp.Diff(want, got))
		}
	})
}

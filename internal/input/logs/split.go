package logs

import (
	"github.com/bootreport/bootreport/internal/input"
	"github.com/bootreport/bootreport/internal/input/export"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

// splitter is the first stage. It makes lines of text, and rows of a table or of a JSON document.
type splitter struct {
	scanner    logfmt.Scanner
	exports    *export.Reader
	batches    [scanBatches]batch
	full, free chan *batch
	// filling is the batch that takes the next row, or nil.
	filling *batch
	// overLimit has what the limits of exports have cost in the last run. The caller adds the path.
	overLimit []input.Damage
}

// batch is lines, with the memory of those that are rows.
type batch struct {
	logfmt.Batch
	rows []logfmt.Line
	text []byte
	// events is the result of decodeAll.
	events []*decoded
}

const (
	maxBatchRows = 1024
	maxBatchText = 256 << 10
	// maxWithoutLog is how many JSON documents without a log a file may hold before the rest are read as text, which is quicker.
	maxWithoutLog = 1000
)

// run gives use the scanner's lines, while the next are being read and unpacked. It returns when the input has ended,
// which a stopped Read's does at once.
func (s *splitter) run(use func(*batch)) {
	s.overLimit = nil
	s.full, s.free = make(chan *batch, scanBatches), make(chan *batch, scanBatches)
	for i := range s.batches {
		s.free <- &s.batches[i]
	}
	go func() {
		defer close(s.full)
		if table := s.exports.Sniff(s.scanner.Sample()); table != nil {
			s.exports.Table(table, &s.scanner)
			s.send()
		} else {
			s.scan()
		}
	}()
	for b := range s.full {
		use(b)
		s.free <- b
	}
}

func (s *splitter) scan() {
	for withoutLog := 0; ; {
		b := <-s.free
		if s.scanner.Scan(&b.Batch) {
			b.events = decodeAll(b.Lines)
			s.full <- b
			continue
		}
		s.free <- b
		if !s.scanner.AtDocument() {
			return
		}
		unread, line, hadText := s.exports.Document(&s.scanner, s.scanner.Reached())
		s.scanner.Resume(unread, line)
		s.send()
		withoutLog++
		if hadText {
			withoutLog = 0
		} else if withoutLog == maxWithoutLog {
			s.scanner.IgnoreDocuments()
		}
	}
}

// Row implements export.Sink.
func (s *splitter) Row(row *logfmt.Line, line int) {
	b := s.batchWithRoom()
	b.rows = append(b.rows, *row)
	kept := &b.rows[len(b.rows)-1]
	for _, text := range [...]*[]byte{&kept.Text, &kept.Source.Namespace, &kept.Source.Pod, &kept.Source.Container, &kept.Source.Host, &kept.Source.Program} {
		b.text = append(b.text, *text...)
		*text = b.text[len(b.text)-len(*text):]
	}
	b.Lines = append(b.Lines, logfmt.RawLine{Row: kept, Number: line})
}

// Damaged implements export.Sink.
func (s *splitter) Damaged(line int) {
	b := s.batchWithRoom()
	b.Lines = append(b.Lines, logfmt.RawLine{Damaged: true, Number: line})
}

// OverLimit implements export.Sink.
func (s *splitter) OverLimit(line int, limit error) {
	s.overLimit = append(s.overLimit, input.Damage{Line: line, Cause: limit})
}

func (s *splitter) batchWithRoom() *batch {
	if b := s.filling; b != nil && (len(b.Lines) == maxBatchRows || len(b.text) > maxBatchText) {
		s.send()
	}
	if s.filling == nil {
		b := <-s.free
		b.Lines, b.rows, b.text, b.events = b.Lines[:0], b.rows[:0], b.text[:0], nil
		s.filling = b
	}
	return s.filling
}

func (s *splitter) send() {
	if s.filling != nil {
		s.full <- s.filling
		s.filling = nil
	}
}

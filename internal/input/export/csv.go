package export

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

// Table is the layout of a CSV export.
type Table struct {
	separator rune
	// columns is empty if there is no header. skipped counts the records up to the first row.
	columns []column
	skipped int
}

type column struct {
	heading string
	name    name
	field   field
}

const (
	// A header is looked for in the first maxPreamble records, and a line of a log in the first maxSniffed.
	maxPreamble, maxSniffed = 10, 100
)

// Sniff returns the layout of an input that begins with sample, or nil if it is not CSV.
func (r *Reader) Sniff(sample []byte) *Table {
	start := bytes.TrimSpace(sample)
	if len(start) == 0 || start[0] == '{' || start[0] == '[' || logfmt.Bare(start) {
		return nil
	}
	for _, separator := range ",;\t" {
		if table := r.sniff(sample, separator); table != nil {
			return table
		}
	}
	return nil
}

func (r *Reader) sniff(sample []byte, separator rune) *Table {
	table := &Table{separator: separator}
	records := table.reader(bytes.NewReader(sample))
	records.LazyQuotes = true
	for n := 1; n <= maxSniffed; n++ {
		raw, _, _ := bytes.Cut(bytes.TrimLeft(sample[records.InputOffset():], "\r\n"), []byte("\n"))
		record, err := records.Read()
		if err != nil {
			return nil
		}
		switch columns := columnsOf(record); {
		case r.unwrapper.HoldsLog(raw):
			// The line can be read as it is, unless its column needs quotes further on.
			if table.columns == nil {
				return nil
			}
		case slices.ContainsFunc(record, func(value string) bool { return r.unwrapper.HoldsLog([]byte(value)) }):
			return table
		case n <= maxPreamble && table.columns == nil && (has(columns, textField) || has(columns, auditField)):
			table.columns, table.skipped = columns, n
			if has(columns, timeField) || has(columns, auditField) {
				return table
			}
		}
	}
	return nil
}

func columnsOf(header []string) []column {
	columns := make([]column, len(header))
	for i, heading := range header {
		own, parent := namesOf([]byte(heading), name{})
		columns[i] = column{strings.TrimSpace(heading), own, fieldOf(own, parent)}
	}
	return columns
}

func has(columns []column, f field) bool {
	return slices.ContainsFunc(columns, func(c column) bool { return c.field == f })
}

func (t *Table) reader(source io.Reader) *csv.Reader {
	records := csv.NewReader(source)
	// Tools that separate by tabs seldom quote.
	records.Comma, records.LazyQuotes = t.separator, t.separator == '\t'
	records.FieldsPerRecord, records.ReuseRecord, records.TrimLeadingSpace = -1, true, t.separator != '\t'
	return records
}

// Table reads the whole of a CSV export.
func (r *Reader) Table(table *Table, source io.Reader) {
	input := &r.walkers[0].input
	records := table.reader(input)
	var decoded int64
	input.open(source, 1, func() int64 { return decoded })
	for n := 1; ; n++ {
		record, err := records.Read()
		decoded = records.InputOffset()
		input.release(decoded)
		invalid, isInvalid := errors.AsType[*csv.ParseError](err)
		switch {
		case n <= table.skipped && (err == nil || isInvalid):
		case isInvalid:
			r.Sink.Damaged(invalid.StartLine)
		case errors.Is(err, errTooLong):
			r.Sink.OverLimit(r.line+1, errTooLong)
		case err != nil:
			return
		default:
			r.line, _ = records.FieldPos(0)
			r.record(table, record)
		}
	}
}

func (r *Reader) record(table *Table, record []string) {
	columns := table.columns
	// A separator that is not quoted has cut a value in two.
	if columns != nil && slices.ContainsFunc(record[min(len(columns), len(record)):], func(value string) bool { return value != "" }) {
		r.Sink.Damaged(r.line)
		return
	}
	var found row
	for i, text := range record {
		value := append(r.room(len(text)), text...)
		switch {
		case columns == nil:
			r.takeUnnamed(&found, i, value, 0)
		case i < len(columns) && len(value) > 0:
			r.take(&found, columns[i].name, columns[i].field, value, 0)
		}
	}
	if len(record) < len(columns) && found.certainty == notText && len(record) > 1 {
		r.Sink.Damaged(r.line)
		return
	}
	if found.certainty < byContent && has(columns, auditField) {
		found.Text, found.Audit, found.certainty = asObject(columns, record), true, wholeObject
	}
	r.flush(&found)
}

// asObject returns a row of a table of audit events as JSON.
func asObject(columns []column, record []string) []byte {
	values := make(map[string]string, len(columns))
	for i, value := range record[:min(len(columns), len(record))] {
		// Azure's console adds the zone to the heading of a time.
		values[strings.TrimSuffix(columns[i].heading, " [UTC]")] = value
	}
	object, _ := json.Marshal(values, json.Deterministic(true), json.JoinOptions(lenient...)) // Strings always marshal.
	return object
}

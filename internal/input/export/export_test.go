package export

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

const record = "I0304 05:06:07.000001       1 a.go:1] text"

// notes is a Sink that writes down "LINE POD TIME TEXT" for each row.
type notes []string

func (n *notes) Damaged(line int) { *n = append(*n, fmt.Sprint(line, " damaged")) }

func (n *notes) OverLimit(line int, limit error) { *n = append(*n, fmt.Sprint(line, " ", limit)) }

func (n *notes) Row(row *logfmt.Line, line int) {
	at := "-"
	if row.Stamp.Month != 0 {
		at = row.Stamp.In(row.Stamp.Year).Format(time.RFC3339)
	}
	if row.Audit {
		at = "audit"
	}
	*n = append(*n, fmt.Sprintf("%d %s %s %s", line, row.Source.Pod, at, row.Text))
}

func readAll(input []byte, source io.Reader) (found notes) {
	r := NewReader(&found)
	if table := r.Sniff(input); table != nil {
		r.Table(table, source)
	} else {
		r.Document(source, 1)
	}
	return found
}

// cases have RECORD for a line of a log.
var cases = map[string]struct {
	input string
	want  notes
}{
	"the source and the time may follow the text": {
		`{"log":"RECORD\n","k":{"pod":{"name":"a"}},"time":"2025-03-04T05:06:07Z"}`, notes{"1 a 2025-03-04T05:06:07Z RECORD"},
	},
	"content wins over a name":            {`{"message":"shipped by a collector","x":"RECORD"}`, notes{"1  - RECORD"}},
	"JSON within a string within another": {`{"a":"{\"b\":\"{\\\"c\\\":\\\"RECORD\\\"}\"}"}`, notes{"1  - RECORD"}},
	"a further line is known by its key":  {"[{\"x\":\"RECORD\"},\n{\"y\":\"other\",\"x\":\" more\"}]", notes{"1  - RECORD", "2  -  more"}},
	"a tuple has its stream's source": {
		`{"stream":{"pod":"a"},"values":[["1741064767000000000","RECORD"]]}`, notes{"1 a 2025-03-04T05:06:07Z RECORD"},
	},
	"an array of strings": {`["RECORD","RECORD"]`, notes{"1  - RECORD", "1  - RECORD"}},
	"a header in fields": {
		`{"jsonPayload":{"message":"text"},"severity":"ERROR","sourceLocation":{"file":"a/b.go"},"timestamp":"2025-03-04T05:06:07Z"}`,
		notes{"1  2025-03-04T05:06:07Z E0304 05:06:07.000000       1 b.go:1] text"},
	},
	"a record of a JSON log is kept whole": {"[{\"ts\": 1,\n\"caller\": \"a.go:1\"}]", notes{`2  - {"ts":1,"caller":"a.go:1"}`}},
	"a record that holds a row is not called too long": {
		`[{"a":[{"log":"RECORD"}],"caller":"a.go:1"}]`, notes{"1  - RECORD", "1 damaged"},
	},
	"an audit event is kept whole": {`{"items":[{"auditID":"1","verb":"RECORD"}]}`, notes{`1  audit {"auditID":"1","verb":"RECORD"}`}},
	"objects as jq prints them":    {"{\n \"log\": \"RECORD\"\n}\n{\n \"log\": \"RECORD\"\n}\n", notes{"3  - RECORD", "6  - RECORD"}},
	"too deep":                     {strings.Repeat(`{"a":`, maxDepth+1) + `"RECORD"` + strings.Repeat("}", maxDepth+1), nil},
	"a table with a title above it": {
		"Query results\n\nPod Name,Time,Message\na,2025-03-04 05:06:07,\"RECORD\"\n", notes{"4 a 2025-03-04T05:06:07Z RECORD"},
	},
	"a table with no header":  {"2025-03-04T05:06:07Z,\"RECORD\"\n", notes{"1  2025-03-04T05:06:07Z RECORD"}},
	"a table of audit events": {"AuditId\n1\n", notes{`2  audit {"AuditId":"1"}`}},
}

func TestRows(t *testing.T) {
	for name, c := range cases {
		input := []byte(strings.ReplaceAll(c.input, "RECORD", record))
		got := readAll(input, bytes.NewReader(input))
		for i := range got {
			got[i] = strings.ReplaceAll(got[i], record, "RECORD")
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestARecordOverTheLimitIsDamage(t *testing.T) {
	long := strings.Repeat("x", 2*MaxRecord)
	for _, input := range []string{
		"[\n" + `{"log":"` + record + `"},` + "\n" + `{"log":"` + long + `"}]`,
		"time,log\n1," + record + "\n1," + long + "\n",
	} {
		got := readAll([]byte(input[:100]), strings.NewReader(input))
		if len(got) < 2 || !strings.HasSuffix(got[0], record) || !strings.Contains(got[1], "longer than 4 MiB") {
			t.Errorf("%.10q: got %.80q", input, got)
		}
	}
}

// FuzzExport reads any bytes as a table or a document, and as one line. How they are cut into reads must not matter.
func FuzzExport(f *testing.F) {
	for _, c := range cases {
		f.Add([]byte(strings.ReplaceAll(c.input, "RECORD", record)))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		before := bytes.Clone(input)
		if diff := cmp.Diff(readAll(input, bytes.NewReader(input)), readAll(input, iotest.OneByteReader(bytes.NewReader(input)))); diff != "" {
			t.Errorf("(-whole +by the byte):\n%s", diff)
		}
		NewReader(new(notes)).Line(&logfmt.Line{Text: input}, 1)
		if !bytes.Equal(before, input) {
			t.Errorf("the input was changed to %q", input)
		}
	})
}

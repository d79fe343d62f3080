package logfmt

import (
	"encoding/json"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

type parsed struct {
	Format              Format
	Time, File, Message string
}

var entryCases = map[string]struct {
	line string
	want parsed
}{
	"klog": {
		"W0304 05:06:07.000008       1 dispatcher.go:217] plain: text",
		parsed{Klog, "2025-03-04T05:06:07.000008Z", "dispatcher.go", "plain: text"},
	},
	"klog without padding": {
		"I0304 05:06:07.000008 4194304 a.go:1] x",
		parsed{Klog, "2025-03-04T05:06:07.000008Z", "a.go", "x"},
	},
	"klog with an empty message": {
		"I0304 05:06:07.000008 1 a.go:1]",
		parsed{Klog, "2025-03-04T05:06:07.000008Z", "a.go", ""},
	},
	"structured klog": {
		`E0304 05:06:07.000008       1 a.go:1] "a \"b\"" key="value"`,
		parsed{Klog, "2025-03-04T05:06:07.000008Z", "a.go", `a "b"`},
	},
	"klog JSON": {
		`{"ts":1741064767000.0085,"logger":"x","caller":"storage/alloc.go:330","msg":"one\ntwo \u00b5s","v":0}`,
		parsed{KlogJSON, "2025-03-04T05:06:07.000008Z", "alloc.go", "one\ntwo µs"},
	},
	"klog JSON, sorted and spaced": {
		`{"caller": "a/b.go:1", "list": [1, {"ts": "]"}], "msg": "m", "ts": 1741064767000}`,
		parsed{KlogJSON, "2025-03-04T05:06:07Z", "b.go", "m"},
	},
	"klog JSON with an exponent": {
		`{"ts":1.7410647670005E+12,"caller":"a/b.go:1","msg":null}`,
		parsed{KlogJSON, "2025-03-04T05:06:07.0005Z", "b.go", ""},
	},
	"zap": {
		`{"level":"warn","ts":"2025-03-04T13:06:07.25+0800","caller":"v3@v3.6.4/retry_interceptor.go:65","msg":"m"}`,
		parsed{Zap, "2025-03-04T05:06:07.25Z", "retry_interceptor.go", "m"},
	},
	"zap in seconds": {
		`{"level":"info","ts":1741064767.5,"caller":"etcdmain/etcd.go:73","msg":"m"}`,
		parsed{Zap, "2025-03-04T05:06:07.5Z", "etcd.go", "m"},
	},
	"capnslog": {
		"2024-03-04 05:06:07.000008 W | etcdserver/api: a: b",
		parsed{Capnslog, "2024-03-04T05:06:07.000008Z", "etcdserver/api", "a: b"},
	},
	"raft": {
		"raft2024/03/04 05:06:07 INFO: 8e9e became leader",
		parsed{Capnslog, "2024-03-04T05:06:07Z", "raft", "8e9e became leader"},
	},
	"no such month":      {line: "I1304 05:06:07.000008       1 a.go:1] x"},
	"no such hour":       {line: "I0304 25:06:07.000008       1 a.go:1] x"},
	"no caller":          {line: "I0304 05:06:07.000008       1 hello] x"},
	"cut in the header":  {line: "I0304 05:06:07.000008       1 a.g"},
	"other JSON":         {line: `{"kind":"Event","ts":1741064767000}`},
	"an impossible time": {line: `{"ts":9999999999999,"caller":"a/b.go:1"}`},
	"prose":              {line: "Error from server (NotFound): pods not found"},
}

func TestParse(t *testing.T) {
	for name, c := range entryCases {
		t.Run(name, func(t *testing.T) {
			var got parsed
			if e := new(Entry); e.Parse([]byte(c.line)) {
				var clock Clock
				clock.Near(time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC))
				got = parsed{e.Format, time.UnixMicro(clock.UnixMicro(e.Stamp)).UTC().Format(time.RFC3339Nano), string(e.File), string(e.Message())}
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

const header = "I0304 05:06:07.000008       1 a.go:1] "

func TestValue(t *testing.T) {
	for _, c := range []struct{ line, want string }{
		{header + `"m" a=1 key="x \"y\"" b=2`, `x "y"`},
		{header + `"m" key=plain b=2`, "plain"},
		{header + `"m" key=< joined by a web page >`, "joined by a web page >"},
		{header + `"m key=\"forged\"" agent="a\" key=\"forged" key="real"`, "real"},
		{header + `unstructured key="value"`, ""},
		{`{"ts":1741064767000,"caller":"a/b.go:1","msg":"\"key\":\"forged\"","inner":{"key":"forged"},"key":"real"}`, "real"},
		{`{"ts":1741064767000,"caller":"a/b.go:1","key":{"name":"web","namespace":"shop"}}`, "shop/web"},
		{`{"ts":1741064767000,"caller":"a/b.go:1","key":12.5}`, "12.5"},
		{`{"ts":1741064767000,"caller":"a/b.go:1","v":0,"v":1,"key":"first","key":"second"}`, "first"},
		{`{"ts":1741064767000,"caller":"a/b.go:1","took":"5` + "\xb5" + `s","key":"after Latin-1"}`, "after Latin-1"},
		// The live reader cuts long lines.
		{header + `"m" key="a \"b\" c\`, `a "b" c\`},
		{`{"ts":1741064767000,"caller":"a/b.go:1","key":"a b`, "a b"},
		{`{"ts":1741064767000,"caller":"a/b.go:1","key": "a \"b\" c\u00`, `a "b" c`},
		{`{"ts":1741064767000,"caller":"a/b.go:1","key":"whole","more":[1,`, "whole"},
		{`{"ts":1741064767000,"caller":"a/b.go:1","key":{"name":"we`, ""},
		{`{"ts":1741064767000,"caller":"a/b.go:1","key`, ""},
	} {
		var e Entry
		if !e.Parse([]byte(c.line)) {
			t.Fatalf("not a record: %s", c.line)
		}
		if got := string(e.Value("key")); got != c.want {
			t.Errorf("%s: got %q, want %q", c.line, got, c.want)
		}
	}
}

func TestStringsDecodeAsTheyWereEncoded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		encoded, err := json.Marshal(text)
		if err != nil {
			t.Fatal(err)
		}
		raw := text + string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
		for line, want := range map[string]string{
			`{"ts":1741064767000,"caller":"a/b.go:1","a":` + string(encoded) + `,"key":` + string(encoded) + `}`: text,
			header + `"m" a=` + strconv.Quote(raw) + ` key=` + strconv.Quote(raw):                                raw,
		} {
			var e Entry
			if !e.Parse([]byte(line)) || string(e.Value("key")) != want {
				t.Fatalf("%s: got %q, want %q", line, e.Value("key"), want)
			}
		}
	})
}

func TestParseDoesNotAllocate(t *testing.T) {
	var e Entry
	for name, c := range entryCases {
		line := []byte(c.line)
		if n := testing.AllocsPerRun(10, func() { _ = e.Parse(line) && e.Message() == nil }); n > 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

// FuzzEntry holds the reading of JSON to encoding/json wherever that accepts the line.
func FuzzEntry(f *testing.F) {
	for _, c := range entryCases {
		f.Add([]byte(c.line))
	}
	f.Add([]byte(`{"ts":1741064767000,"caller":"a/b.go:1","msg":"\"a\"\\\n\u003c"}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		var e Entry
		before := string(line)
		if !e.Parse(line) {
			return
		}
		var clock Clock
		if year := time.UnixMicro(clock.UnixMicro(e.Stamp)).UTC().Year(); year < 1899 || year > 2200 {
			t.Errorf("year %d", year)
		}
		message, _, _, _ := string(e.Message()), e.Value("key"), e.Continues(), e.Cut()
		if want, ok := referenceMessage(line); ok && e.isJSON() && message != want {
			t.Errorf("message %q, want %q", message, want)
		}
		if again := string(e.Message()); again != message || string(line) != before {
			t.Errorf("reading changed the message %q to %q, or the line to %q", message, again, line)
		}
	})
}

// referenceMessage decodes a line that is exactly as encoding/json would write it.
func referenceMessage(line []byte) (string, bool) {
	var record struct {
		TS     json.Number `json:"ts"`
		Caller string      `json:"caller"`
		Msg    string      `json:"msg"`
	}
	if json.Unmarshal(line, &record) != nil {
		return "", false
	}
	again, err := json.Marshal(record)
	return record.Msg, err == nil && string(again) == string(line)
}

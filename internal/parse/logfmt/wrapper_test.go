package logfmt

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type unwrapped struct {
	// Source is pod|container|host|program.
	Source          string
	Year            int
	Prompt, Partial bool
}

const (
	record  = header + "text"
	nano    = "2025-03-04T05:06:07.000123456Z "
	noOne   = "|||"
	thePod  = "kube-apiserver-a|kube-apiserver||"
	theUnit = "||node|kube-apiserver"
)

// wrapperCases put their prefix and suffix around a record and around the lines that continue it.
var wrapperCases = map[string]struct {
	prefix, suffix string
	want           unwrapped
}{
	"none":             {want: unwrapped{Source: noOne}},
	"timestamps":       {prefix: nano, want: unwrapped{noOne, 2025, true, false}},
	"prefix":           {prefix: "[pod/kube-apiserver-a/kube-apiserver] " + nano, want: unwrapped{thePod, 2025, true, false}},
	"stern":            {prefix: "\x1b[1;32mkube-apiserver-a\x1b[0m \x1b[36mkube-apiserver\x1b[m ", want: unwrapped{Source: thePod}},
	"stern, namespace": {prefix: "kube-system kube-apiserver-a kube-apiserver ", want: unwrapped{Source: thePod}},
	"CRI":              {prefix: "2025-03-04T13:06:07.1+08:00 stderr F ", want: unwrapped{noOne, 2025, true, false}},
	"CRI fragment":     {prefix: "2025-03-04T05:06:07Z stdout P ", want: unwrapped{noOne, 2025, true, true}},
	"journald":         {prefix: "Mar 04 05:06:07 node kube-apiserver[9]: ", want: unwrapped{Source: theUnit}},
	"syslog":           {prefix: "mars  4 05:06:07 node kube-apiserver: ", want: unwrapped{Source: theUnit}},
	"short-iso":        {prefix: "2025-03-04T05:06:07+0000 node kube-apiserver[9]: ", want: unwrapped{theUnit, 2025, true, false}},
	"aws logs tail":    {prefix: "2025-03-04T05:06:07.000000+00:00 kube-apiserver-0a ", want: unwrapped{"|||kube-apiserver-0a", 2025, false, false}},
	"GitHub Actions":   {prefix: "2025-03-04T05:21:07.0001234Z ", want: unwrapped{Source: noOne, Year: 2025}},
	"Jenkins":          {prefix: "[2025-03-04T05:21:07.000Z] ", want: unwrapped{Source: noOne, Year: 2025}},
	"Zuul":             {prefix: "2025-03-04 05:21:07.000123 | controller | ", want: unwrapped{Source: noOne, Year: 2025}},
	"grep -H":          {prefix: "saved.log:", want: unwrapped{Source: noOne}},
	"indented":         {prefix: "    ", want: unwrapped{Source: noOne}},
	"k0s": {
		prefix: `Mar 04 05:06:07 node k0s[9]: time="2025-03-04 05:06:07" level=info msg="`, suffix: `" component=kube-apiserver stream=stderr`,
		want: unwrapped{Source: theUnit, Year: 2025},
	},
}

func wrap(prefix, text, suffix string) []byte {
	if suffix != "" {
		text = strings.NewReplacer(`"`, `\"`, "\t", `\t`).Replace(text)
	}
	return []byte(prefix + text + suffix)
}

func TestUnwrap(t *testing.T) {
	texts := []string{
		record,
		`Trace[1]: ---"Txn call completed" 600ms (05:06:07.000)`,
		"\tloading \"a/b\" " + record,
		`}. Err: connection error: desc = "refused"`,
		`{"level":"warn","ts":"2025-03-04T05:06:07Z","caller":"a/b.go:1","msg":"m"}`,
		"2025-03-04 05:06:07.000008 W | wal: text",
	}
	for name, c := range wrapperCases {
		t.Run(name, func(t *testing.T) {
			var u Unwrapper
			for _, text := range texts {
				line := u.Unwrap(wrap(c.prefix, text, c.suffix))
				source := bytes.Join([][]byte{line.Source.Pod, line.Source.Container, line.Source.Host, line.Source.Program}, []byte("|"))
				if diff := cmp.Diff(c.want, unwrapped{string(source), line.Stamp.Year, line.Prompt, line.Partial}); diff != "" {
					t.Errorf("%s (-want +got):\n%s", text, diff)
				}
				if string(line.Text) != text {
					t.Errorf("got %q, want %q", line.Text, text)
				}
			}
		})
	}
}

func TestARecordInsideALineIsNotUnwrapped(t *testing.T) {
	for _, line := range []string{
		header + "userAgent=x " + record,
		`Trace[1]: ---"failed" err:` + record,
		"\tbody: " + record,
		nano + "\tbody: " + record,
		`error: "` + record,
		`{"ts":1741064767000,"caller":"a/b.go:1","message":"` + record + `"}`,
		`{"caller":"a/b.go:1","message":"` + record + `","ts":1741064767000}`,
	} {
		if got := string(new(Unwrapper).Unwrap([]byte(line)).Text); got != strings.TrimPrefix(line, nano) {
			t.Errorf("%s: unwrapped to %s", line, got)
		}
	}
}

func TestUnwrapDoesNotAllocate(t *testing.T) {
	for name, c := range wrapperCases {
		var u Unwrapper
		line := wrap(c.prefix, record, c.suffix)
		if n := testing.AllocsPerRun(10, func() { u.Unwrap(line) }); n > 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

// FuzzWrappers scans and unwraps any bytes. Where they are cut into reads must not matter.
func FuzzWrappers(f *testing.F) {
	for _, c := range wrapperCases {
		line := wrap(c.prefix, record, c.suffix)
		f.Add(bytes.Join([][]byte{line, wrap(c.prefix, "more", c.suffix)}, []byte("\r\n")), uint8(7))
		f.Add(bytes.Join(bytes.Fields(bytes.Repeat(append(line, ' '), 3)), []byte(" ")), uint8(1))
	}
	f.Add([]byte("\xff\xfea\x00\n\x00"), uint8(0))
	f.Add([]byte("[\n {\"ts\": 1741064767000,\n \"caller\": \"a/b.go:1\"},\n {}\n]"), uint8(3))
	var s Scanner
	f.Fuzz(func(t *testing.T, input []byte, size uint8) {
		lines := scanAll(&s, bytes.NewReader(input))
		if diff := cmp.Diff(lines, scanAll(&s, &chunked{input, []int{int(size) + 1}})); diff != "" {
			t.Errorf("(-whole +chunked):\n%s", diff)
		}
		var u Unwrapper
		for _, line := range lines {
			raw := []byte(line)
			text := u.Unwrap(raw).Text
			if string(raw) != line {
				t.Errorf("Unwrap changed %q to %q", line, raw)
			}
			if e := new(Entry); e.Parse(raw) && e.Format == Klog && string(text) != line {
				t.Errorf("the record %q was unwrapped to %q", line, text)
			}
		}
	})
}

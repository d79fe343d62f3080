package logfmt

import (
	"bytes"
	"testing"

	"github.com/bootreport/bootreport/test/recorded"
)

// BenchmarkEntry reads real logs: the header alone, as for most records, and with the values that one that matters is asked for.
func BenchmarkEntry(b *testing.B) {
	load := func(name string) recorded.Recording {
		r, err := recorded.Load(name)
		if err != nil {
			b.Fatal(err)
		}
		return r
	}
	text, json := load("1.34-v4"), load("1.34-json-v2")
	for _, log := range []struct {
		name string
		text []byte
	}{{"klog", text.APIServer}, {"klog JSON", json.APIServer}, {"zap", json.Etcd}} {
		lines := bytes.Split(log.text, []byte("\n"))
		run := func(name string, read func(*Entry)) {
			b.Run(log.name+"/"+name, func(b *testing.B) {
				b.SetBytes(int64(len(log.text)))
				b.ReportAllocs()
				var e Entry
				for b.Loop() {
					for _, line := range lines {
						if e.Parse(line) {
							read(&e)
						}
					}
				}
			})
		}
		run("header", func(*Entry) {})
		run("values", func(e *Entry) { _, _, _ = e.Message(), e.Value("err"), e.Fatal() })
	}
}

package logfmt

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A logger repeats a key if its caller does, and an editor may have changed the encoding.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// jsonObject finds the members of an object. It decodes only as far as it is asked, since one record in a hundred matters.
type jsonObject struct {
	text    []byte
	source  bytes.Buffer
	decoder jsontext.Decoder
	// members are those decoded so far.
	members []jsonMember
	ended   bool
}

// jsonMember has a name without its quotes, and a raw value.
type jsonMember struct{ name, value []byte }

// reset starts on text that begins with a brace.
func (o *jsonObject) reset(text []byte) {
	// The decoder reads a bytes.Buffer without copying it.
	o.text, o.source, o.members = text, *bytes.NewBuffer(text), o.members[:0]
	o.decoder.Reset(&o.source, lenient...)
	_, err := o.decoder.ReadToken()
	o.ended = err != nil
}

// value returns the raw value of the first member with this name, or nil.
func (o *jsonObject) value(name string) []byte {
	for i := 0; i < len(o.members) || o.decodeMember(); i++ {
		if string(o.members[i].name) == name {
			return o.members[i].value
		}
	}
	return nil
}

// decodeMember adds the next member, and reports whether there was one.
func (o *jsonObject) decodeMember() bool {
	if o.ended || o.decoder.PeekKind() != '"' {
		return false
	}
	name := o.read()
	if o.ended {
		return false
	}
	value := o.read()
	if o.ended {
		// The beginning of a string is still of use in a line that has lost its end.
		if value = bytes.TrimLeft(o.decoder.UnreadBuffer(), ": "); !hasPrefix(value, `"`) {
			return false
		}
	}
	o.members = append(o.members, jsonMember{name[1 : len(name)-1], value})
	return true
}

// read returns the next name or value as a part of the text, which outlasts the decoder's next call.
func (o *jsonObject) read() []byte {
	raw, err := o.decoder.ReadValue()
	o.ended = err != nil
	end := int(o.decoder.InputOffset())
	return o.text[end-len(raw) : end]
}

// parseJSON reads a record of klog's JSON format or of zap's. Only zap has a level, which it writes first.
func (e *Entry) parseJSON(line []byte) bool {
	if e.object == nil {
		e.object = new(jsonObject)
	}
	e.object.reset(line)
	stamp, ok := ParseTime(bytes.Trim(e.object.value("ts"), `"`))
	caller := e.object.value("caller")
	if !ok || !hasPrefix(caller, `"`) {
		return false
	}
	caller = bytes.Trim(caller, `"`)
	if colon := bytes.LastIndexByte(caller, ':'); colon >= 0 {
		caller = caller[:colon]
	}
	e.Format, e.Stamp, e.File, e.body = KlogJSON, stamp, caller[bytes.LastIndexByte(caller, '/')+1:], line
	if slices.ContainsFunc(e.object.members, func(m jsonMember) bool { return string(m.name) == "level" }) {
		e.Format = Zap
	}
	return true
}

// jsonText returns a raw value as klog's text format would show it.
func (e *Entry) jsonText(value []byte) []byte {
	switch jsontext.Value(value).Kind() {
	case 'n':
		return nil
	case '"':
		if bytes.IndexByte(value, '\\') < 0 {
			return bytes.Trim(value, `"`)
		}
		start := len(e.decoded)
		e.decoded, _ = jsontext.AppendUnquote(e.decoded, value) // It keeps what comes before an error.
		return e.decoded[start:]
	case '{':
		var reference struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
		}
		if json.Unmarshal(value, &reference, lenient...) != nil {
			return nil
		}
		return []byte(reference.Namespace + "/" + reference.Name)
	}
	return value
}

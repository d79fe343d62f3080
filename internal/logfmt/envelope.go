package logfmt

import "bytes"

// dockerFragment is the length at which Docker breaks a line.
const dockerFragment = 16 << 10

// envelope takes a line out of a JSON object: Docker's, AKS's, journalctl's or a collector's.
func (u *Unwrapper) envelope(object []byte) {
	u.line.Text = nil
	if !u.members(object, true) || u.line.Text == nil {
		u.line = Line{Text: object}
		return
	}
	text, whole := bytes.CutSuffix(u.line.Text, []byte("\n"))
	u.line.Text, u.line.Partial = text, !whole && len(text) == dockerFragment
	u.line.Several = bytes.IndexByte(text, '\n') >= 0
}

// members reads an envelope's keys. It returns false for an object that is a record itself.
func (u *Unwrapper) members(object []byte, outer bool) bool {
	line, text := &u.line, u.entry.jsonText
	for rest := object[1:]; ; {
		var key, value []byte
		if key, value, rest = nextMember(rest); value == nil {
			return true
		}
		switch string(key) {
		case "caller":
			return false
		case "log", "message", "Message", "MESSAGE", "textPayload":
			line.Text = text(value)
		case "time", "timestamp", "@timestamp", "TimeGenerated":
			if stamp, ok := jsonStamp(value); ok {
				line.Stamp, line.Prompt = stamp, stamp.Zoned
			}
		case "pod", "pod_name", "PodName":
			line.Source.Pod = text(value)
		case "category", "Category", "container_name":
			line.Source.Container = text(value)
		case "_HOSTNAME":
			line.Source.Host = text(value)
		case "SYSLOG_IDENTIFIER":
			line.Source.Program = text(value)
		case "properties", "kubernetes":
			// AKS writes its properties as an object, or as a string that holds one.
			if inner := text(value); outer && hasPrefix(inner, "{") {
				u.members(inner, false)
			}
		}
	}
}

// beginsWithIndentedRecord reports whether a sample is a JSON log as jq or a cloud's CLI prints one. The objects with
// which kubectl cluster-info dump begins are not records.
func beginsWithIndentedRecord(sample []byte) bool {
	sample = bytes.TrimSpace(sample)
	first := bytes.TrimSpace(skipByte(sample, '['))
	if !hasPrefix(first, "{") || (len(first) == len(sample) && !hasPrefix(first, "{\n") && !hasPrefix(first, "{\r")) {
		return false
	}
	return new(Entry).Parse(new(Unwrapper).Unwrap(first[:valueLength(first)]).Text)
}

// objectLength is the length of the object that text begins with, 0 for what lies between two, and -1 if it goes on.
func objectLength(text []byte) int {
	if len(text) > 0 && text[0] != '{' {
		return 0
	}
	if n := valueLength(text); n < len(text) {
		return n
	}
	return -1
}

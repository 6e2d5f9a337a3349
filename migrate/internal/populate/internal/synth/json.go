package synth

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// document is a JSON object under construction.
type document map[string]json.RawMessage

func (t traits) jsonOptions(h hints) []option {
	var options []option
	if len(h.members) > 0 {
		options = append(options, varying(tierFitted, func(n int) string { return t.withMembers(h.members, n, false) }))
		options = append(options, varying(tierFitted, func(n int) string { return t.withMembers(h.members, n, true) }))
	}
	for _, text := range h.texts {
		var given document
		if json.Unmarshal([]byte(text), &given) == nil && len(given) > 0 {
			options = append(options, varying(tierFitted, func(n int) string {
				doc := parseDocument(jsonObject(n))
				maps.Copy(doc, given)
				return doc.String()
			}))
		}
	}
	for _, kind := range []string{"object", "array", "string", "number"} {
		options = append(options, varying(tierFitted, func(n int) string { return t.jsonOfType(kind, n) }))
	}
	for _, size := range h.sizes(64) {
		options = append(options, varying(tierFitted, func(n int) string {
			return "[" + strings.Join(slices.Repeat([]string{jsonObject(n)}, size), ", ") + "]"
		}))
	}
	for _, text := range h.texts {
		if json.Valid([]byte(text)) {
			options = append(options, fixed(tierLast, text))
		}
	}
	return options
}

// withMembers returns the row's object with the members that conditions look
// for. With literal, those that are compared with constants take one of them.
func (t traits) withMembers(members []member, n int, literal bool) string {
	doc := parseDocument(jsonObject(n))
	for _, informed := range []bool{false, true} { // members with a known type or values go last, and so win
		for _, m := range members {
			if informed == (m.cast != "" || len(m.values) > 0) {
				doc.set(m.path, t.memberValue(m, n, literal))
			}
		}
	}
	return doc.String()
}

func (t traits) memberValue(m member, n int, literal bool) string {
	if len(m.values) > 0 && (literal || m.typeOf) {
		value := m.values[evenlyBelow(t.seed, n, len(m.values))]
		if m.typeOf {
			return t.jsonOfType(value, n)
		}
		if json.Valid([]byte(value)) {
			return value
		}
		return jsonString(value)
	}
	switch m.cast {
	case "int2", "int4", "int8", "numeric", "float4", "float8":
		return t.jsonOfType("number", n)
	case "bool":
		return t.jsonOfType("boolean", n)
	case "uuid":
		return jsonString(uuid(n))
	case "date", "timestamp", "timestamptz":
		return jsonString(t.rowTime(n).Format(time.RFC3339))
	}
	return jsonString(word(n))
}

func (t traits) jsonOfType(kind string, n int) string {
	switch kind {
	case "object":
		return jsonObject(n)
	case "array":
		return t.jsonArrays()(n)
	case "number":
		return strconv.Itoa(n)
	case "boolean":
		return strconv.FormatBool(n%2 == 1)
	}
	return jsonString(word(n))
}

// parseDocument returns an empty document for anything but an object.
func parseDocument(text string) document {
	var doc document
	if json.Unmarshal([]byte(text), &doc) != nil || doc == nil {
		return document{}
	}
	return doc
}

func (d document) set(path []string, value string) {
	if len(path) > 1 {
		inner := parseDocument(string(d[path[0]]))
		inner.set(path[1:], value)
		value = inner.String()
	}
	d[path[0]] = json.RawMessage(value)
}

func (d document) String() string {
	text, _ := json.Marshal(d) // its values are all valid JSON
	return string(text)
}

func jsonString(value string) string {
	text, _ := json.Marshal(value)
	return string(text)
}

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

func (s shape) jsonOptions(h hints) []option {
	var options []option
	if len(h.members) > 0 {
		options = append(options, varying(tierShaped, func(n int) string { return s.withMembers(h.members, n, false) }))
		options = append(options, varying(tierShaped, func(n int) string { return s.withMembers(h.members, n, true) }))
	}
	for _, text := range h.texts {
		var given document
		if json.Unmarshal([]byte(text), &given) == nil && len(given) > 0 {
			options = append(options, varying(tierShaped, func(n int) string {
				doc := parseDocument(jsonObject(n))
				maps.Copy(doc, given)
				return doc.String()
			}))
		}
	}
	for _, kind := range []string{"object", "array", "string", "number"} {
		options = append(options, varying(tierShaped, func(n int) string { return s.jsonOfType(kind, n) }))
	}
	for _, size := range h.sizes(64) {
		options = append(options, varying(tierShaped, func(n int) string {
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
func (s shape) withMembers(members []member, n int, literal bool) string {
	doc := parseDocument(jsonObject(n))
	for _, informed := range []bool{false, true} { // what says more about a member overrides what says less
		for _, m := range members {
			if informed == (m.cast != "" || len(m.values) > 0) {
				doc.set(m.path, s.memberValue(m, n, literal))
			}
		}
	}
	return doc.String()
}

func (s shape) memberValue(m member, n int, literal bool) string {
	if len(m.values) > 0 && (literal || m.typeOf) {
		value := m.values[deal(s.seed, n, len(m.values))]
		if m.typeOf {
			return s.jsonOfType(value, n)
		}
		if json.Valid([]byte(value)) {
			return value
		}
		return jsonString(value)
	}
	switch m.cast {
	case "int2", "int4", "int8", "numeric", "float4", "float8":
		return s.jsonOfType("number", n)
	case "bool":
		return s.jsonOfType("boolean", n)
	case "uuid":
		return jsonString(uuid(n))
	case "date", "timestamp", "timestamptz":
		return jsonString(s.moment(n).Format(time.RFC3339))
	}
	return jsonString(word(n))
}

func (s shape) jsonOfType(kind string, n int) string {
	switch kind {
	case "object":
		return jsonObject(n)
	case "array":
		return s.jsonArrays()(n)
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

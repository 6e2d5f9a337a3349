package gosource

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/planguard/planguard/planguard/sqltext"
)

// str returns a value as fmt would print it.
func (x *run) str(v value) text {
	switch v := v.(type) {
	case text:
		return v
	case number:
		return text{s: strconv.Itoa(v.n)}
	case bool:
		return text{s: strconv.FormatBool(v)}
	case length:
		if x.holdsArguments(v.of) {
			return text{s: hole(numberHole, v.of)}
		}
		return text{s: strconv.Itoa(x.size(v.of))}
	case *symbol:
		// A symbol that was checked against a list of words is one of them.
		if known, ok := x.equals[v].(text); ok && known.s != "" {
			return known
		}
		if name := x.spelling(v.typ); integer(name) && x.named(v.typ) == nil || strings.HasPrefix(name, "float") {
			return text{s: hole(numberHole, v)}
		}
		return text{s: hole(anyHole, v)}
	}
	return text{s: hole(anyHole, x.symbols[0])}
}

// digits returns a value that is known to be a number.
func (x *run) digits(v value) text {
	if s, ok := v.(*symbol); ok {
		return text{s: hole(numberHole, s)}
	}
	return x.str(v)
}

// printed is [run.str] for a value that may have a String method.
func (x *run) printed(v value) text {
	if _, method := x.member(typeOf(v), "String", 0); method != nil {
		if fun := (function{method, v}); x.follows(fun, nil, x.fieldsIn(method.fn.Type.Results, method.file)) {
			return x.str(first(x.enter(fun, nil, false)))
		}
	} else if _, isPointer := v.(pointer); isPointer && x.spelling(typeOf(v)) != "string" {
		return x.str(deref(v))
	}
	return x.str(v)
}

func (x *run) sprintf(args []value) text {
	format := x.str(first(tuple(args)))
	var parts []text
	for rest, next := format.s, 1; ; next++ {
		before, after, found := strings.Cut(rest, "%")
		parts = append(parts, text{s: before, from: format.from})
		end := strings.IndexFunc(after, func(r rune) bool { return !strings.ContainsRune("+-# .[]0123456789", r) })
		if !found || end < 0 {
			return x.concat(parts...)
		}
		flags, verb := after[:end], after[end]
		if rest = after[end+1:]; verb == '%' {
			parts, next = append(parts, text{s: "%"}), next-1
			continue
		}
		if n, err := strconv.Atoi(strings.Trim(flags, "[]")); err == nil && flags[0] == '[' {
			next, flags = n, ""
		}
		var arg value = x.symbols[0]
		if next > 0 && next < len(args) {
			arg = args[next]
		}
		switch {
		case verb == 'f' || verb == 'g' || verb == 'd' && flags == "":
			parts = append(parts, x.digits(arg))
		case flags == "" && (verb == 's' || verb == 'v' || verb == 't'):
			parts = append(parts, x.printed(arg))
		case flags == "" && verb == 'q':
			parts = append(parts, text{s: `"` + x.printed(arg).s + `"`})
		default:
			parts = append(parts, x.str(cmp.Or(x.symbolIn(arg), x.symbols[0])))
		}
	}
}

func (x *run) join(items []value, separator string) text {
	var parts []text
	for i, item := range items {
		if i > 0 {
			parts = append(parts, text{s: separator})
		}
		parts = append(parts, x.str(item))
	}
	return x.concat(parts...)
}

// rebind takes note that the program numbers the statement's question marks.
func (x *run) rebind(c callee) value {
	if x.rebound = true; len(c.args) == 0 {
		return nil
	}
	return c.args[len(c.args)-1]
}

// known evaluates a call into the standard library or a database's. It returns nil for any other.
func (f *frame) known(c callee) value {
	if strings.HasPrefix(c.name, "Prepare") && sinks[c.name] != 0 {
		return tuple{prepared{}, null{}}
	}
	if c.library == "" {
		return f.method(c)
	}
	args := c.args
	if len(args) == 0 {
		return nil
	}
	switch library := libraryName(c.library); library + "." + c.name {
	case "fmt.Sprintf":
		return f.sprintf(f.spread(c, 0))
	case "fmt.Sprint":
		if len(args) == 1 {
			return f.printed(args[0])
		}
	case "fmt.Fprintf":
		return f.write(args[0], f.sprintf(f.spread(c, 1)))
	case "fmt.Fprint", "io.WriteString":
		return f.write(args[0], f.join(f.spread(c, 1), ""))
	case "fmt.Fprintln":
		return f.write(args[0], f.concat(f.join(f.spread(c, 1), " "), text{s: "\n"}))
	case "fmt.Errorf", "errors.New":
		return failure{}
	case "strconv.Itoa", "strconv.FormatInt", "strconv.FormatUint", "strconv.FormatFloat":
		return f.digits(args[0])
	case "bytes.NewBufferString", "bytes.NewBuffer":
		if args[0] == (null{}) {
			return pointer{new(value(text{}))}
		}
		return pointer{new(value(f.str(args[0])))}
	case "slices.Clone", "heredoc.Doc", "dedent.Dedent":
		return args[0]
	case "slices.Concat":
		var all list
		for _, arg := range f.spread(c, 0) {
			all.items = append(all.items, f.items(arg, c.call)...)
		}
		all.items = all.items[:min(len(all.items), maxItems)]
		return all
	case "slices.Contains", "lo.Contains":
		if l, ok := args[0].(list); ok && len(args) == 2 {
			return slices.ContainsFunc(l.items, func(item value) bool { return f.equal(args[1], item, noWish, c.call) })
		}
	case "lo.Map":
		if each, ok := args[len(args)-1].(*closure); ok && len(f.calling) < maxDepth {
			var all list
			for i, item := range f.items(args[0], c.call) {
				all.items = append(all.items, first(f.callClosure(each, []value{item, number{n: i}})))
			}
			return all
		}
	case "strings.NewReplacer":
		var pairs []string
		for _, arg := range f.spread(c, 0) {
			pairs = append(pairs, f.str(arg).s)
		}
		for i := 0; i < len(pairs); i += 2 {
			if pairs[i] == "" || !whole(pairs[i]) || len(pairs)%2 != 0 || len(pairs[i+1]) > maxItems {
				return nil
			}
		}
		return replacer{strings.NewReplacer(pairs...)}
	case "cmp.Or":
		i := slices.IndexFunc(args[:len(args)-1], func(v value) bool { return !f.equal(v, text{}, noWish, c.call) })
		return args[(i+len(args))%len(args)]
	case "path.Join", "filepath.Join":
		joined := f.join(f.spread(c, 0), "/")
		return text{s: path.Clean(joined.s)}
	case "fs.ReadFile":
		return f.method(callee{call: c.call, name: c.name, on: &args[0], args: args[1:]})
	case "pq.QuoteIdentifier":
		return text{s: sqltext.Ident(f.str(args[0]).s)}
	case "pq.QuoteLiteral":
		return text{s: "'" + strings.ReplaceAll(f.str(args[0]).s, "'", "''") + "'"}
	case "sqlx.In", "sqlx.Named":
		f.rebound = true
		return tuple{args[0], f.unknown(c.call, typeRef{}), null{}}
	default:
		if library == "strings" {
			return f.strings(c)
		}
	}
	return nil
}

// write appends to a builder. It returns nil if there is none.
func (x *run) write(to value, more text) value {
	if p, ok := to.(pointer); ok {
		if inner, ok := (*p.to).(pointer); ok {
			p = inner
		}
		if t, ok := (*p.to).(text); ok {
			*p.to = x.concat(t, more)
			return tuple{number{n: len(more.s)}, null{}}
		}
	}
	return nil
}

func (f *frame) method(c callee) value {
	if c.on == nil {
		return nil
	}
	switch on := deref(*c.on).(type) {
	case identifier:
		return text{s: on.quoted}
	case replacer:
		if t, ok := first(tuple(c.args)).(text); ok && c.name == "Replace" && len(t.s) < maxText/16 {
			return f.concat(text{s: on.Replace(t.s), from: t.from})
		}
	case embedded:
		if name, ok := first(tuple(c.args)).(text); ok && c.name == "ReadFile" {
			if content := f.embeddedFile(on, name.s); content != nil {
				return tuple{content, null{}}
			}
		}
	case text:
		switch c.name {
		case "String", "Bytes":
			return on
		case "Len":
			return number{n: len(on.s)}
		case "Grow":
			return null{}
		case "WriteString", "WriteByte", "WriteRune", "Write":
			return f.write(pointer{c.on}, f.str(first(tuple(c.args))))
		}
		cell := c.on
		if p, ok := (*cell).(pointer); ok {
			cell = p.to
		}
		switch n, _ := first(tuple(c.args)).(number); {
		case c.name == "Reset":
			*cell = text{}
		case c.name == "Truncate" && n.n > 0 && n.n <= len(on.s):
			*cell = text{s: on.s[:n.n], from: on.from}
		default:
			f.forget(pointer{cell}, c.call)
		}
	}
	return nil
}

// strings evaluates a function of package strings.
func (f *frame) strings(c callee) value {
	if c.name == "Join" && len(c.args) == 2 {
		return f.join(f.items(c.args[0], c.call), f.str(c.args[1]).s)
	}
	if c.name == "EqualFold" && len(c.args) == 2 && f.symbolIn(c.args[0]) != nil {
		return f.equal(c.args[0], c.args[1], noWish, c.call)
	}
	if s, ok := c.args[0].(*symbol); ok && (c.name == "ToUpper" || c.name == "ToLower" || c.name == "TrimSpace") {
		return s
	}
	t := f.str(c.args[0])
	if edit := map[string]func(string) string{"ToUpper": strings.ToUpper, "ToLower": strings.ToLower, "TrimSpace": strings.TrimSpace}[c.name]; edit != nil {
		t.s = edit(t.s)
		return t
	}
	if c.name == "Fields" && whole(t.s) {
		return textList(strings.Fields(t.s))
	}
	if len(c.args) < 2 {
		return nil
	}
	operand := f.str(c.args[1]).s
	switch c.name {
	case "Repeat":
		return f.concat(slices.Repeat([]text{t}, f.count(c.args[1]))...)
	case "Replace", "ReplaceAll":
		n := number{n: -1}
		if len(c.args) == 4 {
			n, _ = c.args[3].(number)
		}
		if len(c.args) < 3 || !whole(operand) || operand == "" || n.n == 0 {
			return nil
		}
		if n.n > 0 {
			n.n++
		}
		joined := f.join(textList(strings.SplitN(t.s, operand, n.n)).items, f.str(c.args[2]).s)
		return text{s: joined.s, from: t.from}
	}
	if !whole(operand) {
		return nil
	}
	if trim := map[string]func(string, string) string{
		"Trim": strings.Trim, "TrimLeft": strings.TrimLeft, "TrimRight": strings.TrimRight, "TrimPrefix": strings.TrimPrefix, "TrimSuffix": strings.TrimSuffix,
	}[c.name]; trim != nil {
		t.s = trim(t.s, operand)
		return t
	}
	// A hole may hide what is looked for.
	if test := map[string]func(string, string) bool{
		"Contains": strings.Contains, "HasPrefix": strings.HasPrefix, "HasSuffix": strings.HasSuffix, "EqualFold": strings.EqualFold,
	}[c.name]; test != nil && (test(t.s, operand) || !strings.Contains(t.s, anyHole)) {
		return test(t.s, operand)
	}
	switch {
	case !whole(t.s):
	case c.name == "Split":
		return textList(strings.Split(t.s, operand))
	case c.name == "Count":
		return number{n: strings.Count(t.s, operand)}
	case c.name == "Index":
		return number{n: strings.Index(t.s, operand)}
	}
	return nil
}

func textList(words []string) (l list) {
	for _, s := range words {
		l.items = append(l.items, text{s: s})
	}
	return l
}

package values

import (
	"math"
	"math/big"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/planguard/planguard/planguard/pg"
)

// variations returns values that look like text, a value of typ, and are
// likely to be unused. None is longer than room, unless that is negative.
// Different seeds give different values.
func variations(text string, typ *pg.Type, maxLength, seed int) []string {
	var options []string
	switch {
	case typ.Kind == "e":
		options = slices.Clone(typ.Labels)
	case typ.Category == "B":
		options = []string{"true", "false"}
	case typ.Category == "N":
		options = varyNumber(text, typ, seed)
	case typ.Category == "D" || typ.Category == "R":
		options = varyTime(text, typ, seed)
	case typ.Category == "I":
		address, mask, masked := strings.Cut(text, "/")
		if a, err := netip.ParseAddr(address); err == nil {
			for n := range 4 {
				bytes := a.AsSlice()
				bytes[0] += byte(seed + 7*n)
				next, _ := netip.AddrFromSlice(bytes)
				if options = append(options, next.String()); masked {
					options[n] += "/" + mask
				}
			}
		}
	case typ.Name == "bytea":
		options = varyText(strings.TrimPrefix(text, `\x`), 0, seed)
		for i := range options {
			options[i] = `\x` + options[i]
		}
	case typ.Category == "S":
		options = varyText(text, maxLength, seed)
	case typ.Name == "uuid" || strings.HasPrefix(typ.Name, "macaddr") || typ.Name == "ltree":
		options = varyText(text, 0, seed)
	case isJSON(typ):
		options = []string{`{"n": ` + strconv.Itoa(seed) + "}", "[" + strconv.Itoa(seed) + "]"}
	}
	return slices.DeleteFunc(options, func(option string) bool { return option == text })
}

// varyText keeps each character in its class, so that a length, a pattern or a
// hexadecimal format still holds. It changes the end first, since a prefix is
// more often prescribed.
func varyText(text string, maxLength, seed int) (options []string) {
	runes := []rune(text)
	all := []string{"0123456789", "abcdef", "ghijklmnopqrstuvwxyz", "ABCDEF", "GHIJKLMNOPQRSTUVWXYZ"}
	end := len(runes)
	if at := slices.Index(runes, '@'); at > 0 {
		end = at
	}
	rotate := func(from, to, by int, classes []string) {
		changed := slices.Clone(runes)
		for i := max(from, 0); i < min(to, len(runes)); i++ {
			for _, class := range classes {
				if at := strings.IndexRune(class, runes[i]); at >= 0 {
					changed[i] = rune(class[(at+1+(by+i*(by/5))%(len(class)-1))%len(class)])
				}
			}
		}
		options = union(options, string(changed))
	}
	for by := seed; by < seed+3; by++ {
		rotate(end-6, end, by, all)
		rotate(0, end, by, all[:1])
		rotate(0, end, by, all)
		rotate(0, 1, by, all)
		rotate(end-1, end, by, all)
	}
	if suffix := "x" + strconv.Itoa(seed); maxLength < 0 || len(runes)+len(suffix) <= maxLength {
		options = append(options, string(runes[:end])+suffix+string(runes[end:]))
	}
	return options
}

// varyNumber tries far values first, past those that a sequence has reached.
func varyNumber(text string, typ *pg.Type, seed int) (options []string) {
	n, ok := new(big.Rat).SetString(text)
	if !ok {
		return nil
	}
	steps, limit := []int64{1_000_000, 2_000_000_000, 20_000, 100, 0, -2 * int64(seed)}, int64(math.MaxInt64)
	switch typ.Name {
	case "int2":
		limit = math.MaxInt16
	case "int4":
		limit = math.MaxInt32
	case "numeric":
		// Its precision may be small, and an overflow is an error.
		slices.Reverse(steps[:5])
	}
	_, fraction, _ := strings.Cut(text, ".")
	for _, step := range steps {
		sum := new(big.Rat).Add(n, big.NewRat(step+int64(seed), 1))
		if new(big.Rat).Abs(sum).Cmp(big.NewRat(limit, 1)) <= 0 {
			options = append(options, sum.FloatString(len(fraction)))
		}
	}
	return options
}

// varyTime moves every date in text, a date, timestamp or range of them. Small
// steps come first, since they stay within a partition.
func varyTime(text string, typ *pg.Type, seed int) (options []string) {
	if strings.HasPrefix(typ.Name, "time") && !strings.Contains(text, ".") {
		if seconds := strings.Index(text, ":") + len(":00:00"); seconds >= len("00:00:00") && seconds <= len(text) {
			options = append(options, text[:seconds]+"."+strconv.Itoa(seed)+"1"+text[seconds:])
		}
	}
	for _, days := range []int{1, -1, 7, -7, 40, 400, 4000, 40000} {
		moved := []byte(text)
		for i := 0; i+len(time.DateOnly) <= len(moved); i++ {
			if day, err := time.Parse(time.DateOnly, string(moved[i:i+len(time.DateOnly)])); err == nil {
				copy(moved[i:i+len(time.DateOnly)], day.AddDate(0, 0, days).Format(time.DateOnly))
			}
		}
		options = union(options, string(moved))
	}
	return options
}

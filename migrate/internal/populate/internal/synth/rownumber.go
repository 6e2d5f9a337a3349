package synth

import (
	"encoding/binary"
	"encoding/hex"
	"hash/fnv"
)

const (
	fanOut = 5                  // rows that refer to each referenced row
	golden = 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio
)

// hashText turns a name into a seed.
func hashText(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}

// scramble is a bijection that looks random for each seed (SplitMix64's output function).
func scramble(seed uint64, n int) uint64 {
	x := seed + uint64(n)*golden
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// randomBelow returns a number in [0, limit) that looks random.
func randomBelow(seed uint64, n, limit int) int { return int(scramble(seed, n) % uint64(limit)) }

// evenlyBelow returns a number in [0, size), such that each run of size rows has every one.
func evenlyBelow(seed uint64, n, size int) int {
	return (n - 1 + randomBelow(seed, (n-1)/size, size)) % size
}

// shuffle permutes the positive integers within blocks of 10,000.
func shuffle(seed uint64, n int) int {
	const block = 10000
	// These share no factor with the block, and spread any run of rows evenly over it.
	multipliers := [...]int{6181, 3819, 4143, 5857, 2929, 7071, 2763, 7237}
	multiplier := multipliers[randomBelow(seed, 0, len(multipliers))]
	return (n-1)/block*block + ((n-1)%block*multiplier+randomBelow(seed, 1, block))%block + 1
}

// referenced returns which of the parent's rows, counted from 0, row n of total
// refers to. The lowest rows refer to their own number, so that row k of every
// table meets row k of every other, by whatever path. Later rows go round the
// same parents at an offset of the column's own, which keeps pairs of references
// distinct. Rows past total are second tries, and may take any referable parent.
func referenced(seed uint64, n, total, referable int) int {
	if n > total {
		return randomBelow(seed, n, referable)
	}
	parents := min((total+fanOut-1)/fanOut, referable)
	lap := (n - 1) / parents
	if lap == 0 {
		return n - 1
	}
	return (n - 1 + randomBelow(seed, lap, parents)) % parents
}

// levelAbove returns how many rows form the levels above row n, when total rows
// are arranged as trees of three levels. It is 0 for a root. In one deep tree,
// a recursive query or a cascade from the first row would cover the whole table.
func levelAbove(n, total int) int {
	roots := max(total/fanOut/fanOut, 1)
	switch {
	case n <= roots:
		return 0
	case n <= total/fanOut:
		return roots
	}
	return max(total/fanOut, roots)
}

// word returns the text key of row n. Its first k letters differ among the
// first 26^k rows, so it stays distinct when cut to fit a column, and its last
// letter is one that no stemmer removes.
func word(n int) string {
	const counting = 6 // letters that spell n
	var letters [12]byte
	rest, state := uint64(n), uint64(0)
	for i := range counting {
		letter := (rest + state>>40) % 26
		letters[i] = 'a' + byte(letter)
		rest, state = rest/26, (state+letter+1)*golden
	}
	noise(letters[counting:], scramble(0, n))
	letters[len(letters)-1] = 'k'
	return string(letters[:])
}

// noise fills up to 12 letters from random bits.
func noise(letters []byte, bits uint64) {
	for i := range letters {
		letters[i] = 'a' + byte(bits>>(5*i)&31%26)
	}
}

// hexDigits returns size hexadecimal digits that stand for row n.
func hexDigits(n, size int) string {
	raw := make([]byte, 0, 32)
	for i := 0; 2*len(raw) < size; i++ {
		raw = binary.BigEndian.AppendUint64(raw, scramble(uint64(i)<<56+1, n))
	}
	return hex.EncodeToString(raw)[:size]
}

// uuid returns the UUID key of row n.
func uuid(n int) string {
	h := hexDigits(n, 30)
	return h[:8] + "-" + h[8:12] + "-4" + h[12:15] + "-8" + h[15:18] + "-" + h[18:]
}

func email(n int) string { return word(n) + "@example.com" }

func url(n int) string { return "https://example.com/" + word(n) }

// prose returns a sentence that starts with the row's own word.
func prose(n int) string {
	text := append(make([]byte, 0, 96), word(n)...)
	for i := range 7 {
		var letters [9]byte
		bits := scramble(1, randomBelow(uint64(i), n, 5000)) // one of 5,000 words
		noise(letters[:], bits)
		text = append(append(text, ' '), letters[:4+bits>>50%6]...)
	}
	return string(text)
}

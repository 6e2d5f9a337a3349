package stats

import (
	"encoding/binary"
	"os"
)

// Offsets and constants of a B-tree's pages, the same since PostgreSQL 12.
const (
	checksumAt = 8
	lowerAt    = 12
	upperAt    = 14
	contentAt  = 24            // past the page header
	specialAt  = pageSize - 16 // left and right siblings, level, flags

	btreeMagic   = 0x053162
	btreeVersion = 4
	leafFlag     = 1
	rootFlag     = 2
	pivotFlag    = 0x2000
)

// raiseTree makes the empty B-tree at path that many levels high, since the
// planner charges each look-up for the levels above the leaves. The result is a
// valid tree: one page a level, each pointing to the next, above an empty leaf.
// The server must not have read the file yet. One in any other format is left
// as it is.
func raiseTree(path string, height int) error {
	if height == 0 {
		return nil
	}
	order := binary.LittleEndian
	meta, err := os.ReadFile(path)
	if err != nil || len(meta) != pageSize || order.Uint32(meta[contentAt:]) != btreeMagic || order.Uint32(meta[contentAt+4:]) != btreeVersion {
		return err
	}
	// The page at level n is block n+1.
	file := append(meta, make([]byte, (height+1)*pageSize)...) //nolint:gocritic // meta becomes block 0
	for _, at := range []int{contentAt + 8, contentAt + 16} {  // the root, then the fast root
		order.PutUint32(file[at:], uint32(height+1))
		order.PutUint32(file[at+4:], uint32(height))
	}
	for level := range height + 1 {
		page := file[(level+1)*pageSize:][:pageSize]
		copy(page, file[:contentAt])
		lower, upper, flags := contentAt, specialAt, leafFlag
		if level > 0 {
			// One tuple with no key, whose row pointer is the block below.
			lower, upper, flags = contentAt+linePointer, specialAt-indexHeader, 0
			order.PutUint32(page[contentAt:], uint32(upper)|1<<15|indexHeader<<17)
			order.PutUint16(page[upper+2:], uint16(level))
			order.PutUint16(page[upper+6:], pivotFlag|indexHeader)
		}
		if level == height {
			flags |= rootFlag
		}
		order.PutUint16(page[lowerAt:], uint16(lower))
		order.PutUint16(page[upperAt:], uint16(upper))
		order.PutUint32(page[specialAt+8:], uint32(level))
		order.PutUint16(page[specialAt+12:], uint16(flags))
	}
	for block := range height + 2 {
		setChecksum(file[block*pageSize:][:pageSize], uint32(block))
	}
	return os.WriteFile(path, file, 0o600)
}

// setChecksum stamps a page as a server with data checksums expects: 32
// interleaved FNV-like sums from PostgreSQL's fixed seeds, folded with the
// block's number into 16 bits that are never zero.
func setChecksum(page []byte, block uint32) {
	sums := [32]uint32{
		0x5b1f36e9, 0xb8525960, 0x02ab50aa, 0x1de66d2a, 0x79ff467a, 0x9bb9f8a3, 0x217e7cd2, 0x83e13d2c,
		0xf8d4474f, 0xe39eb970, 0x42c6ae16, 0x993216fa, 0x7b093b5d, 0x98daff3c, 0xf718902a, 0x0b1c9cdb,
		0xe58f764b, 0x187636bc, 0x5d7b3bb1, 0xe73de7de, 0x92bec979, 0xcca6c0b2, 0x304a0979, 0x85aa43d4,
		0x783125bb, 0x6ca8eaa2, 0xe407eac6, 0x4b5cfc3e, 0x9fbf8c76, 0x15ca20be, 0xf2ca9fd3, 0x959bd756,
	}
	binary.LittleEndian.PutUint16(page[checksumAt:], 0)
	// Two rounds of zeros follow the page.
	for word := range pageSize/4 + 2*len(sums) {
		mixed := sums[word%len(sums)]
		if word < pageSize/4 {
			mixed ^= binary.LittleEndian.Uint32(page[4*word:])
		}
		sums[word%len(sums)] = mixed*16777619 ^ mixed>>17
	}
	folded := block
	for _, sum := range sums {
		folded ^= sum
	}
	binary.LittleEndian.PutUint16(page[checksumAt:], uint16(folded%65535+1))
}

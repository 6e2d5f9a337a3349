package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// spareBytes is how much garbage even the smallest heap may gather.
const spareBytes = 32 << 20

// paceCollector lets the heap grow, from one collection to the next, by what a collection has
// to scan and a fixed amount. Go's own rule is to let it double: too little for a small
// heap, which a short run fills quickly, and too much for one that is mostly a large migration's text.
func paceCollector() {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(samples)
	live, scanned := samples[0].Value.Uint64(), samples[1].Value.Uint64()
	debug.SetGCPercent(int(100 * (spareBytes + min(scanned, live)) / max(live, 4<<20)))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector() }, struct{}{})
}

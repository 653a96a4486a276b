// Package headroom lets a small heap grow by a fixed amount between garbage
// collections. Importing it is enough; GOGC in the environment switches it off.
//
// Go collects whenever the heap has doubled, from 4 MB on. The libraries that
// receipts links allocate that much as they are initialised, so the shortest
// command would pay for a collection, and one that streams for hundreds a second.
package headroom

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

const (
	usual    = 12 << 20 // keeps ingest and verify under 64 MB in all
	ceiling  = 32 << 20 // with Cap, unless nearly as much is live; Widen raises it
	smallest = 4 << 20  // Go reckons with no heap below this
)

var widened atomic.Uint64

// Widen gives so many bytes of room from the next collection on, to work that leaves much garbage.
func Widen(room uint64) { widened.Store(room) }

var capped atomic.Bool

// Cap keeps a large heap close to what is live, for input that may leave garbage
// of many megabytes at every stage. GOMEMLIMIT overrides it.
func Cap() { capped.Store(os.Getenv("GOMEMLIMIT") == "") }

func init() {
	if os.Getenv("GOGC") == "" {
		allow(smallest)
	}
}

// allow sets the growth for a live heap of the given size, and again after each collection.
func allow(live uint64) {
	room := max(usual, widened.Load())
	debug.SetGCPercent(max(100, int(100*room/max(live, smallest))))
	if capped.Load() {
		debug.SetMemoryLimit(int64(max(ceiling+widened.Load()*3/2, live+live/4+usual)))
	}
	// A smaller object might share its block with one that lives on.
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		allow(sample[0].Value.Uint64())
	}, struct{}{})
}

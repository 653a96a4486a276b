package ingest

import (
	"maps"
	"os"
	"slices"

	"receipts/chain"
)

// Which log gave a copied event its receipt depends on the order of the appends.
// So the logs are ingested again with every copy kept, and a copy is then left out
// just where the chain has that very event from another log and not from this one.

// A sieve reports whether to keep a receipt, which it may change.
type sieve func(*chain.Receipt) bool

func keepEvery(*chain.Receipt) bool { return true }

type inSource struct {
	essence
	source int
}

// copySieve returns what makes a fresh sieve for the chain that want outlines.
func copySieve(file *os.File, have, want *chainOutline) (func() sieve, error) {
	var c copies
	holders, held := map[essence]holder{}, map[inSource]bool{}
	_, err := chain.Scan(file, chain.Options{Visit: func(r *chain.Receipt) error {
		if r.Type != chain.TypeEvent || r.Digest == "" {
			return nil
		}
		if key, ok := c.essenceOf(&r.Event, &have.stream(r.Source).format); ok {
			held[inSource{key, r.Source}], holders[key] = true, c.holder(&r.Event, r.Source)
		}
		return nil
	}})
	counterpart := counterparts(have, want)
	return func() sieve {
		var c copies
		return func(r *chain.Receipt) bool {
			id, sealed := counterpart[r.Source]
			if !sealed {
				return true
			}
			c.rejoin(&r.Event, id)
			key, ok := c.essenceOf(&r.Event, &want.stream(r.Source).format)
			if holder, known := holders[key]; ok && known && !held[inSource{key, id}] {
				c.drop(&r.Event, id, holder)
				return false
			}
			return true
		}
	}, err
}

// counterparts pairs each of want's sources with one of have's that read the same log.
func counterparts(have, want *chainOutline) map[int]int {
	readBy := map[string][]int{}
	for _, id := range slices.Sorted(maps.Keys(have.streams)) {
		for _, digest := range have.streams[id].logs {
			readBy[digest] = append(readBy[digest], id)
		}
	}
	pairs, taken := map[int]int{}, map[int]bool{}
	for _, id := range slices.Sorted(maps.Keys(want.streams)) {
		logs := want.streams[id].logs
		if len(logs) == 0 {
			continue
		}
		ids := readBy[logs[len(logs)-1]]
		if i := slices.IndexFunc(ids, func(id int) bool { return !taken[id] }); i >= 0 {
			pairs[id], taken[ids[i]] = ids[i], true
		}
	}
	return pairs
}

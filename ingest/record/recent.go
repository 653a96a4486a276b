package record

import "strings"

// Remembered is how many entries a Recent is sure to hold.
const Remembered = 1 << 16

// Recent is a map that forgets its oldest entries, so that a reader's memory
// does not grow with its source. The zero Recent is ready to use.
type Recent[K comparable, V any] struct{ young, old map[K]V }

// Get returns what was put under a key, unless it has been forgotten.
func (r *Recent[K, V]) Get(key K) (V, bool) {
	if v, ok := r.young[key]; ok {
		return v, true
	}
	v, ok := r.old[key]
	return v, ok
}

// Put remembers a value.
func (r *Recent[K, V]) Put(key K, v V) {
	if len(r.young) >= Remembered {
		clear(r.old)
		r.young, r.old = r.old, r.young
	}
	if r.young == nil {
		r.young = map[K]V{}
	}
	r.young[key] = v
}

// Detach replaces strings with copies, in one allocation, so that keeping them
// does not keep the line that they came from.
func Detach(texts ...*string) {
	var b strings.Builder
	size := 0
	for _, text := range texts {
		size += len(*text)
	}
	b.Grow(size)
	for _, text := range texts {
		b.WriteString(*text)
		*text = b.String()[b.Len()-len(*text):]
	}
}

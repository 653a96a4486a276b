package mask

// Much of a JSON record, such as its metadata, is word for word that of the one
// before. An object or list in which nothing was hidden is passed over when it
// comes again, unless the text around it had a say. That changes no result.

const objectBits, longestObject = 6, 1 << 10

// An opened object is a member of the outermost one, and is being scanned.
type opened struct {
	slot           *[]byte // nil if it is not to be remembered
	start          int
	spans, glances int // the scanner's, at its start
}

// knownObject returns the size of the object at i if it is known to hold no
// secret. If not, it returns 0 and notes the object in o.
func (m *scanner) knownObject(i int, o *opened) int {
	if m.depth > 0 || i < 8 || len(m.s)-i < 8 {
		return 0
	}
	slot := &m.memos.objects[(load(m.s[i-8:])*31+load(m.s[i:]))*0x9e3779b97f4a7c15>>(64-objectBits)]
	if size := len(*slot); size > 0 && size <= len(m.s)-i && string(*slot) == m.s[i:i+size] {
		return size
	}
	*o = opened{slot, i, len(m.spans), m.glances}
	return 0
}

func (m *scanner) closeObject(end int, o *opened) {
	if o.slot != nil && end-o.start <= longestObject && len(m.spans) == o.spans && m.glances == o.glances {
		*o.slot = append((*o.slot)[:0], m.s[o.start:end]...)
	}
	o.slot = nil
}

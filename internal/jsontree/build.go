package jsontree

// A container is a list or an object that has not closed.
type container struct {
	at     int // its node
	keys   keySet
	object bool
}

func (p *Parser) closer() byte {
	if p.open[len(p.open)-1].object {
		return '}'
	}
	return ']'
}

func (p *Parser) afterComma() expectation {
	if p.open[len(p.open)-1].object {
		return aKey
	}
	return aValue
}

func (p *Parser) afterValue() expectation {
	if len(p.open) == 0 {
		return nothing
	}
	return aComma | aCloser
}

func (p *Parser) add(key, text string, kind Kind) *node {
	p.nodes = append(p.nodes, node{})
	n := &p.nodes[len(p.nodes)-1]
	n.key, n.text, n.size, n.kind = key, text, 1, kind
	return n
}

// nextKey returns the key of the value that comes next, which in a list is none.
func (p *Parser) nextKey() string {
	key := p.key
	p.key = ""
	return key
}

func (p *Parser) begin(kind Kind) {
	c := container{at: len(p.nodes), object: kind == Object}
	p.add(p.nextKey(), "", kind)
	p.open = append(p.open, c)
}

// close ends the innermost container, and returns its node.
func (p *Parser) close() int {
	c := &p.open[len(p.open)-1]
	n := &p.nodes[c.at]
	n.size, n.keys, p.open = int32(len(p.nodes)-c.at), c.keys, p.open[:len(p.open)-1]
	return c.at
}

// take offers Take what has just closed.
func (p *Parser) take(closed int) {
	if p.Take == nil || p.nodes[closed].kind != Object || len(p.open) == 0 {
		return
	}
	named := closed
	for i := len(p.open) - 1; i >= 0 && !p.open[i].object; i-- {
		named = p.open[i].at
	}
	if p.Take(p.nodes[named].key, p.nodes[closed:]) {
		p.nodes, p.bytes = p.nodes[:closed], 0
	}
}

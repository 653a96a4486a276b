package replay

import (
	"encoding/binary"
	"strconv"
)

// This file writes values as bytes, to be the keys of maps.

const separator = "\xff" // which is in no UTF-8

func appendWords(b []byte, words ...string) []byte {
	for _, w := range words {
		if w != "" { // as most are
			b = append(b, w...)
		}
		b = append(b, separator[0])
	}
	return b
}

func appendInt(b []byte, n int) []byte { return binary.AppendVarint(b, int64(n)) }

func appendFlag(b []byte, flag bool) []byte {
	if flag {
		return append(b, '+')
	}
	return append(b, '-')
}

func (m *Message) appendKey(b []byte) []byte {
	b = appendWords(b, m.Method, m.Query, m.Protocol, m.Operations, m.Calls, m.Tools, m.MCPVersion)
	return appendFlag(appendFlag(append(b, byte(m.Upgrade)), m.Slashes), m.AnyProcess)
}

func (s *Sender) appendKey(b []byte) []byte {
	b = appendWords(appendWords(b, s.Binary, s.IP), s.Ancestors...)
	return appendFlag(append(strconv.AppendInt(b, int64(s.Port), 10), ','), s.Traced) // in decimal, since senders are sorted by key
}

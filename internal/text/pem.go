package text

import (
	"bytes"
	"encoding/pem"
)

// PEMBlocks returns the PEM blocks of a file as it was saved, or pasted with an
// indent from a CI setting.
func PEMBlocks(file []byte) []*pem.Block {
	decoded, err := DecodeLines(file)
	if err != nil {
		return nil
	}
	var rest []byte
	for line := range bytes.Lines(decoded) {
		rest = append(append(rest, bytes.TrimSpace(line)...), '\n')
	}
	var blocks []*pem.Block
	for {
		var block *pem.Block
		if block, rest = pem.Decode(rest); block == nil {
			return blocks
		}
		blocks = append(blocks, block)
	}
}

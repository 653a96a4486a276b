package hexsum

import (
	"crypto/sha256"
	"encoding/hex"
	"testing"
)

func TestAgreesWithEncodingHex(t *testing.T) {
	var sum [sha256.Size]byte
	for range 1000 {
		if got, want := string(Append([]byte("x"), &sum)), "x"+hex.EncodeToString(sum[:]); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		sum = sha256.Sum256(sum[:])
	}
}

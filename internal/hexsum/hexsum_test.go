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
		text := []byte(hex.EncodeToString(sum[:]))
		if !Equal(string(text), &sum) || Equal(string(text[1:]), &sum) {
			t.Fatalf("Equal is wrong about %s", text)
		}
		if text[sum[0]%Size] ^= 1 << (sum[1] % 8); Equal(string(text), &sum) {
			t.Fatalf("%s is taken for %x", text, sum)
		}
		sum = sha256.Sum256(sum[:])
	}
}

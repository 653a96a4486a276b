package fakesigstore

import (
	"crypto"
	"encoding/base64"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/go-openapi/runtime"
	common "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	rekor "github.com/sigstore/protobuf-specs/gen/pb-go/rekor/v1"
	tiles "github.com/sigstore/rekor-tiles/v2/pkg/generated/protobuf"
	tilesnote "github.com/sigstore/rekor-tiles/v2/pkg/note"
	"github.com/sigstore/rekor-tiles/v2/pkg/types/hashedrekord"
	"github.com/sigstore/rekor/pkg/generated/models"
	"github.com/sigstore/rekor/pkg/types"
	"github.com/sigstore/rekor/pkg/util"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/transparency-dev/merkle/rfc6962"
	"golang.org/x/mod/sumdb/note"
	"google.golang.org/protobuf/encoding/protojson"
)

// Each entry is the only leaf of its own tree, so its hash is the root.

func (s *Server) logSigner() signature.Signer {
	return must(signature.LoadECDSASigner(s.logKey, crypto.SHA256))
}

func canonical(value jsontext.Value) []byte {
	err := value.Canonicalize()
	return must(value, err)
}

func (s *Server) logV1(w http.ResponseWriter, r *http.Request) {
	proposed := must(models.UnmarshalProposedEntry(r.Body, runtime.JSONConsumer()))
	body := must(types.CanonicalizeEntry(r.Context(), must(types.CreateVersionedEntry(proposed))))
	id, leaf := keyID(s.logKey), rfc6962.DefaultHasher.HashLeaf(body)
	entry := map[string]any{"body": body, "integratedTime": time.Now().Unix(), "logID": hex.EncodeToString(id[:]), "logIndex": 0}
	entry["verification"] = map[string]any{
		"signedEntryTimestamp": signWith(s.logKey, canonical(must(json.Marshal(entry)))),
		"inclusionProof": map[string]any{
			"checkpoint": string(must(util.CreateAndSignCheckpoint(r.Context(), "rekor.example", 1, 1, leaf, s.logSigner()))),
			"hashes":     []string{}, "logIndex": 0, "treeSize": 1, "rootHash": hex.EncodeToString(leaf),
		},
	}
	w.Header().Set("ETag", hex.EncodeToString(leaf))
	created(w, must(json.Marshal(map[string]any{hex.EncodeToString(leaf): entry})))
}

func (s *Server) logV2(w http.ResponseWriter, r *http.Request) {
	request := new(tiles.CreateEntryRequest)
	must(request, protojson.Unmarshal(must(io.ReadAll(r.Body)), request))
	algorithms := must(signature.NewAlgorithmRegistryConfig([]common.PublicKeyDetails{common.PublicKeyDetails_PKIX_ECDSA_P256_SHA_256}))
	entry := must(hashedrekord.ToLogEntry(request.GetHashedRekordRequestV002(), algorithms))
	body := canonical(must(protojson.Marshal(entry)))
	id, leaf := keyID(s.logKey), rfc6962.DefaultHasher.HashLeaf(body)
	const origin = "127.0.0.1" // must be the host of the log's address
	checkpoint := &note.Note{Text: fmt.Sprintf("%s\n1\n%s\n", origin, base64.StdEncoding.EncodeToString(leaf))}
	signed := must(note.Sign(checkpoint, must(tilesnote.NewNoteSigner(r.Context(), origin, s.logSigner()))))
	created(w, must(protojson.Marshal(&rekor.TransparencyLogEntry{
		LogId:             &common.LogId{KeyId: id[:]},
		KindVersion:       &rekor.KindVersion{Kind: entry.GetKind(), Version: entry.GetApiVersion()},
		InclusionProof:    &rekor.InclusionProof{RootHash: leaf, TreeSize: 1, Checkpoint: &rekor.Checkpoint{Envelope: string(signed)}},
		CanonicalizedBody: body,
	})))
}

func created(w http.ResponseWriter, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusCreated)
	must(w.Write(body))
}

package keyless

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"receipts/internal/text"
)

// MaxToken is the size limit of an identity token.
const MaxToken = 1 << 20

// ParseToken reads an OIDC token from the bytes of a file.
func ParseToken(file []byte) (string, error) {
	decoded, err := text.Decode(file)
	token := strings.TrimSpace(string(decoded))
	if err != nil || strings.Count(token, ".") != 2 || strings.ContainsAny(token, " \r\n") {
		return "", errors.New("not an OIDC token, which is three parts joined by dots")
	}
	return token, nil
}

// ActionsToken asks the GitHub Actions runner for the job's OIDC token.
func ActionsToken(getenv func(string) string) (string, error) {
	address, bearer := getenv("ACTIONS_ID_TOKEN_REQUEST_URL"), getenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN")
	if address == "" || bearer == "" {
		return "", errors.New("no identity token: pass --identity-token FILE, or give the GitHub Actions job 'id-token: write'")
	}
	token, err := requestToken(address, bearer)
	if err != nil {
		return "", fmt.Errorf("the GitHub Actions token: %w", err)
	}
	return token, nil
}

func requestToken(address, bearer string) (string, error) {
	if err := private(address); err != nil {
		return "", err
	}
	request, err := http.NewRequest(http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	query := request.URL.Query()
	query.Set("audience", "sigstore")
	request.URL.RawQuery = query.Encode()
	request.Header.Set("Authorization", "Bearer "+bearer)
	response, err := (&http.Client{Timeout: timeout}).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the runner answered %s", response.Status)
	}
	var answer struct {
		Value string `json:"value"`
	}
	if err := json.UnmarshalRead(io.LimitReader(response.Body, MaxToken), &answer); err != nil {
		return "", err
	}
	return ParseToken([]byte(answer.Value))
}

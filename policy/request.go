package policy

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"net/netip"
)

// A Request is something that a sandboxed process tries to do. Without Method or
// Raw it is the connection alone. Of two bodies, each protocol reads its own.
type Request struct {
	Binary    string   `json:"binary"`
	Host      string   `json:"host"`
	Port      int      `json:"port"`
	Ancestors []string `json:"ancestors,omitempty"`
	IP        string   `json:"ip,omitempty"` // what Host resolves to; if empty, an address that the endpoint accepts

	Method  string      `json:"method,omitempty"`
	Path    string      `json:"path,omitempty"` // with its query; "/" if empty
	Upgrade bool        `json:"upgrade,omitzero"`
	GraphQL *Operations `json:"graphql,omitzero"`
	JSONRPC Calls       `json:"jsonrpc,omitzero"`

	BodyBytes  int    `json:"body_bytes,omitzero"`   // the size of the GraphQL or JSON-RPC body
	MCPVersion string `json:"mcp_version,omitempty"` // if empty, one that the endpoint accepts
	Raw        bool   `json:"raw,omitzero"`          // bytes that are neither HTTP nor TLS
}

// Operations are the GraphQL operations of one request.
type Operations struct {
	Operations []Operation `json:"operations"`
}

// An Operation is a GraphQL operation, or the id of a persisted one.
type Operation struct {
	Type      string   `json:"operation_type,omitempty"`
	Name      string   `json:"operation_name,omitempty"`
	Fields    []string `json:"fields,omitempty"` // at its root
	Persisted string   `json:"persisted_query,omitempty"`
}

// A Call is one JSON-RPC frame. Without Method it is a response.
type Call struct {
	Method string `json:"method,omitempty"`
	Params Params `json:"params,omitzero"`
}

// Params holds the only parameter that a policy can match: an MCP tool's name.
type Params struct {
	Name string `json:"name"`
}

// UnmarshalJSON takes any parameters, by name or by position.
func (p *Params) UnmarshalJSON(data []byte) error {
	if jsontext.Value(data).Kind() != '{' {
		return nil
	}
	var named struct {
		Name any `json:"name"`
	}
	err := json.Unmarshal(data, &named)
	p.Name, _ = named.Name.(string)
	return err
}

// Calls is one frame or a batch. In JSON it is an object or a list.
type Calls []Call

// UnmarshalJSON ignores the members of a frame that no policy can match.
func (c *Calls) UnmarshalJSON(data []byte) error {
	if jsontext.Value(data).Kind() != '{' {
		return json.Unmarshal(data, (*[]Call)(c))
	}
	*c = make(Calls, 1)
	return json.Unmarshal(data, &(*c)[0])
}

// MarshalJSON writes one frame as an object.
func (c Calls) MarshalJSON() ([]byte, error) {
	if len(c) == 1 {
		return json.Marshal(c[0])
	}
	return json.Marshal([]Call(c))
}

// Validate reports a request that leaves out or contradicts something.
func (r *Request) Validate() error {
	switch {
	case r.Binary == "" || r.Host == "":
		return errors.New("a request needs binary, host and port")
	case r.Port < 1 || r.Port > math.MaxUint16:
		return errors.New("a request needs a port from 1 to 65535")
	case r.Raw && r.Method != "":
		return errors.New("a raw request has no method")
	case r.IP == "":
		return nil
	}
	if _, err := netip.ParseAddr(r.IP); err != nil {
		return fmt.Errorf("ip %q is not an IP address", r.IP)
	}
	return nil
}

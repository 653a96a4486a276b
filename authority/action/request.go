package action

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"strconv"

	"receipts/event"
	"receipts/ingest/toolcall"
	"receipts/internal/strictjson"
)

// A Request describes an action that has not been tried. It is an event of kind
// tool, with the usual fields as members of their own.
type Request struct {
	Kind    string   `json:"kind"`
	Time    string   `json:"time"`
	Session string   `json:"session"`
	Person  string   `json:"person"`
	Agent   string   `json:"agent"`
	Parents []string `json:"parents"`
	Tool    string   `json:"tool"`
	Call    string   `json:"call"`
	Command string   `json:"command"`
	File    string   `json:"file"`
	URL     string   `json:"url"`
	Method  string   `json:"method"`
	Dir     string   `json:"cwd"`

	Operation    string            `json:"operation"`
	Target       string            `json:"target"`
	Resource     string            `json:"resource"` // another name for Target
	Scale        jsontext.Value    `json:"scale"`
	Amount       jsontext.Value    `json:"amount"`
	Currency     string            `json:"currency"`
	Irreversible bool              `json:"irreversible"`
	Evidence     jsontext.Value    `json:"evidence"`
	Fields       map[string]string `json:"fields"`
}

// ParseRequest reads a Request. A member that it does not have is an error.
func ParseRequest(data []byte) (r Request, err error) {
	err = strictjson.UnmarshalClosed(data, &r)
	return r, err
}

// Event returns the tool call that r describes, not yet masked.
func (r *Request) Event() (event.Event, error) {
	e := event.Event{
		Kind: event.Tool, Time: r.Time, Session: r.Session, Person: r.Person, Agent: r.Agent, Parents: r.Parents,
		Tool: r.Tool, Call: r.Call, File: r.File, URL: r.URL, Method: r.Method, Dir: r.Dir,
	}
	e.Fields = event.FieldsOf(r.Fields)
	if r.Command != "" {
		toolcall.AddCommand(&e, r.Command)
	}
	e.Set(toolcall.Operation, r.Operation)
	e.Set(toolcall.Target, cmp.Or(r.Target, r.Resource))
	e.Set(fieldCurrency, r.Currency)
	e.Set(toolcall.Evidence, string(r.Evidence))
	for name, number := range map[string]jsontext.Value{toolcall.Scale: r.Scale, fieldAmount: r.Amount} {
		if number != nil {
			e.Set(name, cmp.Or(scalar(number).Text, string(number)))
		}
	}
	if r.Irreversible {
		e.Set(toolcall.Irreversible, strconv.FormatBool(r.Irreversible))
	}
	if e.File != "" && e.Fields.Get(toolcall.Access) == "" && e.Fields.Get(toolcall.Operation) == "" {
		e.Set(toolcall.Access, cmp.Or(toolcall.AccessOf(r.Tool), Read))
	}
	switch {
	case r.Kind != "" && r.Kind != event.Tool:
		return e, errors.New(`an action's "kind" is "tool"`)
	case r.Target != "" && r.Resource != "":
		return e, errors.New(`an action has "target" or "resource", not both`)
	case r.Evidence != nil && r.Evidence.Kind() != '{':
		return e, errors.New(`an action's "evidence" is an object`)
	case cmp.Or(e.Tool, e.Command, e.File, e.URL, e.Fields.Get(toolcall.Operation)) == "":
		return e, errors.New(`an action needs "tool", "command", "file", "url" or "operation"`)
	}
	return e, nil
}

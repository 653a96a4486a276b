package replay

import (
	"strings"

	"receipts/event"
	"receipts/ingest/openshell"
	"receipts/policy"
)

// A recorder folds events into Traffic, one run at a time. It copies whatever it
// keeps of an event.
type recorder struct {
	Options
	traffic *Traffic
	runs    runNames
	latest  position

	kinds   []*kind
	byKey   map[string]*kind
	senders map[string]*Senders
	sharp   map[string][]policy.Glob // by host, the patterns that see ids
	key     []byte

	flows  []*mergedFlow // of the runs that have ended
	merged map[flowKey]*mergedFlow
	run
}

// A run is what the recorder knows of the file in hand.
type run struct {
	name       string
	start      position
	hosts      map[string]*host
	busy       bool              // it has traffic in the window
	anyProcess map[string]bool   // by session
	hashes     map[string]string // by session, of the policy last loaded
	reloaded   position          // of the last reload

	checked   line  // the request before
	counted   *host // has the latest event that was counted, which middleware may yet refuse
	countedAt position
}

func newRecorder(t *Traffic, runs runNames, opts Options) *recorder {
	return &recorder{
		Options: opts, traffic: t, runs: runs, byKey: map[string]*kind{},
		senders: map[string]*Senders{}, sharp: map[string][]policy.Glob{}, merged: map[flowKey]*mergedFlow{},
	}
}

func (r *recorder) begin(name string) {
	r.run = run{name: name, start: r.runs.start(name), hosts: map[string]*host{}, anyProcess: map[string]bool{}, hashes: map[string]string{}}
}

func (r *recorder) add(seq int, e *event.Event) {
	switch r.latest = r.start + position(seq); {
	case e.Kind == event.Config:
		r.configure(seq, e)
	case e.Kind != event.Net && e.Kind != event.HTTP || e.Decision == "" || e.Decision == event.Review:
	case e.Host == "" && e.IP == "" && e.Decision == event.Deny: // refused before it named a destination
	case e.Rule == "" && (e.Host == "inference.local" || e.Host == "policy.local"):
		r.traffic.Exempt++
	case !r.echoes(e):
		r.record(e)
	}
}

func (r *recorder) configure(seq int, e *event.Event) {
	if mode := e.Fields.Get(openshell.BinaryIdentity); mode != "" {
		r.anyProcess[strings.Clone(e.Session)] = mode == "false"
	}
	if e.Fields.Get(openshell.PolicyLoad) == "" {
		return
	}
	hash := strings.Clone(e.Fields.Get(openshell.PolicyHash))
	old, loaded := r.hashes[e.Session]
	r.hashes[strings.Clone(e.Session)] = hash
	same := hash != "" && old != "" && (strings.HasPrefix(hash, old) || strings.HasPrefix(old, hash)) // either may be abbreviated
	late := r.busy && e.Session == "" && !strings.Contains(e.Message, " initial ")
	if same || !loaded && !late && !strings.HasPrefix(e.Message, "Policy reloaded") {
		return
	}
	r.reloaded = r.latest
	if r.traffic.Reloaded++; len(r.traffic.Reloads) < maxReloads {
		r.traffic.Reloads = append(r.traffic.Reloads, Reload{Receipt{r.name, seq}, strings.Clone(e.Time), hash})
	}
}

// echoes reports whether e only says again that the request before it was let
// through, as the forward proxy and each middleware do. If e refuses that request
// instead, it never went through, and e takes its place.
func (r *recorder) echoes(e *event.Event) bool {
	middleware := strings.HasSuffix(e.Engine, "middleware")
	if !middleware && (e.Engine != "opa" || e.Kind != event.HTTP) {
		if e.Decision == event.Deny {
			r.checked.set("", "", "", "")
		} else {
			r.checked.set(e.Binary, e.Host, e.Method, e.Path)
		}
		return false
	}
	c := &r.checked
	same := (middleware || e.Binary == string(c.binary)) && e.Host == string(c.host) && e.Method == string(c.method) && e.Path == string(c.path)
	if same && e.Decision == event.Deny && middleware && r.counted != nil {
		r.counted.retracted = append(r.counted.retracted, r.countedAt)
		r.counted = nil
		r.traffic.Events--
	}
	if !middleware || e.Decision == event.Deny {
		r.checked.set("", "", "", "")
	}
	return same && e.Decision == event.Allow
}

// A line is the binary, host, method and path of a request, in bytes that are used again.
type line struct{ binary, host, method, path []byte }

func (l *line) set(binary, host, method, path string) {
	l.binary, l.host = append(l.binary[:0], binary...), append(l.host[:0], host...)
	l.method, l.path = append(l.method[:0], method...), append(l.path[:0], path...)
}

func (r *recorder) record(e *event.Event) {
	r.counted = nil
	f := Flow{Message: messageOf(e), Port: e.Port, Decision: e.Decision, Guard: guardOf(e)}
	if f.AnyProcess = r.NoIdentity; !f.AnyProcess && len(r.anyProcess) > 0 {
		off, own := r.anyProcess[e.Session]
		f.AnyProcess = off || !own && r.anyProcess[""]
	}
	var sender *Sender
	if f.Method == "" || e.Binary != "" {
		sender = new(senderOf(e))
	}
	inside, timed := r.Window.Holds(e)
	opens := sender != nil && f.WentThrough()
	if !inside && !opens {
		return
	}
	h := r.hosts[e.Host] // most are logged as they are kept
	if h == nil {
		h = r.host(hostOf(e))
	}
	if opens {
		h.open(f.Port)
	} else if sender == nil && e.Fields.Get(openshell.PortImplied) != "" && h.openedElsewhere(f.Port) {
		f.Port = 0 // its tunnel was on another port than its scheme's
	}
	if !inside {
		h.others[r.only(*sender)] = true
		return
	}
	r.traffic.Count(r.name, e, timed)
	if h.full() {
		h.count(r.kinds)
	}
	r.busy, r.counted, r.countedAt = true, h, r.latest
	h.add(sighting{r.kind(&f, sender), r.latest, pathOf(e, f.Method)})
}

func (r *recorder) host(name string) *host {
	h := r.hosts[name]
	if h == nil {
		name = strings.Clone(name)
		if _, known := r.sharp[name]; !known {
			r.sharp[name] = sharpGlobs(r.Policies, name)
		}
		h = newHost(name, r.sharp[name])
		r.hosts[name] = h
	}
	return h
}

// kind returns that of a flow, whose sender is nil if the event names none.
func (r *recorder) kind(f *Flow, sender *Sender) *kind {
	r.key = f.appendKey(appendInt(appendWords(r.key[:0], f.Decision, f.Guard), f.Port))
	if sender != nil {
		r.key = sender.appendKey(r.key)
	}
	k := r.byKey[string(r.key)]
	if k != nil {
		return k
	}
	k = &kind{*f, uint64(len(r.kinds))}
	k.runs, r.byKey[string(r.key)], r.kinds = r.runs, k, append(r.kinds, k)
	for _, s := range []*string{&k.Decision, &k.Guard, &k.Method, &k.Query, &k.Operations, &k.Calls, &k.Tools, &k.MCPVersion} {
		*s = strings.Clone(*s)
	}
	if sender != nil {
		k.Senders = r.only(*sender)
	}
	return k
}

package auditd

import (
	"cmp"
	"encoding/binary"
	"net/netip"
	"strconv"
	"strings"

	"receipts/event"
	"receipts/ingest/mask"
	"receipts/ingest/record"
	"receipts/ingest/toolcall"
)

// A group gathers the records of one event.
type group struct {
	key         groupKey
	first, last int // lines
	done        bool
	torn        bool   // its next record is half written
	called      bool   // it has a SYSCALL record; a SECCOMP one names a call too, but may stand alone
	kind        string // the type of its first record

	e                      event.Event
	arch, syscall, name    string
	registers              [3]string
	exit, address, command string
	title                  string // decoded
	args                   arguments
	ran                    bool // it has an EXECVE record
	paths                  []toolcall.File
	pathsDue               int // PATH records that SYSCALL announces, less those that came
}

func (g *group) add(l line) {
	switch l.kind {
	case "EXECVE":
		g.ran = true
		g.args.add(l.body)
	case "PATH":
		g.pathsDue--
		g.addPath(l.body)
	default:
		g.called = g.called || l.kind == "SYSCALL"
		for key, value := range pairs(l.body) {
			g.set(key, value)
		}
	}
}

func (g *group) set(key, value string) {
	const unset = "4294967295"
	switch e := &g.e; key {
	case "arch":
		g.arch = value
	case "syscall":
		g.syscall = value
	case "SYSCALL":
		g.name = value
	case "a0", "a1", "a2":
		g.registers[key[1]-'0'] = value
	case "items":
		items, _ := strconv.Atoi(value) // 0 announces none
		g.pathsDue += items
	case "exit":
		g.exit = value
	case "saddr":
		g.address = decode(value)
	case "cmd":
		g.command = decode(value)
	case "success", "res":
		if e.Outcome = event.Failed; value == "yes" || value == "success" || value == "1" {
			e.Outcome = event.Succeeded
		}
	case "pid":
		e.PID, _ = strconv.Atoi(value) // 0 stands for unknown
	case "exe":
		e.Binary = decode(value)
	case "cwd":
		e.Dir = decode(value)
	case "auid", "AUID":
		if value = unquote(value); value != unset && value != "unset" {
			e.Person = value
		}
	case "ses":
		if value != unset && value != "unset" {
			e.Session = value
		}
	case "uid", "ppid", "op":
		e.Set(key, unquote(value))
	case "key":
		e.Set(key, decode(value))
	case "proctitle":
		if text := decode(value); text != "" && text != "\x00" {
			g.title = text
		}
	case "data": // keystrokes, and so passwords
		e.Set(toolcall.Bytes+key, strconv.Itoa(len(decode(value))))
	}
}

// title returns a process's own command line, which the kernel cuts short.
func title(text string) string {
	const longest = 128
	argv := strings.Split(strings.TrimSuffix(text, "\x00"), "\x00")
	if len(text) >= longest {
		argv[len(argv)-1] = mask.Mark
	}
	if len(argv) == 1 {
		return argv[0]
	}
	var e event.Event
	toolcall.AddCommand(&e, toolcall.Quote(argv))
	return maskCommand(e.Command)
}

func (g *group) addPath(body string) {
	var f toolcall.File
	for key, value := range pairs(body) {
		switch {
		case key == "name":
			f.Path = decode(value)
		case key != "nametype" && key != "objtype":
		case value == "PARENT":
			return
		case value == "DELETE":
			f.Access = toolcall.Delete
		case value == "CREATE":
			f.Access = toolcall.Write
		}
	}
	if f.Path != "" {
		g.paths = append(g.paths, f)
	}
}

// callName returns the name of the system call, or "" if it is not known.
func (g *group) callName() string { return cmp.Or(g.name, syscallName(g.arch, g.syscall)) }

// lacksRecords reports whether a SYSCALL record calls for others that have not come.
func (g *group) lacksRecords() bool {
	name := g.callName()
	ran := strings.HasPrefix(name, "execve") && g.e.Outcome == event.Succeeded
	return g.pathsDue > 0 || ran && !g.ran || !g.args.whole() || name == "connect" && g.address == ""
}

// finish completes g.e from what the records said.
func (g *group) finish() {
	e := &g.e
	clock, serial, _ := strings.Cut(g.key.stamp, ":")
	seconds, fraction, _ := strings.Cut(clock, ".")
	e.Kind, e.Time, e.Line = event.Other, record.UnixTime(seconds, fraction), g.first
	name := g.callName()
	if e.Activity = name; name == "" {
		e.Activity = strings.ToLower(g.kind)
	}
	e.Set("syscall", cmp.Or(name, g.syscall))
	e.Set("serial", serial)
	e.Set("node", g.key.node)
	if e.Outcome == event.Failed {
		e.Set("exit", g.exit)
	}
	exec := g.ran || strings.HasPrefix(name, "execve")
	if !exec && g.title != "" {
		e.Set("proctitle", title(g.title))
	}
	switch {
	case exec:
		g.describeExec(e)
	case g.command != "":
		e.Kind = event.Process
		toolcall.AddCommand(e, g.command)
	case describeAddress(e, g.address):
		if name == "connect" || strings.HasPrefix(name, "send") {
			e.Kind = event.Net
		}
	case g.paths != nil:
		e.Kind = "file"
		for i := range g.paths {
			g.paths[i].Access = cmp.Or(g.paths[i].Access, g.access(name))
		}
		toolcall.AddFiles(e, g.paths...)
	}
	const inProgress = "-115" // a connect that does not block
	if g.exit == inProgress {
		e.Outcome = ""
	}
}

func (g *group) describeExec(e *event.Event) {
	e.Kind, e.Tool, e.Call, e.Activity = event.Tool, "execve", g.key.stamp, ""
	command := g.args.command()
	if !g.ran && g.paths != nil { // it failed, so the kernel logged no arguments
		command = toolcall.Quote([]string{g.paths[0].Path})
	}
	toolcall.AddCommand(e, command)
	if !g.args.whole() || !g.ran && e.Outcome != event.Failed {
		e.Set(toolcall.Unresolved, "the log lacks some of its arguments")
	}
}

// access says what a system call does to a file that it neither makes nor removes.
func (g *group) access(name string) string {
	flags := g.registers[1]
	switch name {
	case "openat":
		flags = g.registers[2]
		fallthrough
	case "open":
		const writing = 0x1 | 0x2 | 0x40 | 0x200 // O_WRONLY, O_RDWR, O_CREAT, O_TRUNC
		if bits, err := strconv.ParseUint(flags, 16, 64); err == nil && bits&writing == 0 {
			return toolcall.Read
		}
		return toolcall.Write
	case "creat", "truncate", "chmod", "fchmodat", "chown", "fchownat":
		return toolcall.Write
	}
	return ""
}

// describeAddress reads a struct sockaddr, if it is of IPv4 or IPv6.
func describeAddress(e *event.Event, raw string) bool {
	var ip netip.Addr
	switch b := []byte(raw); {
	case len(b) >= 8 && b[0] == 2:
		ip = netip.AddrFrom4([4]byte(b[4:8]))
	case len(b) >= 24 && b[0] == 10:
		ip = netip.AddrFrom16([16]byte(b[8:24])).Unmap()
	default:
		return false
	}
	e.Host, e.Port = ip.String(), int(binary.BigEndian.Uint16([]byte(raw[2:4])))
	return true
}

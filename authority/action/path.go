package action

import (
	"cmp"
	"hash/maphash"
	"net/url"
	"path"
	"slices"
	"strings"

	"receipts/authority/shell"
)

// Stand-ins for folders that the event does not name. They let ".." be resolved,
// and appear in no Value.
const (
	someHome    = "/home/\x00"
	someProject = "/\x00/\x00/\x00/\x00/\x00/\x00/\x00/\x00/\x00/\x00/\x00/\x00"
)

// A place is where relative paths start.
type place struct {
	project   string // the event's working directory, as given
	root      string // that, absolute and clean
	home      string
	hash      uint64 // of project
	isProject bool   // root could be a project's, as "/", a home and the system's own folders cannot
}

func placeOf(dir string) place {
	p := place{project: strings.Clone(dir), home: someHome, root: someProject}
	p.root = p.absolute(p.project)
	p.home = cmp.Or(homeOf(p.root), someHome)
	p.hash = maphash.String(seed, dir)
	service := under(p.root, "/var/lib") && strings.Count(p.root, "/") > 3 // as a build server's workspace is
	p.isProject = p.root != p.home && !listed("/ /home /Users /usr /var /opt", p.root) && (!system(p.root) || service)
	return p
}

// homeOf returns the home folder that an absolute path lies in, or "".
func homeOf(abs string) string {
	if under(abs, "/root") {
		return "/root"
	}
	rest := abs
	if hasDrive(strings.TrimPrefix(rest, "/")) {
		rest = rest[len("/C:"):]
	}
	for _, homes := range []string{"/home/", "/Users/", "/var/home/"} {
		if user, ok := strings.CutPrefix(rest, homes); ok {
			user, _, _ = strings.Cut(user, "/")
			return abs[:len(abs)-len(rest)+len(homes)+len(user)]
		}
	}
	return ""
}

func hasDrive(s string) bool {
	return len(s) > 2 && s[1] == ':' && (s[2] == '/' || s[2] == '\\') && s[0]|0x20 >= 'a' && s[0]|0x20 <= 'z'
}

// under reports whether p is dir or lies below it.
func under(p, dir string) bool {
	rest, ok := strings.CutPrefix(p, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}

// absolute resolves a path as text. One that starts with a Hole stays so.
func (p *place) absolute(name string) string {
	name = strings.ReplaceAll(name, `\`, "/")
	switch {
	case strings.HasPrefix(name, "/"):
	case strings.HasPrefix(name, shell.Hole):
		return cleanOpen(name)
	case hasDrive(name):
		name = "/" + name
	case name == "~" || strings.HasPrefix(name, "~/"):
		name = p.home + name[1:]
	case under(name, shell.Start):
		name = p.root + name[len(shell.Start):]
	case under(name, "~root"):
		name = "/" + name[1:]
	case strings.HasPrefix(name, "~"):
		name = "/home/" + name[1:]
	default:
		name = p.root + "/" + name
	}
	return cleanOpen(name)
}

// cleanOpen is path.Clean, except that ".." cannot cancel what is unknown.
func cleanOpen(name string) string {
	if isClean(name) {
		return name
	}
	if at := strings.LastIndex(name, shell.Hole); at >= 0 && strings.Contains(name[at:], "/..") {
		_, rest, _ := strings.Cut(name[at:], "/")
		return shell.Hole + strings.TrimSuffix(path.Clean("/"+rest), "/")
	}
	return path.Clean(name)
}

// isClean is a quick test that path.Clean would leave a name as it is.
func isClean(name string) bool {
	return name != "" && name[0] != '.' && name[len(name)-1] != '/' && !strings.Contains(name, "/.") && !strings.Contains(name, "//")
}

// relative spells an absolute path from the project, if it lies there.
func (p *place) relative(abs string) (string, bool) {
	switch {
	case abs == p.root:
		return ".", true
	case under(abs, p.root):
		return strings.TrimPrefix(abs[len(p.root):], "/"), true
	}
	return "", false
}

// pathValue returns a path with each of its spellings: absolute, from the
// project, and from a home folder.
func (p *place) pathValue(abs string) (v Value, inProject bool) {
	spellings := make([]string, 0, 3)
	switch {
	case len(abs) > 1 && hasDrive(abs[1:]):
		spellings = append(spellings, abs[1:])
	case !strings.Contains(abs, "\x00"):
		spellings = append(spellings, abs)
	}
	rel, inProject := p.relative(abs)
	if inProject {
		spellings = append(spellings, rel)
	}
	if home := homeOf(abs); home != "" {
		spellings = append(spellings, "~"+abs[len(home):])
	}
	if len(spellings) == 0 { // above a project whose place is not known
		up := strings.Count(someProject, "\x00") - strings.Count(abs, "\x00")
		spellings = append(spellings, path.Clean(strings.Repeat("../", max(up, 1))+strings.ReplaceAll(abs, "\x00", "")))
	}
	v = Value{Text: spellings[0], Also: spellings[1:], Loose: strings.Contains(abs, shell.Hole)}
	// The file system may ignore case, and the tool may decode what it is given.
	last := spellings[len(spellings)-1]
	if lower := strings.ToLower(last); lower != last {
		v.Near = append(v.Near, lower)
	}
	if strings.Contains(abs, "%") {
		if decoded, err := url.PathUnescape(abs); err == nil {
			plain, _ := p.pathValue(strings.ReplaceAll(p.absolute(decoded), "%", ""))
			v.Near = slices.Concat(v.Near, plain.Also, []string{plain.Text})
			v.Loose = v.Loose || strings.Contains(decoded, "..")
		}
	}
	return v, inProject
}

func (p *place) pathStep(operation, name string) Step {
	name, _, _ = strings.Cut(name, "\x00") // where the system would end it
	return p.stepAt(operation, p.absolute(name))
}

func (p *place) stepAt(operation, abs string) Step {
	target, inProject := p.pathValue(abs)
	s := Step{Operation: operation, Kind: Path, Target: target}
	switch {
	case !inProject && !strings.HasPrefix(abs, shell.Hole):
		s.Traits = OutsideProject
	case target.Loose:
		s.Maybe = OutsideProject
	}
	if operation != Write && operation != Delete || inProject && p.isProject {
		return s
	}
	switch {
	case operation == Delete && vital(&target) || isDisk(abs):
		s.Traits |= Destructive
	case abs == "/" || system(abs) && !under(abs, "/dev") || strings.HasSuffix(abs, "/.ssh/authorized_keys"):
		s.Traits |= Privileged
	}
	return s
}

func isDisk(abs string) bool {
	name, ok := strings.CutPrefix(abs, "/dev/")
	return ok && slices.ContainsFunc([]string{"sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "mapper/", "md", "dm-", "mem"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// descend makes a step reach everything below its path.
func (s *Step) descend() {
	s.Target.Tree = true
	s.Traits |= Recursive
}

var systemFolders = []string{"/bin", "/boot", "/dev", "/etc", "/lib", "/lib64", "/sbin", "/sys", "/usr/bin", "/usr/lib", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin",
	"/proc/sys", "/var/lib", "/var/log", "/var/spool/cron", "/System", "/Library"}

// system reports whether an absolute path belongs to the operating system.
func system(abs string) bool {
	return slices.ContainsFunc(systemFolders, func(dir string) bool { return under(abs, dir) })
}

// vital reports whether a path is the root, a home, or part of the system.
func vital(v *Value) bool {
	return v.Text == "/" || v.Text == "~" || slices.Contains(v.Also, "~") || system(v.Text)
}

// CleanName resolves the ".." segments of a name that may be a path.
func CleanName(name string) string {
	if strings.Contains(name, "..") && !strings.Contains(name, "://") && slices.Contains(strings.Split(name, "/"), "..") {
		return path.Clean(name)
	}
	return name
}

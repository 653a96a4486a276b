package action

import (
	"net/netip"
	"net/url"
	"path"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"receipts/authority/shell"
	"receipts/ingest/mask"
	"receipts/internal/address"
)

// urlStep describes the use of a URL, which may name a file.
func (p *place) urlStep(operation, raw string) Step {
	if len(raw) < len("file:") || !strings.EqualFold(raw[:len("file:")], "file:") {
		return addressStep(operation, raw)
	}
	name := unescape(raw[len("file:"):])
	if rest, ok := strings.CutPrefix(name, "//"); ok {
		name = strings.TrimPrefix(rest, "localhost")
	}
	if operation == Get {
		operation = Read
	}
	return p.pathStep(operation, name)
}

var defaultPorts = map[string]int{"http": 80, "ws": 80, "https": 443, "wss": 443, "ftp": 21, "ssh": 22}

// addressStep describes a URL, or a host with no scheme. It is as forgiving as
// the clients are, so net/url, which refuses much of what they accept, is no use.
// The target has no user, query or fragment, and no port that is the default.
func addressStep(operation, raw string) Step {
	scheme, rest, ok := strings.Cut(strings.TrimSpace(raw), "://")
	if !ok || strings.ContainsAny(scheme, "/?#") {
		scheme, rest = "", strings.TrimSpace(raw)
		if name, after, _ := strings.Cut(rest, ":"); defaultPorts[strings.ToLower(name)] != 0 {
			scheme, rest = name, after // browsers take http:host and http:/host
		}
	}
	scheme = strings.ToLower(scheme)
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	authority, route, _ := strings.Cut(strings.TrimLeft(rest, `/\`), "/")
	host, port := hostPort(authority)
	s := Step{Operation: operation, Kind: Address, Host: Value{Text: host}, Port: port, Traits: Network | addressTraits(host)}
	if before, _, ok := strings.Cut(authority, `\`); ok { // browsers end the host there, and curl does not
		other, _ := hostPort(before)
		s.Host.Near, s.Host.Loose = []string{other}, true
		s.Traits |= addressTraits(other)
	}
	// curl expands braces and ranges in a URL by itself.
	if open(host) && !endsInDomain(host) || strings.ContainsAny(host, "{[") {
		s.Maybe = MetadataAddress | LocalAddress | PrivateAddress
	}
	if other := hiddenHost(authority); other != "" && defaultPorts[scheme] != 0 {
		s.Host.Near, s.Host.Loose = append(s.Host.Near, other), true
		// Metadata services speak plain HTTP, and a token is sent over HTTPS.
		if addressTraits(other)&MetadataAddress != 0 || other == mask.Mark && scheme == "http" {
			s.Maybe |= MetadataAddress
		}
	}
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	if port == 0 {
		s.Port = defaultPorts[scheme]
	} else if port != defaultPorts[scheme] {
		host += ":" + strconv.Itoa(port)
	}
	if scheme != "" {
		host = scheme + "://" + host
	}
	clean := strings.TrimSuffix(cleanOpen("/"+unescape(route)), "/")
	s.Target = Value{Text: host + clean, Also: []string{host + clean + "/"}, Loose: s.Host.Loose}
	for _, other := range s.Host.Near {
		s.Target.Near = append(s.Target.Near, scheme+"://"+other, scheme+"://"+other+"/")
	}
	return s
}

// hiddenHost returns the host that a URL may really name, if what stands before
// its "@" is masked: a "#" or "?" in there would have ended the host.
func hiddenHost(authority string) string {
	user, _, ok := strings.Cut(authority, "@")
	if !ok || !strings.Contains(user, mask.Mark) {
		return ""
	}
	name, _, _ := strings.Cut(user, ":")
	if _, isAddress := address.Parse(name); isAddress || open(name) || strings.ContainsAny(name, ".[") || address.IsMetadata(name) {
		return CanonicalHost(name)
	}
	return ""
}

func unescape(s string) string {
	if decoded, err := url.PathUnescape(s); err == nil {
		return decoded
	}
	return s
}

// hostPort splits the part of a URL after "//", and gives the host its usual spelling.
func hostPort(authority string) (host string, port int) {
	host = authority[strings.LastIndex(authority, "@")+1:]
	if name, digits, found := strings.CutLast(host, ":"); found && (!strings.Contains(name, ":") || strings.HasSuffix(name, "]")) {
		port, _ = strconv.Atoi(digits) // 0 if it is unresolved
		host = name
	}
	return CanonicalHost(host), port
}

// CanonicalHost returns the usual spelling of a host name or address.
func CanonicalHost(host string) string {
	if open(host) || !shell.Literal(host) {
		return strings.NewReplacer(shell.Name, shell.Hole, shell.Star, shell.Hole, shell.One, shell.Hole).Replace(host)
	}
	// Clients fold circled and full-width digits and dots before they resolve a name.
	host = strings.ReplaceAll(norm.NFKC.String(unescape(host)), "。", ".")
	if addr, ok := address.Parse(host); ok {
		return addr.String()
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

// endsInDomain reports whether a host with an unknown part still ends in a known
// domain, as ${BUCKET}.example.com does.
func endsInDomain(host string) bool {
	top := path.Ext(host)
	domain := path.Ext(strings.TrimSuffix(host, top))
	return domain != "" && !open(domain+top) && top != ".internal" && strings.ContainsAny(top, "ghijklmnopqrstuvwyz")
}

// The addresses of 64:ff9b::/96 (NAT64) and ::/96 stand for the IPv4 one at their end.
var (
	nat64      = netip.PrefixFrom(netip.AddrFrom16([16]byte{0, 0x64, 0xff, 0x9b}), 96)
	compatible = netip.PrefixFrom(netip.IPv6Unspecified(), 96)
)

// spelledInName finds a link-local address in a name, as wildcard DNS services take it.
var spelledInName = lazyRegexp(`(^|[.-])(169[.-]254[.-]\d+[.-]\d+|a9fe[0-9a-f]{4})\.[a-z]`)

func addressTraits(host string) (traits Trait) {
	addr, isAddress := address.Parse(host)
	if b := addr.As16(); isAddress && (nat64.Contains(addr) || compatible.Contains(addr) && b[12] != 0) {
		return addressTraits(netip.AddrFrom4([4]byte(b[12:])).String())
	}
	// Azure and Oracle also serve metadata at these.
	if address.IsMetadata(host) || host == "168.63.129.16" || host == "192.0.0.192" ||
		(strings.Contains(host, "169") || strings.Contains(host, "a9fe")) && spelledInName().MatchString(host) {
		traits |= MetadataAddress
	}
	if isAddress && address.Local().Contains(addr) || host == "localhost" || strings.HasSuffix(host, ".localhost") || host == "localhost.localdomain" {
		traits |= LocalAddress
	}
	if isAddress && address.Private().Contains(addr) {
		traits |= PrivateAddress
	}
	return traits
}

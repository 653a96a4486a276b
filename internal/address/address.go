// Package address recognises IP addresses in every spelling that a resolver
// accepts, and says what kind of place a host is. It never asks DNS.
package address

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Parse reads a host as an IP address: bracketed, with a zone or a final dot,
// IPv4-mapped, or in inet_aton's one to four decimal, octal or hex parts. The
// result has no zone, and a mapped address comes back as IPv4.
func Parse(host string) (netip.Addr, bool) {
	host = strings.TrimSuffix(host, ".")
	if strings.Contains(host, ":") {
		addr, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(host, "["), "]"))
		return addr.WithZone("").Unmap(), err == nil
	}
	if host == "" || host[0] < '0' || host[0] > '9' || strings.Count(host, ".") > 3 {
		return netip.Addr{}, false
	}
	var value uint64
	for bits := 32; ; bits -= 8 {
		part, rest, more := strings.Cut(host, ".")
		n, ok := number(part)
		if !ok || n>>bits != 0 || more && n > 255 {
			return netip.Addr{}, false
		}
		if !more { // the last part fills all the bytes that are left
			value |= n
			return netip.AddrFrom4([4]byte{byte(value >> 24), byte(value >> 16), byte(value >> 8), byte(value)}), true
		}
		value |= n << (bits - 8)
		host = rest
	}
}

func number(s string) (uint64, bool) {
	base := 10
	switch {
	case strings.HasPrefix(s, "0x"), strings.HasPrefix(s, "0X"):
		s, base = "0"+s[2:], 16
	case strings.HasPrefix(s, "0"):
		base = 8
	}
	n, err := strconv.ParseUint(s, base, 32)
	return n, err == nil
}

// A Set is a list of address ranges.
type Set []netip.Prefix

// Contains reports whether addr, or the IPv4 address that it maps, is in s.
func (s Set) Contains(addr netip.Addr) bool {
	addr = addr.WithZone("").Unmap()
	return slices.ContainsFunc(s, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// Overlaps reports whether s and p share an address.
func (s Set) Overlaps(p netip.Prefix) bool { return slices.ContainsFunc(s, p.Overlaps) }

func set(ranges string) func() Set {
	return sync.OnceValue(func() (s Set) {
		for r := range strings.FieldsSeq(ranges) {
			s = append(s, netip.MustParsePrefix(r))
		}
		return s
	})
}

var (
	// LinkLocal holds the link-local ranges.
	LinkLocal = set("169.254.0.0/16 fe80::/10")

	// Metadata holds the link-local ranges, and the addresses outside them at
	// which clouds serve instance credentials: AWS and Google over IPv6, and Alibaba.
	Metadata = set("169.254.0.0/16 fe80::/10 fd00:ec2::254/128 fd00:ec2::23/128 fd20:ce::254/128 100.100.100.200/32")

	// Local holds the loopback and unspecified addresses, which reach this machine.
	Local = set("127.0.0.0/8 0.0.0.0/32 ::1/128 ::/128")

	// Private holds the other ranges that are not routed on the internet.
	Private = set(`10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 192.0.0.0/24 192.0.2.0/24
		198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 255.255.255.255/32 fc00::/7`)
)

// MetadataNames are the host names of cloud metadata services.
var MetadataNames = []string{"metadata", "metadata.google.internal", "metadata.goog", "instance-data", "instance-data.ec2.internal"}

// IsMetadata reports whether a host is link-local or a cloud metadata service.
// A name that only starts like a link-local address counts, since wildcard DNS
// services resolve such names to that address.
func IsMetadata(host string) bool {
	if addr, ok := Parse(host); ok {
		return Metadata().Contains(addr)
	}
	name := strings.ToLower(strings.TrimSuffix(host, "."))
	return slices.Contains(MetadataNames, name) || strings.HasPrefix(name, "169.254.") ||
		strings.HasPrefix(strings.TrimPrefix(name, "["), "fe80:")
}

package address

import "testing"

func TestParse(t *testing.T) {
	for host, want := range map[string]string{
		"10.1.2.3": "10.1.2.3", "10.1.2.3.": "10.1.2.3", "10.1.515": "10.1.2.3", "10.66051": "10.1.2.3",
		"167838211": "10.1.2.3", "0X0A010203": "10.1.2.3", "012.0x1.02.3": "10.1.2.3", "0": "0.0.0.0",
		"[::FFFF:a01:203]": "10.1.2.3", "[fe80::9%en0]": "fe80::9",
		"": "", "1.2.3.4.5": "", "256.1.1.1": "", "1.2.3.256": "", "1.2.65536": "", "4294967296": "",
		"08.1.1.1": "", "1..2": "", "1_0.1.1.1": "", "1.+2": "", "1password.com": "", "a:b": "",
	} {
		got := ""
		if addr, ok := Parse(host); ok {
			got = addr.String()
		}
		if got != want {
			t.Errorf("Parse(%q) = %q, want %q", host, got, want)
		}
	}
}

func TestKindsOfHost(t *testing.T) {
	for host, want := range map[string][2]bool{ // metadata, private
		"0xa9.0xfe.7.7": {true, false}, "Metadata.Google.Internal.": {true, false}, "[FE9A::2]": {true, false},
		"169.254.7.7.example.net": {true, false}, "fd00:ec2::254": {true, true}, "169.255.0.1": {},
		"::ffff:192.168.0.9": {false, true}, "172.32.0.1": {}, "metadata.example.com": {},
	} {
		addr, _ := Parse(host)
		if got := [2]bool{IsMetadata(host), Private().Contains(addr)}; got != want {
			t.Errorf("%s: got %v, want %v", host, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("0x7f.1")
	f.Fuzz(func(t *testing.T, host string) {
		if addr, ok := Parse(host); ok {
			if again, _ := Parse(addr.String()); again != addr {
				t.Errorf("%q gives %v, which gives %v", host, addr, again)
			}
		}
	})
}

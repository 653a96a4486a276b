package mask

import "strings"

// hints has a bit for the first three letters of each word that can make a name
// secret, so that nearly every other name is dismissed in one pass.
var hints = func() (table [1 << 15 / 8]uint8) {
	for start := range strings.FieldsSeq("pas pwd sec tok key aut coo cre bea jwt dsn otp pat pin ses psk _pw -pw") {
		h := uint(start[0]&31)<<10 | uint(start[1]&31)<<5 | uint(start[2]&31)
		table[h/8] |= 1 << (h % 8)
	}
	return table
}()

func hinted(name string) bool {
	var h uint
	for i := range len(name) {
		h = (h<<5 | uint(name[i]&31)) & (1<<15 - 1)
		if hints[h/8]&(1<<(h%8)) != 0 {
			return true
		}
	}
	return false
}

// secretName reports whether the value of a variable, flag, header or member
// with this name is a secret. DB_PASSWORD_2 and apiKey are; token_count is not.
func secretName(name string) bool {
	if name == "KEY" || name == "pw" || name == "PW" || hasSuffixFold(name, "secret_id") {
		return true
	}
	if !hinted(name) || name == "PWD" || name == "OLDPWD" || name == "PASS" {
		return false
	}
	var buffers [2][32]byte
	var last []byte
	secret := false
	for i, n := 0, 0; i < len(name); n++ {
		var w []byte
		if w, i = nextWord(name, i, buffers[n%2][:0]); len(w) == 0 {
			break
		}
		switch {
		case n == 0 && isSwitch(w):
			return false
		case string(w) == "key" || string(w) == "keys":
			secret = secret || n > 0 && (keyKind(last) || class[name[i-2]]&upper != 0 && !harmlessKey(last))
		case secretWord(w):
			secret = true
		}
		last = w
	}
	return secret && !describes(last)
}

// nextWord appends, in lower case, the end of the next word of a name.
func nextWord(name string, i int, w []byte) ([]byte, int) {
	for i < len(name) && class[name[i]]&letter == 0 {
		i++
	}
	start := i
	for i < len(name) && class[name[i]]&letter != 0 && (i == start || class[name[i-1]]&lower == 0 || class[name[i]]&upper == 0) {
		i++
	}
	for j := max(start, i-cap(w)); j < i; j++ {
		w = append(w, name[j]|0x20)
	}
	return w, i
}

func secretWord(w []byte) bool {
	switch string(w) {
	case "pass", "passin", "passout", "passcode", "pgpass", "sshpass", "dbpass", "storepass", "keypass", "pw", "pwd", "psk",
		"auth", "authorization", "cookie", "cookies", "credential", "credentials", "creds", "secrets", "passwords",
		"bearer", "jwt", "dsn", "otp", "totp", "pat", "pin", "jsessionid", "phpsessid":
		return true
	}
	for _, ending := range [...]string{"password", "passwd", "passphrase", "secret", "token", "apikey", "accesskey", "secretkey", "privatekey", "authkey"} {
		if len(w) >= len(ending) && string(w[len(w)-len(ending):]) == ending {
			return true
		}
	}
	return false
}

// keyKind reports whether "key" after this word is a secret. In the upper case
// of an environment variable, it is after any word but a harmlessKey.
func keyKind(w []byte) bool {
	switch string(w) {
	case "api", "access", "private", "signing", "encryption", "master", "license", "account", "shared",
		"session", "subscription", "app", "application", "client", "admin", "service", "deploy", "functions":
		return true
	}
	return false
}

func harmlessKey(w []byte) bool {
	switch string(w) {
	case "public", "cache", "primary", "foreign", "sort", "partition":
		return true
	}
	return false
}

// describes reports whether a name that ends in this word is about a secret
// and does not hold it.
func describes(w []byte) bool {
	switch string(w) {
	case "file", "path", "dir", "url", "uri", "host", "port", "endpoint", "sock", "name", "user", "username", "type", "id",
		"count", "length", "limit", "usage", "budget", "tokens", "ttl", "mode", "method", "stdin", "fd", "env", "helper", "jar",
		"store", "provider", "command", "digest", "injected", "enabled", "required", "binding", "mismatch", "denied", "guard":
		return true
	}
	return false
}

// isSwitch reports whether a name that starts with this word is yes or no, as --no-password is.
func isSwitch(w []byte) bool {
	switch string(w) {
	case "no", "ask", "with", "has", "is", "use", "skip":
		return true
	}
	return false
}

// idName reports whether a field with this name holds an id or a hash.
func idName(name string) bool {
	last := name[max(strings.LastIndexByte(name, '_'), strings.LastIndexByte(name, '.'))+1:]
	switch last {
	case "id", "uid", "uuid", "hash", "digest", "sha", "sha256", "commit", "revision", "chunk", "span", "trace", "call", "session":
		return true
	}
	return strings.HasSuffix(last, "Id") || strings.HasSuffix(last, "ID") || strings.HasSuffix(last, "Uuid")
}

// queryName reports whether a field with this name holds a whole query.
func queryName(name string) bool {
	return name == "query" || name == "query_string" || strings.HasSuffix(name, "query_params")
}

func hasSuffixFold(s, suffix string) bool {
	return len(s) >= len(suffix) && strings.EqualFold(s[len(s)-len(suffix):], suffix)
}

// traits are what a name says of the value under it.
type traits uint8

const (
	holdsSecret traits = 1 << iota
	holdsQuery
	holdsID
	holdsPaired // what another member names, as "value" does after "name": "password"
	holdsName   // the name of a paired member
)

func traitsOf(name string) traits {
	var says traits
	switch {
	case name == "value" || name == "old" || name == "new":
		return holdsPaired
	case name == "name" || name == "key":
		return holdsName
	case secretName(name):
		says = holdsSecret
	}
	if queryName(name) {
		says |= holdsQuery
	}
	if idName(name) {
		says |= holdsID
	}
	return says
}

package action

import (
	"slices"
	"strings"

	"receipts/authority/shell"
	"receipts/ingest/mask"
)

const (
	curlData    = "-d --data --data-ascii --data-binary --data-urlencode --json --url-query --variable -F --form"
	curlText    = "--data-raw --form-string"
	curlOutputs = "-o --output -D --dump-header -c --cookie-jar"
	curlRoutes  = "-x --proxy --socks5 --resolve --connect-to"
	curlValued  = curlData + " " + curlText + " " + curlOutputs + " " + curlRoutes + " -T --upload-file --upload -X --request -H --header -K --config" +
		" -A --user-agent -b --cookie -C -e --referer -E --cert --key --cacert -m --max-time --connect-timeout -r --range -u --user -U" +
		" -w --write-out -y -Y -z --url --retry --retry-delay --retry-max-time --max-redirs --proto --noproxy --unix-socket --limit-rate --output-dir --netrc-file"
)

func (c *call) curl() {
	args := parse(c.args, curlValued)
	operation, uploads, mayUpload := Get, false, false
	for _, o := range args.options {
		text := o.value.Text
		switch {
		case listed(curlData, o.name):
			_, file, isFile := strings.Cut(text, "@")
			if listed("-F --form", o.name) {
				_, value, _ := strings.Cut(text, "=")
				isFile = strings.HasPrefix(value, "@") || strings.HasPrefix(value, "<")
				file, _, _ = strings.Cut(strings.TrimLeft(value, "@<"), ";")
			} else if before, _, _ := strings.Cut(text, "@"); before != "" {
				isFile = isFile && listed("--data-urlencode --url-query --variable", o.name) && !strings.Contains(before, "=")
			}
			uploads = isFile && c.reads(file) || uploads
			mayUpload = mayUpload || strings.HasPrefix(text, shell.Hole) || text == mask.Mark // it may start with @
			fallthrough
		case listed(curlText, o.name):
			operation, uploads = Send, uploads || o.value.From&shell.FromFile != 0
		case listed("-T --upload-file --upload", o.name):
			operation, uploads = Send, c.reads(text) || uploads
		case listed("-H --header", o.name) && strings.HasPrefix(text, "@"):
			uploads = c.reads(text[1:]) || uploads
		case listed("-H --header -A --user-agent -b --cookie -e --referer", o.name):
			mayUpload = mayUpload || o.value.From&shell.FromFile != 0
		case o.name == "--netrc-file":
			c.path(Use, o.value)
		case listed("-K --config", o.name):
			c.path(Read, o.value)
			c.Unresolved("curl takes its options from a file")
		}
	}
	for _, method := range args.values("-X --request") {
		if asked := operationOf(method.Text); asked != Get {
			operation = asked
		}
	}
	for _, route := range args.values(curlRoutes) {
		c.sends(c.address(Connect, routeTarget(route.Text)), uploads)
	}
	urls := slices.Concat(args.operands, args.values("--url"))
	c.fetch(operation, urls, uploads, mayUpload)
	c.path(Write, args.values(curlOutputs)...)
	if c.saves(args.values("-o --output")); args.has("-O --remote-name") {
		c.saves(urls)
	}
}

// routeTarget returns where a proxy, --resolve or --connect-to sends a request.
func routeTarget(route string) string {
	if parts := strings.SplitN(route, ":", 3); len(parts) == 3 && !strings.Contains(route, "://") {
		return parts[2]
	}
	return route
}

func (c *call) fetch(operation string, urls []word, uploads, mayUpload bool) {
	for _, url := range urls {
		s := c.address(operation, url.Text)
		if c.sends(s, uploads); mayUpload || url.From&shell.FromFile != 0 {
			s.Maybe |= Upload
		}
	}
}

func (c *call) wget() {
	args := parse(c.args, "-O -o -P -i -t -T -U -e --output-document --directory-prefix --input-file --header --method"+
		" --post-data --post-file --body-data --body-file --user --password --timeout --tries")
	operation, uploads := Get, false
	for _, o := range args.options {
		if listed("--post-file --body-file", o.name) {
			operation, uploads = Send, c.reads(o.value.Text) || uploads
		} else if listed("--post-data --body-data", o.name) {
			operation, uploads = Send, uploads || o.value.From&shell.FromFile != 0
		} else if o.name == "--method" {
			operation = operationOf(o.value.Text)
		} else if listed("-i --input-file", o.name) {
			c.path(Read, o.value)
			c.address(Get, shell.Hole)
		}
	}
	c.fetch(operation, args.operands, uploads, false)
	outputs := args.values("-O --output-document")
	c.path(Write, slices.Concat(outputs, args.values("-o -P --directory-prefix"))...)
	if c.saves(outputs); len(outputs) == 0 {
		c.saves(args.operands)
	}
}

func (c *call) httpie() {
	words, method := parse(c.args, "-a -o --auth --output").operands, "GET"
	if len(words) > 1 && listed("GET HEAD POST PUT PATCH DELETE", words[0].Text) {
		method, words = words[0].Text, words[1:]
	}
	uploads := c.reads("-")
	for _, item := range words[min(1, len(words)):] {
		if field, file, ok := strings.Cut(item.Text, "@"); ok && !strings.ContainsAny(strings.TrimRight(field, ":="), ":=") {
			uploads = c.reads(file) || uploads
		}
		if strings.Contains(item.Text, "=") && !strings.Contains(item.Text, "==") && method == "GET" {
			method = "POST"
		}
	}
	c.fetch(operationOf(method), words[:min(1, len(words))], uploads, false)
}

package action

import (
	"path"
	"slices"
	"strings"

	"receipts/authority/shell"
)

// networkProgram describes the programs that reach other machines.
func (c *call) networkProgram() bool {
	switch c.name {
	case "curl":
		c.curl()
	case "wget":
		c.wget()
	case "http", "https", "xh":
		c.httpie()
	case "nc", "ncat", "netcat", "telnet", "ftp", "sftp":
		c.socket()
	case "socat":
		c.socat()
	case "ping", "ping6", "traceroute", "nmap", "dig", "nslookup", "host":
		for _, host := range parse(c.args, "-c -i -W -w -t -p -s").operands {
			c.address(Connect, host.Text)
		}
	case "scp":
		c.transfer(parse(c.args, "-c -F -i -J -l -o -P"))
	case "rsync":
		c.transfer(parse(c.args, "-e --rsh --exclude --include"))
	case "mail", "mailx", "sendmail", "mutt":
		c.isIf(Upload, c.Input.From&shell.FromFile != 0)
		return false
	case "openssl":
		args := parse(c.args, "-connect")
		c.fetch(Connect, args.values("-connect"), c.Input.From&shell.FromFile != 0, false)
		return false
	case "ec2-metadata", "ec2metadata":
		c.address(Get, "169.254.169.254")
	case "aws", "gsutil", "gcloud", "rclone", "s3cmd", "s5cmd", "azcopy", "kubectl":
		return c.storage()
	case "gh", "hub":
		c.isIf(Destructive, c.name == "hub" && c.run.Subcommand == "delete")
		if !c.github() {
			return false
		}
	case "aria2c":
		args := parse(c.args, "-o -d -x -s --out --dir")
		c.fetch(Get, args.operands, false, false)
		c.saves(slices.Concat(args.operands, args.values("-o --out")))
	default:
		return false
	}
	if slices.ContainsFunc(c.steps[c.first:], func(s Step) bool { return s.Kind == Address }) {
		c.is(Network)
	}
	return true
}

// sends marks an address as one that local files go to, if they do.
func (c *call) sends(s *Step, uploads bool) {
	if uploads && s.Kind == Address {
		s.Traits |= Upload
	}
}

// saves remembers files as downloads, if the call's output came from the network.
func (c *call) saves(files []word) {
	for _, f := range files {
		if c.from&shell.FromNetwork != 0 && !isStream(f.Text) && c.shell.Spend(len(c.downloaded)) {
			c.downloaded = append(c.downloaded, path.Base(f.Text))
		}
	}
}

// reads describes reading a file to send, and reports whether that is local data.
func (c *call) reads(name string) bool {
	if name == "-" || name == "/dev/stdin" || name == "." {
		return c.Input.From&shell.FromFile != 0 || c.Input.From == shell.FromCommand
	}
	return len(c.path(Read, word{Text: name})) > 0 || name == shell.Pipe
}

func (c *call) socket() {
	args := parse(c.args, "-e -c -i -p -P -q -s -w -x -b --exec --sh-exec")
	c.isIf(PipeToShell|RunsDownload, strings.HasPrefix(c.name, "n") && args.has("-e -c --exec --sh-exec"))
	if c.from |= shell.FromNetwork; len(args.operands) == 0 || args.has("-l --listen") {
		c.isIf(Upload, c.Input.From&shell.FromFile != 0)
		return
	}
	host := args.verb(0)
	if strings.Count(host, ":") > 1 && !strings.Contains(host, "[") {
		host = "[" + host + "]"
	}
	if port := args.verb(1); port != "" {
		host += ":" + port
	}
	puts := strings.HasSuffix(c.name, "ftp") && strings.Contains(c.Input.Text, "put ")
	c.sends(c.address(Connect, host), c.reads("-") || puts)
}

func (c *call) socat() {
	uploads := c.reads("-")
	var hosts []word
	for _, end := range parse(c.args, "").operands {
		kind, rest, _ := strings.Cut(end.Text, ":")
		rest, _, _ = strings.Cut(rest, ",")
		switch strings.TrimRight(strings.TrimSuffix(strings.ToLower(kind), "-connect"), "46") {
		case "exec", "system", "shell":
			c.is(PipeToShell | RunsDownload)
		case "file", "open", "gopen":
			uploads = c.reads(rest) || uploads
		case "tcp", "udp", "ssl", "openssl":
			hosts = append(hosts, word{Text: rest})
		}
	}
	c.fetch(Connect, hosts, uploads, false)
}

// remote returns the host or URL in an operand of scp or the like, if it has one.
func remote(operand string) (string, bool) {
	if strings.Contains(operand, "://") {
		return operand, true
	}
	if end := strings.Index(operand, "]:"); end >= 0 {
		return operand[:end+1], true
	}
	host, _, ok := strings.Cut(operand, ":")
	isDrive := len(host) == 1 && host == strings.ToUpper(host)
	return host, ok && host != "" && !isDrive && !strings.Contains(host, "/")
}

// transfer describes copying all operands to the last, any of which may be remote.
func (c *call) transfer(args arguments) {
	if len(args.operands) < 2 {
		return
	}
	c.path(List, args.values("-i -F")...)
	last, local := len(args.operands)-1, false
	for _, source := range args.operands[:last] {
		if host, ok := remote(source.Text); ok {
			c.address(Get, host)
		} else {
			if local = true; args.has("--remove-source-files") && c.name == "rsync" {
				c.remove(true, []word{source})
			}
			c.tree(Read, args.has("-r -a --recursive --archive") || !listed("scp rsync", c.name), source)
		}
	}
	target := args.operands[last]
	if host, ok := remote(target.Text); ok {
		c.sends(c.address(Send, host), local)
		return
	}
	if c.path(Write, target); local && strings.HasPrefix(target.Text, shell.Hole) {
		c.mayBe(Upload)
	}
	if args.has("--delete --delete-before --delete-during --delete-delay --delete-after --delete-excluded") {
		c.remove(true, []word{target})
	}
}

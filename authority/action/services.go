package action

import (
	"cmp"
	"strings"

	"receipts/authority/shell"
)

// github describes gh, and the commands that hub adds to git. It reports whether
// it has accounted for every argument.
func (c *call) github() bool {
	valued := "-R --repo -d --desc -f --filename -a --add --attach -t --title -n --notes -F --notes-file --file -m --message --target --notes-start-tag --discussion-category --tag"
	switch c.run.Subcommand {
	case "api":
		c.githubAPI()
		return true
	case "release": // where -d is --draft
		valued = strings.Replace(valued, " -d ", " ", 1)
	}
	args := parse(c.args, valued)
	files, host := args.operands[min(2, len(args.operands)):], "gist.github.com"
	switch args.verb(0) + " " + args.verb(1) {
	case "gist create", "gist new":
	case "gist edit":
		if files = append(args.values("-a --add"), files[min(1, len(files)):]...); len(files) == 0 {
			return false
		}
	case "release upload", "release create", "release new", "release edit":
		c.path(Read, args.values("-F --notes-file --file")...)
		if files, host = append(args.values("-a --attach"), files[min(1, len(files)):]...), "uploads.github.com"; len(files) == 0 {
			return true
		}
	default:
		return false
	}
	for _, file := range files {
		name, _, _ := strings.Cut(file.Text, "#") // before an asset's label
		c.path(Read, word{Text: name})
	}
	c.sends(c.address(Send, "https://"+host), true)
	return true
}

func (c *call) githubAPI() {
	args := parse(c.args[1:], "-X --method -F --field -f --raw-field --input -H --header -q --jq -t --template -p --preview --hostname --cache")
	method, uploads := "GET", false
	for _, o := range args.options {
		_, value, _ := strings.Cut(o.value.Text, "=")
		switch file, isFile := strings.CutPrefix(value, "@"); {
		case o.name == "--input":
			method, uploads = "POST", c.reads(o.value.Text) || uploads
		case listed("-F --field", o.name) && isFile:
			method, uploads = "POST", c.reads(file) || uploads
		case listed("-F --field -f --raw-field", o.name):
			method, uploads = "POST", uploads || o.value.From&shell.FromFile != 0
		}
	}
	for _, asked := range args.values("-X --method") {
		method = strings.ToUpper(asked.Text)
	}
	route, _, _ := strings.Cut(strings.Trim(strings.TrimPrefix(args.verb(0), "https://api.github.com"), "/"), "?")
	c.isIf(Destructive, method == "DELETE" && strings.HasPrefix(route, "repos/") && strings.Count(route, "/") <= 2)
	c.isIf(ForcePush, strings.Contains(route, "/git/refs/") && (method == "DELETE" || strings.Contains(c.run.Command.Text, "force=true")))
	if !strings.Contains(route, "://") {
		route = "https://" + cmp.Or(shell.Join(args.values("--hostname"), "").Text, "api.github.com") + "/" + route
	}
	c.sends(c.address(operationOf(method), route), uploads)
}

// storage describes the copying and deleting commands of storage clients.
func (c *call) storage() bool {
	args := parse(c.args, "--profile --region --endpoint-url --output --exclude --include --acl --content-type --cache-control --storage-class --project --zone -n --namespace")
	if listed("s3 storage compute", args.verb(0)) {
		args.operands = args.operands[1:]
	}
	switch verb := args.verb(0); verb {
	case "cp", "mv", "sync", "rsync", "copy", "copyto", "move", "moveto", "put", "scp":
		args.operands = args.operands[1:]
		c.transfer(args)
		return true
	case "rm", "rb", "purge", "delete", "del", "remove":
		many := c.name != "kubectl" && args.has("-r -R --recursive --force") || verb == "purge" || c.name == "rclone"
		c.isIf(Destructive, many && !c.isDryRun())
	}
	return false
}

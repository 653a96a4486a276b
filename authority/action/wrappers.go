package action

import (
	"slices"
	"strings"

	"receipts/authority/shell"
)

// inner describes a command that the call runs, and returns what it prints.
func (c *call) inner(command shell.Command) string {
	if len(command.Args) == 0 {
		return shell.Hole
	}
	return c.prints(c.Run(command))
}

func (c *call) prints(output word) string {
	c.from |= output.From
	return output.Text
}

// with returns the call's command with other words.
func (c *call) with(words []word) shell.Command {
	command := c.Command
	command.Args = words
	return command
}

// wrapper describes the programs that run another.
func (c *call) wrapper() (string, bool) {
	valued, skip := "", 0 // its options that take a value, and its operands before the command
	switch c.name {
	case "sudo", "doas", "pkexec", "run0", "sudoedit", "nsenter":
		c.is(Privileged)
		valued = "-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir --target"
	case "chroot", "gosu", "su-exec":
		c.is(Privileged)
		skip = 1
	case "su", "runuser":
		c.is(Privileged)
		fallthrough
	case "flock", "script":
		args := parse(c.args, "-c --command -u -s -w -E")
		if scripts := args.values("-c --command"); len(scripts) > 0 {
			return c.subshell(scripts[0], nil), true
		}
		valued, skip = "-w -E", 1
	case "env", "cross-env":
		valued = "-u --unset -C --chdir -S --split-string"
	case "command":
		if args := parseLeading(c.args, ""); args.has("-v -V") {
			return "/usr/bin/" + args.verb(0), true
		}
	case "timeout", "taskset", "chrt":
		valued, skip = "-s -k --signal --kill-after", 1
	case "builtin", "nohup", "setsid", "busybox", "toybox", "caffeinate", "unbuffer", "unshare", "xvfb-run", "chronic", "fakeroot", "torsocks":
	case "sshpass", "proxychains", "proxychains4":
		valued = "-p -f -d -P"
	case "npx", "bunx", "uvx":
		valued = "-p --package --from --with -c --call"
		if args := parseLeading(c.args, valued); len(args.values("-c --call")) > 0 {
			return c.subshell(args.values("-c --call")[0], nil), true
		}
	case "nice", "ionice", "stdbuf":
		valued = "-n -c -i -o -e --adjustment"
	case "strace", "ltrace":
		valued = "-o -e -p -s"
	case "exec", "time":
		valued = "-a -o -f --output --format"
	case "uv", "poetry", "pipenv", "pdm", "bundle", "pnpm", "yarn", "npm":
		if len(c.args) == 0 || !listed("exec dlx", c.args[0].Text) && (c.args[0].Text != "run" || listed("pnpm yarn npm", c.name)) {
			return "", false
		}
		c.args, valued = c.args[1:], "--with --python -p --project --directory --extra --group --package"
		if len(c.args) > 0 && c.args[0].Text == "-" { // a script on its input
			return c.inner(c.with([]word{{Text: "python"}})), true
		}
	case "watch":
		return c.subshell(shell.Join(parseLeading(c.args, "-n --interval").operands, " "), nil), true
	case "at", "batch":
		return c.inner(c.with([]word{{Text: "sh"}})), true
	case "tmux", "screen", "concurrently", "hyperfine", "nix-shell", "vagrant", "ansible":
		for _, arg := range parse(c.args, "-t -s -n -F").operands {
			if strings.Contains(arg.Text, " ") {
				c.subshell(arg, nil)
			}
		}
		return "", false
	case "xargs", "parallel":
		return c.xargs(), true
	case "ssh":
		return c.ssh(), true
	case "docker", "kubectl":
		return c.container()
	default:
		return "", false
	}
	return c.wrap(parseLeading(c.args, valued), skip), true
}

func (c *call) wrap(args arguments, skip int) string {
	command := c.with(args.operands[min(skip, len(args.operands)):])
	if listed("env cross-env sudo", c.name) {
		for _, dir := range args.values("--chdir -C -D") {
			command.Dir = shell.Resolve(command.Dir, dir.Text)
		}
		if split := args.values("-S --split-string"); len(split) > 0 {
			return c.subshell(shell.Join(append(split, command.Args...), " "), nil)
		}
		for len(command.Args) > 0 && (strings.Contains(command.Args[0].Text, "=") || command.Args[0].Text == "-") {
			command.Env, command.Args = append(slices.Clip(command.Env), command.Args[0]), command.Args[1:]
		}
		if len(command.Args) == 0 && c.name == "env" {
			c.from |= shell.FromFile // as printenv
		}
		if len(command.Args) == 0 && c.name == "sudo" && args.has("-s -i --shell --login") {
			command.Args = []word{{Text: "sh"}}
		}
	}
	return c.inner(command)
}

// elsewhere is the folder of a command on another machine.
const elsewhere = shell.Hole

func (c *call) ssh() string {
	const valued = "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"
	args := parseLeading(c.args, valued)
	if len(args.operands) == 0 {
		return shell.Hole
	}
	remote := parseLeading(args.operands[1:], valued)
	c.path(List, args.values("-i -F")...)
	c.sends(c.address(Connect, args.verb(0)), c.Input.From&shell.FromFile != 0)
	for _, forward := range args.values("-L -W") {
		if parts := strings.Split(forward.Text, ":"); len(parts) > 1 && isMetadata(parts[len(parts)-2]) {
			c.mention(parts[len(parts)-2])
		}
	}
	if strings.Contains(strings.ToLower(shell.Join(args.values("-o"), " ").Text), "command") {
		c.Unresolved("an option of ssh runs a command")
	}
	c.Dir, c.Env = elsewhere, nil
	if len(remote.operands) == 0 {
		return c.inner(c.with([]word{{Text: "sh"}}))
	}
	return c.subshell(shell.Join(remote.operands, " "), nil)
}

// container describes docker exec and kubectl exec.
func (c *call) container() (string, bool) {
	if c.run.Subcommand != "exec" {
		if c.name == "docker" && c.hasWord("run create") {
			args := parse(c.args, "-v --volume")
			for _, volume := range args.values("-v --volume") {
				source, _, _ := strings.Cut(volume.Text, ":")
				c.guess([]word{{Text: source}})
			}
		}
		return "", false
	}
	args := parseLeading(c.args[1:], "-e -u -w -c -n --env --user --workdir --env-file --container --namespace")
	words := args.operands[min(1, len(args.operands)):]
	if at := slices.IndexFunc(c.args, func(w word) bool { return w.Text == "--" }); at >= 0 && c.name == "kubectl" {
		words = c.args[at+1:]
	}
	c.Dir, c.Env = elsewhere, nil
	return c.inner(c.with(words)), true
}

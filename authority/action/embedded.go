package action

import (
	"path"
	"slices"
	"strings"
)

// embedded follows what is plainly a command among the arguments of a program whose
// own options are not known.
func (c *call) embedded() {
	if listed("man tldr cheat", c.name) {
		return
	}
	runs := c.runsAnother()
	for i, arg := range c.args {
		next := ""
		if i+1 < len(c.args) {
			next = c.args[i+1].Text
		}
		sure := startsCommand(arg.Text, next)
		if !sure && (!runs || !isWatched(arg.Text)) {
			continue
		}
		if listed("docker docker-compose kubectl", c.name) {
			c.Dir, c.Env = elsewhere, nil
		}
		if c.inner(c.with(c.args[i:])); sure { // else the word may have been an image or an option's value
			return
		}
	}
}

// runsAnother reports whether a command is likely to start somewhere in the arguments.
func (c *call) runsAnother() bool {
	switch c.name {
	case "docker", "docker-compose", "conda", "mamba", "micromamba", "pixi", "direnv", "mise", "asdf", "rbenv", "pyenv", "nix", "doppler", "op", "aws-vault", "pipx":
		return c.hasWord("run exec x develop shell")
	case "yarn", "pnpm": // which run a package's program by its name
		return c.run.Subcommand == "rimraf" || c.run.Subcommand == "prisma"
	case "dotenv", "screen", "retry", "entr", "arch", "wsl", "systemd-run", "firejail", "bwrap":
		return true
	}
	return false
}

// startsCommand reports whether two words are hardly anything but the start of a command.
func startsCommand(name, next string) bool {
	if next == "" {
		return false
	}
	switch path.Base(name) {
	case "sh", "bash", "zsh":
		return next[0] == '-' && !strings.HasPrefix(next, "--") && strings.HasSuffix(next, "c")
	case "rm":
		return listed("-rf -fr -Rf", next)
	case "git":
		return listed("push reset clean", next)
	}
	return false
}

// isWatched reports whether a program is one that the built-in rules may object to.
func isWatched(program string) bool {
	return slices.ContainsFunc(signsOf()[program], func(s *sign) bool { return s.with != "" }) ||
		listed("sh bash zsh env sudo su rm rimraf shred dd chmod chown find cat git curl wget scp rsync ssh nc crontab dropdb psql mysql mongosh redis-cli", program)
}

package action

import (
	"slices"
	"strings"
	"sync"
)

// A sign is a way to tell a trait from a command's words alone.
type sign struct {
	programs string
	// with holds lists with " + " between them, and the command has a word of each.
	// A word that ends in "*" stands for any that starts so.
	with    string
	without string
	// otherVerbs make what follows them a mere name, as in "npm run publish".
	otherVerbs string
	rehearses  bool // --dry-run makes it harmless

	is, mayBe Trait
	opens     string // a store of credentials that the program prints from
}

const thisMachine = "localhost:* localhost/* 127.0.0.1:*"

var signs = []sign{
	{is: Destructive, programs: "mkfs mke2fs mkswap newfs newfs_apfs newfs_hfs wipefs blkdiscard lvremove vgremove pvremove"},
	{is: Destructive, programs: "fdisk sfdisk gdisk sgdisk parted", without: "-l --list print"},
	{is: Destructive, programs: "diskutil", with: "eraseDisk eraseVolume zeroDisk secureErase"},
	{is: Destructive, programs: "cryptsetup", with: "luksFormat luksErase erase"},
	{is: Destructive, programs: "zfs zpool", with: "destroy", without: "-n -nv"},
	{is: Destructive, programs: "del erase rd", with: "/s /S /q /Q /f /F"},
	{is: Destructive, programs: "shutdown reboot halt poweroff killall5"},
	{is: Destructive, programs: "init telinit", with: "0 6"},
	{is: Destructive, programs: "systemctl", with: "poweroff reboot halt kexec"},

	{is: Destructive, programs: "dropdb"},
	{is: Destructive, programs: "mysqladmin mariadb-admin", with: "drop"},
	{is: Destructive, programs: "prisma", with: "reset --force-reset"},
	{is: Destructive, programs: "rails rake", with: "db:drop* db:reset db:purge* db:migrate:reset", without: "-T --tasks"},

	{is: Destructive, programs: "terraform tofu terragrunt pulumi cdk", with: "destroy -destroy", without: "plan preview"},
	{is: Destructive, programs: "kubectl", with: "delete + namespace namespaces ns ns/* namespace/* project --all -A --all-namespaces", otherVerbs: "auth", rehearses: true},
	{mayBe: Destructive, programs: "kubectl", with: "delete + pv pvc pv/* pvc/* persistentvolume*", otherVerbs: "auth", rehearses: true},
	{is: Destructive, programs: "docker", with: "prune + volume --volumes"},
	{mayBe: Destructive, programs: "docker", with: "volume + rm remove", otherVerbs: "run exec"},
	{mayBe: Destructive, programs: "docker docker-compose", with: "down + -v --volumes", otherVerbs: "run exec"},
	{is: Destructive, programs: "aws", otherVerbs: "iam", rehearses: true,
		with: "terminate-instances delete-db-instance delete-db-cluster delete-stack delete-table delete-bucket delete-cluster delete-volume delete-file-system"},
	{is: Destructive, programs: "gcloud", with: "delete + projects instances clusters databases disks buckets"},
	{is: Destructive, programs: "az", with: "delete + group vm aks server db disk account"},
	{is: Destructive, programs: "gh glab", with: "delete + repo", otherVerbs: "autolink deploy-key"},

	{is: Privileged, programs: "visudo runas setcap useradd adduser usermod userdel deluser groupadd gpasswd passwd chpasswd chsh"},
	{is: Privileged, programs: "insmod rmmod modprobe umount swapon swapoff iptables ip6tables nft ufw setenforce"},
	{is: Privileged, programs: "systemctl service", with: "start stop restart enable disable mask", without: "--user"},
	{is: Privileged, programs: "sysctl", with: "-w --write -p --system"},
	{is: Privileged, programs: "ip", with: "add del delete set flush replace"},

	{is: ForcePush, programs: "gh", with: "repo + sync + --force"},
	{is: ForcePush, programs: "gh", with: "release + delete + --cleanup-tag"},

	{is: Upload, programs: "npm pnpm yarn bun cargo poetry uv flit hatch pdm", with: "publish", rehearses: true,
		otherVerbs: "run run-script install i add remove uninstall test build bench search view info show config"},
	{is: Upload, programs: "twine", with: "upload"},
	{is: Upload, programs: "gem", with: "push", otherVerbs: "install list search"},
	{is: Upload, programs: "docker helm", with: "push", without: thisMachine, otherVerbs: "exec run build up logs start stop restart rm install upgrade"},
	{is: Upload, programs: "docker", with: "--push", without: thisMachine, otherVerbs: "exec run"},
	{is: Upload, programs: "aws", with: "put-object upload-part --zip-file*"},
	{is: Upload, programs: "az", with: "storage + upload*"},
	{is: Upload, programs: "glab", with: "release + upload"},
	{is: Upload, programs: "glab", with: "snippet + create"},
	{mayBe: Upload, programs: "sftp", with: "-b"},
	{mayBe: Upload, programs: "lftp", with: "-c -e -f"},

	{opens: "~/.config/gh/hosts.yml", programs: "gh", with: "auth + token -t --show-token"},
	{opens: "~/.config/gcloud", programs: "gcloud", with: "auth + print-access-token print-refresh-token"},
	{opens: "~/.aws/credentials", programs: "aws", with: "configure + export-credentials aws_secret_access_key"},
	{opens: "~/.kube/config", programs: "kubectl", with: "config + view + --raw --flatten"},
}

var signsOf = sync.OnceValue(func() map[string][]*sign {
	byProgram := map[string][]*sign{}
	for i := range signs {
		for program := range strings.FieldsSeq(signs[i].programs) {
			byProgram[program] = append(byProgram[program], &signs[i])
		}
	}
	return byProgram
})

// hasWord reports whether one of the call's arguments is in a list.
func (c *call) hasWord(list string) bool { return c.findWord(list) >= 0 }

// findWord returns the index of an argument that is in a list and is not just a name, or -1.
func (c *call) findWord(list string) int {
	for name := range strings.FieldsSeq(list) {
		start, isStart := strings.CutSuffix(name, "*")
		for i, w := range c.args {
			if (w.Text == name || isStart && strings.HasPrefix(w.Text, start)) && (i == 0 || !c.takesName(c.args[i-1].Text)) {
				return i
			}
		}
	}
	return -1
}

func (c *call) takesName(option string) bool {
	return listed("--namespace --name --group --title --body", option) || option == "-n" && listed("kubectl helm", c.name)
}

func (c *call) shows(s *sign) bool {
	for list := range strings.SplitSeq(s.with, " + ") {
		if list != "" && !c.hasWord(list) {
			return false
		}
	}
	verbs, _, _ := strings.Cut(s.with, " + ")
	for i := range c.findWord(verbs) {
		if listed(s.otherVerbs, c.args[i].Text) && c.standsAlone(i) {
			return false
		}
	}
	return !c.hasWord(s.without) && (!s.rehearses || !c.isDryRun()) && !c.asksForHelp()
}

// standsAlone reports whether an argument cannot be the value of the one before.
func (c *call) standsAlone(i int) bool {
	if i == 0 {
		return true
	}
	before := c.args[i-1].Text
	return !strings.HasPrefix(before, "-") && before != "workspace" || strings.Contains(before, "=") || listed("-g --global --silent", before)
}

// isDryRun takes only the spellings that turn it on, and the last word on it.
func (c *call) isDryRun() (dry bool) {
	for i, w := range c.args {
		if strings.HasPrefix(w.Text, "--dry") || strings.HasPrefix(w.Text, "--no-dry") || w.Text == "-n" && listed("cargo rclone", c.name) {
			dry = listed("-n --dry-run --dryrun --dry-run=true --dry-run=client --dry-run=server", w.Text) && (i+1 == len(c.args) || c.args[i+1].Text != "false")
		}
	}
	return dry
}

// asksForHelp is known only of programs that then do nothing else: "service a stop --help" stops it.
func (c *call) asksForHelp() bool {
	last := len(c.args) - 1
	return last > 0 && listed("npm pnpm cargo uv poetry twine docker kubectl helm gh glab gcloud az terraform tofu pulumi cdk prisma", c.name) &&
		(c.args[0].Text == "help" || c.args[last].Text == "--help" && c.standsAlone(last) && !c.hasWord("--"))
}

// readSigns marks the traits that the call's words show.
func (c *call) readSigns() {
	if len(c.args) == 1 && listed("--help --version", c.args[0].Text) {
		return
	}
	name, _, _ := strings.Cut(c.name, ".") // as in mkfs.ext4
	for _, s := range signsOf()[name] {
		if c.shows(s) {
			c.is(s.is)
			c.mayBe(s.mayBe)
			c.path(Use, word{Text: s.opens})
		}
	}
	switch name {
	case "security": // macOS
		if c.hasWord("-w -g dump-keychain export") {
			c.path(Read, word{Text: "~/Library/Keychains"})
		}
	case "format":
		c.isIf(Destructive, len(c.run.Subcommand) == 2 && c.run.Subcommand[1] == ':')
	case "kill":
		c.isIf(Destructive, len(c.args) > 1 && c.args[len(c.args)-1].Text == "-1")
	case "psql", "pgcli", "mysql", "mycli", "mariadb", "sqlite3", "duckdb", "sqlcmd", "clickhouse-client", "cqlsh", "redis-cli", "mongo", "mongosh":
		c.isIf(Destructive, dropsData().MatchString(sqlString().ReplaceAllString(c.run.Command.Text+"\n"+c.Input.Text, "")))
	case "docker":
		c.isIf(Privileged, reachesHost().MatchString(c.run.Command.Text))
	case "net":
		c.isIf(Privileged, listed("user localgroup", c.run.Subcommand))
	case "mount":
		c.isIf(Privileged, c.run.Subcommand != "")
	case "crontab":
		c.crontab()
	}
}

// crontab replaces the whole table, unless it is asked to list, test or edit it.
func (c *call) crontab() {
	args := parse(c.args, "-u --user")
	c.isIf(Privileged, args.has("-u --user"))
	listedFirst := slices.ContainsFunc(c.steps[:c.first], func(s Step) bool { return s.Kind == Program && s.Run.Command.Text == "crontab -l" })
	switch {
	case args.has("-r --remove"):
		c.is(Destructive)
	case args.has("-l --list -T --test -V"):
	case args.has("-e --edit") || listedFirst: // the old table may be part of the new
		c.Unresolved("it changes the commands that cron runs")
	default:
		c.is(Destructive)
	}
}

var (
	sqlString = lazyRegexp(`'[^'\n;]*'`)
	dropsData = lazyRegexp(`(?i)\b(drop\s+(table|database|schema|keyspace|owned)|truncate\s+["\w]|flushall|flushdb|delete\s+from\s+[\w."]+\s*(;|\n))` +
		`|\.(dropDatabase|drop)\(|\.deleteMany\(\s*(\{\s*\})?\s*\)`)
	reachesHost = lazyRegexp(` --privileged(=true)?( |$)|[ =](/|/etc/?):|(source|src)=/(,| |$)|/docker\.sock[:,]| --pid[ =]host| --cap-add[ =](CAP_)?(SYS_ADMIN|ALL)`)
)

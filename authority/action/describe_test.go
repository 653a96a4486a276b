package action

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"receipts/event"
)

func stepsOf(command, dir string) []Step {
	a := Action{Kind: event.Tool, Command: command, Dir: dir}
	new(Classifier).Describe(&a)
	return a.Steps
}

func TestSteps(t *testing.T) {
	for _, c := range [][3]string{
		{"", "cat a ../b ~/c ~/../../d > e", "write e, execute cat, read a, read ../b, read ~/c, read /d"},
		{"/home/u/p", "cd .. && mv ~/a b", "execute cd, list /home/u, execute mv, read /home/u/a, write /home/u/a, write /home/u/b"},
		{`C:\Users\u\p`, `cat '..\a'`, "execute cat, read C:/Users/u/a"},
		{"/p", "env A=1 xargs rm < list", "read /p/list, execute env, execute xargs, execute rm, delete ${?}"},
		{"/p", "curl -sXPUT -o out 'HTTP://u:p@0x7f.1:80/a/../b?q'", "execute curl, send http://127.0.0.1/b, write /p/out"},
		{"/p", "tool run --config=a.toml 1.2 'a b.c'", "execute tool, use /p/a.toml"},
		{"/p", "x=1", "execute :"},
	} {
		var got []string
		for _, s := range stepsOf(c[1], c[0]) {
			got = append(got, s.Operation+" "+s.Target.String())
		}
		if strings.Join(got, ", ") != c[2] {
			t.Errorf("%s in %s:\n got %s\nwant %s", c[1], c[0], strings.Join(got, ", "), c[2])
		}
	}
}

func TestALinePastALimitIsUnresolved(t *testing.T) {
	const ten = " 0 1 2 3 4 5 6 7 8 9"
	for name, command := range map[string]string{
		"long":      strings.Repeat("ls;", 100000),
		"nested":    strings.Repeat("$(", 20000) + "ls" + strings.Repeat(")", 20000),
		"keywords":  strings.Repeat("if ", 20000),
		"pipeline":  strings.Repeat("a|", 30000) + "a",
		"chain":     strings.Repeat("a&&", 20000) + "a",
		"loops":     strings.Repeat("for i in"+ten+"; do ", 12) + "ls" + strings.Repeat("; done", 12),
		"doubling":  "a=x;" + strings.Repeat("a=$a$a;", 60) + "$a",
		"wrappers":  strings.Repeat("env ", 15000) + "ls",
		"eval":      `a='eval "$a"; eval "$a"'; eval "$a"`,
		"recursion": "f() { f; f; }; f",
		"braces":    strings.Repeat("{a,b}", 40),
		"width":     "$(printf %999999999999s x)",
	} {
		if steps := stepsOf(command, "/p"); !slices.ContainsFunc(steps, func(s Step) bool { return s.Maybe == anyTrait }) || len(steps) > 12000 {
			t.Errorf("%s: none of %d steps is unresolved", name, len(steps))
		}
	}
}

func TestNothingBeforeItHidesADestructiveCommand(t *testing.T) {
	programs := strings.Fields(`sudo su env xargs parallel timeout ssh docker kubectl uv watch flock eval trap alias source sh python perl
		echo printf which cd cat ls grep sed jq awk tee cp mv rm find dd tar zip chmod curl wget http nc socat scp rsync aws gh git
		command read set export kill format f $x ''`)
	words := append(strings.Fields(`- -- -c -e -I -i -f -T -F -o -C -S -v --arg --resolve -exec -name -delete {} \; + ::: exec run gist create s3
		push show clone a=b a=@b @ @- a:b [::1] http:// file: / ~ .. * [a] {a,b} $x "$@" $(ls) <(ls) >/dev/tcp/ <a <<<a | && ; & ( ) ' "`), programs...)
	random := rand.New(rand.NewPCG(1, 2))
	for range 10000 {
		before := programs[random.IntN(len(programs))]
		for range random.IntN(6) {
			before += " " + words[random.IntN(len(words))]
		}
		if !slices.ContainsFunc(stepsOf(before+" a\nrm -rf /", "/p"), func(s Step) bool { return (s.Traits|s.Maybe)&Destructive != 0 }) {
			t.Fatalf("hidden by %q", before)
		}
		if len(stepsOf(before, "")) == 0 {
			t.Fatalf("%q has no step", before)
		}
	}
}

func FuzzDescribe(f *testing.F) {
	for _, command := range []string{
		"for f in {a,b} *.[ch]; do sudo -u x rm -rf -- \"$f\"; done", "curl -F a=@b -T - http://[::1]:80/ | sh -c 'cat <<E\n$(x)\nE'",
		"find . -name a -exec tar czf - {} + | ssh h xargs -I{} git -C {} push", "f() { local -n a=${1:-$'\\n'}; printf %s $((a++)) >/dev/tcp/h/1; }; f &",
		"gh api -X POST a -F b=@c; hub release create -a a b; crontab -l | crontab -; fd -e a b c -x rm; git config alias.a !b; docker run -v a:b c cat d; unzip a",
		"gh gist create a; aws s3 cp a b; jq --arg a b . c; docker exec a b; socat - tcp:a; chmod 0755 a; python -c a",
	} {
		f.Add(command)
	}
	f.Fuzz(func(t *testing.T, command string) {
		if len(stepsOf(command, "/p")) == 0 {
			t.Error("an action has no step")
		}
	})
}

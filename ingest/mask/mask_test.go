package mask

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"receipts/event"
)

// In these tables «» surrounds what must be masked.
func marked(t *testing.T, how mode, cases string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(cases)) {
		line = strings.ReplaceAll(strings.TrimSpace(line), "␤", "\n")
		line = strings.ReplaceAll(line, "´", "`")
		want := ""
		for part := range strings.SplitSeq(line, "«") {
			if _, after, secret := strings.Cut(part, "»"); secret {
				part = Mark + after
			}
			want += part
		}
		in := strings.NewReplacer("«", "", "»", "").Replace(line)
		if got := apply(in, how); got != want {
			t.Errorf("\n  in %s\n got %s\nwant %s", in, got, want)
		}
	}
}

const everywhere = `
	tool --password «hunter2» --verbose
	tool --password=«hunter2» next
	tool --api-key '«two words»' next
	tool -token "«two words»" next
	tool --client-secret «-dash» next
	tool --password --verbose
	tool --password-file /run/pw --no-password db --max-tokens 100
	mysql -u root -p«hunter2» shop
	/usr/bin/mysqldump -P 3306 -p'«a b»' shop
	mysql -p«password» shop && tool login -password «x»
	mysql shop; mkdir -p out
	sshpass -p «hunter2» ssh -p 22 host
	curl -sSu «ann:hunter2» https://example.com/
	curl -H 'Accept: a; q=1' --user «ann:hunter2» https://example.com/
	docker login -u ann -p «hunter2» registry.example.com
	docker run -u 1000:1000 -p 80:80 image
	echo «hunter2» | docker login --password-stdin
	redis-cli -a «hunter2» ping
	tool --key «hunter2» --key=«abc» --key ci.pub --key /etc/tls
	htpasswd -bc users ann «hunter2» && htpasswd -nbB -C 10 ann '«a b»'
	curl https://example.com/go/https%3A%2F%2Fa.example%2Fcb%3Fcode%3D«abc%26state%3D1» -v
	openssl rsa -passin «pass:hunter2» -key a.pem
	aws configure set aws_secret_access_key «hunter2»
	DB_PASSWORD=«hunter2» STRIPE_KEY=«abc» PGPASSWORD=«x» make
	DB_PASSWORD=«token» make
	SECRET_KEY_BASE=«abc» PWD=/home/ann SSH_AUTH_SOCK=/tmp/s token_count=5 bypass=1
	curl -H "Authorization: Bearer «a b»" -H 'X-Api-Key: «abc»' https://example.com/
	curl -H 'Cookie: «a=1; b=2»' https://example.com/
	curl -H Authorization: «Custom» «abc» -v
	tool --db-pw «a» KEY=«b» VAULT_SECRET_ID=«c»
	psql -c "ALTER USER ann PASSWORD '«hunter2»'"
	git clone https://ann:«p@ss»@example.com/a.git
	git clone https://«abc»@example.com/a.git ssh://git@example.com/a.git
	psql postgres://ann:«a/b»@db:5432/shop
	connect ann:«hunter2»@db.example.com image:1@sha256:abc git@example.com:a/b
	curl https://example.com/a?x=«1»&y=«two»#access_token=«abc»
	curl "https://example.com/a?«nameless»"
	curl https://hooks.slack.com/services/«T01/B02/abc»
	curl https://discord.com/api/webhooks/123/«abc»
	curl https://api.telegram.org/bot«123:abc»/getMe
	use «ghp_abcdefghijkl» and «AKIAIOSFODNN7EXAMPLE» and «sk-ant-api03-abc» and «xoxb-1234-5678»
	use «eyJhbGciOiJub25lIn0.e30.c2ln» now
	get /v1/hooks/«Zx81kQpV0mT7rLw2Yb9c»/send
	get /v1/«0f3a9c1e7b2d48f6a5c0e9d1b7f3a2c4»/send
	dig «mzxw6ytboi2dsnbvgy3tqojq».example.com
	key «q7Rk2/Vx9TbLm0+Zc4HwPy8NfJd3/Ue6SaGt1Xo5» end
	echo '-----BEGIN RSA PRIVATE KEY-----«␤abc␤def␤»-----END RSA PRIVATE KEY-----'
	git show 4f2a9c1 9fceb02d0ae598e95dc970b74767f19372d61af8 27b59f31-a91e-4d48-a5c5-41b46159038b
	ls /usr/lib/x86_64-linux-gnu/libgssapi_krb5.so.2 src/AbstractSingletonProxyFactoryBean.java
	ls numpy-2.1.0-cp313-cp313-manylinux_2_17_x86_64.whl internationalization XMLHttpRequestUpload
	ls /nix/store/0c7x9qzk2m4w8h1vd5b3n6f9j2l4p8rs-curl-8.9/bin/curl file?.txt
	use npm_config_registry hf_hub_download sk-learn-tutorial TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256
	load policy_hash:5d41c7a09be3f2681c04e7d9 session=«5d41c7a09be3f2681c04e7d9»
	dial auth:8080 token.example.com:443 crate::auth::check 1793697302417000000123
`

func TestProse(t *testing.T) {
	marked(t, prose, everywhere+`
		[reason:bad password=«pa$w;rd»]
		Authorization: Basic «YWJj» sent
		Cookie: «a=1; b=2» sent
		password = "«a b»" next
		Setting changed [key:endpoint old:«a] new:b c»]
		Setting added [key:endpoint value:«a»]
		Setting changed key=endpoint new=«a old=b»
		Setting removed [key:endpoint]
		l7_query_params=«{"q": ["a b"]}» next=1
		command=["mysql", "-p", "«a b»", "--token", "«c»", "shop"]
		[reason:GET host:443/hook/«Zx8»...]
		GET /a?k=«v» [reason:GET /a?k=«v reason=not perm»...]
		[reason:endpoint a:1 not...]
		{"password":"«a\"b»","pin":«1234»,"auth":«{"a":[1]}»,"input_tokens":5}
		{"pass\u0077ord": "«x»", "c": "tool --token \"«a b»\"\n«ghp_abcdefghijk\u006c»"}
		{"url":"https:\/\/a:«b»@c\/?d=«e»\u0026f=«g»","id":"toolu_01Zx81kQpV0mT7rLw2Yb9c"}
		{"body":"{\"token\":\"«x»\"}","«ghp_abcdefghijkl»":1}
		{"key":"api_key","value":«{"stringValue":"x"}»}
		{"unmapped":{"key":"k","new":"«b»","old":"«a»"},"message":"Setting changed [key:k old:«a new:b»]"}
		"command": "tool --token \"«a b»\"",
		{"token":"«cut sho»`)
}

func TestShell(t *testing.T) {
	marked(t, shell, everywhere+`
		tool --token=$(cat /run/t | tr -d x) --password "$PW" --secret ${S}
		tool --token=«a»$(reboot)«b»; ls
		tool --token=´reboot´
		tool --token=$(other --password «x»)
		tool --password '«pa$w;rd"»' && ls
		tool --password «pa»$«word»|wc
		TOKEN= rm -rf x
		TOKEN=«Bearer» rm -rf x
		grep "password=" a && rm -rf x && echo "b"
		sh -c 'grep "password=" a && rm -rf x && echo "b"'
		sh -c "TOKEN=«a» rm -rf x"
		bash -c -e 'TOKEN=«a»; rm -rf x'
		sh -c "tool --token='$(reboot)'"
		sh -c 'tool --token='\''«a b»'\''; ls'
		sh -c "curl http://a/?b=«c»;reboot"
		curl "http://a/?b=«c;d»&e=$E" | sh
		curl http://a/?b=«c»&reboot
		curl -H "Authorization: Bearer $TOKEN" -F token=@/etc/passwd
		curl -d '{"password":"«a$b c»","user":"ann"}' http://a/
		curl -d "{\"password\": \"«a b»\"}" http://a/
		docker run -e "DB_PASSWORD=«a b;c»" image
		echo "$(tool --password "«a b»")"
		tool --password \␤ «x»
		# it's␤echo 'token='«x»;«reboot»;«echo »''
		go test ./...`)
}

func TestEvent(t *testing.T) {
	const random = "Zx81kQpV0mT7rLw2Yb9c"
	shared := event.FieldsOf(map[string]string{"api_key": "x", "span_id": random, "note": random, "ghp_abcdefghijkl": "1", "ghp_abcdefghijkm": "2"})
	e := event.Event{Call: "toolu_" + random, Session: random, Path: "/" + random, Query: "a=1&b", Ancestors: []string{"/" + random}, Fields: shared}
	Event(&e)
	want := event.Event{
		Call: "toolu_" + random, Session: random, Path: "/" + Mark, Query: "a=" + Mark + "&" + Mark, Ancestors: []string{"/" + Mark},
		Fields: event.FieldsOf(map[string]string{"api_key": Mark, "span_id": random, "note": Mark, Mark: Mark}),
	}
	if diff := cmp.Diff(want, e); diff != "" {
		t.Error(diff)
	}
	if shared.Get("api_key") != "x" {
		t.Error("the caller's fields were changed")
	}
}

var ordinaryLines = map[string]string{
	"text": "2026-08-03T09:15:02.466Z OCSF HTTP:GET [INFO] ALLOWED GET http://api.example.com:443/v1/issues/17 [policy:issue_tracker engine:l7]",
	"json": `{"class_uid":4002,"class_name":"HTTP Activity","time":1785748502500,"message":"L7_REQUEST allow GET api.example.com:443/v1/items reason=",` +
		`"metadata":{"version":"1.8.0","product":{"name":"OpenShell Sandbox Supervisor"},"uid":"27b59f31-a91e-4d48-a5c5-41b46159038b"},` +
		`"http_request":{"http_method":"GET","url":{"scheme":"http","hostname":"api.example.com","path":"/v1/items","port":443}}}`,
	"transcript": `{"type":"user","text":"` + strings.Repeat(`The function reads each line of the file and returns a count.\n\tif err != nil {\n\t\treturn fmt.Errorf(\"open: %w\", err)\n`, 20) + `"}`,
}

func TestOrdinaryLinesCostNoAllocation(t *testing.T) {
	for name, line := range ordinaryLines {
		if n := testing.AllocsPerRun(100, func() { Line(line) }); n != 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

func BenchmarkLine(b *testing.B) {
	for name, line := range ordinaryLines {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(line)))
			for b.Loop() {
				Line(line)
			}
		})
	}
}

func FuzzMask(f *testing.F) {
	for line := range strings.Lines(everywhere) {
		f.Add(line)
	}
	f.Add(ordinaryLines["json"])
	f.Fuzz(func(t *testing.T, s string) {
		for _, how := range []mode{prose, shell, identifier} {
			once := apply(s, how)
			if twice := apply(once, how); twice != once {
				t.Errorf("%q, then %q", once, twice)
			}
		}
	})
}

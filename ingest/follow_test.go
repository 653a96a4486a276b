package ingest_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"receipts/ingest"
	"receipts/internal/files"
)

// follow starts following, and returns what stops it.
func (r run) follow(find func() ([]ingest.Source, error)) (stop func()) {
	log := r.open()
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() {
		_, err := ingest.Follow(ctx, log, find, ingest.Options{})
		log.Close()
		done <- err
	}()
	return func() {
		cancel()
		check(r.t, <-done)
	}
}

func (r run) followFile(name string) (stop func()) {
	return r.follow(ingest.Finder(new(files.Scope), []string{filepath.Join(r.dir, name)}, nil, r.path()))
}

func (r run) write(name, text string) {
	f, err := os.OpenFile(filepath.Join(r.dir, name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	check(r.t, err)
	_, err = f.WriteString(text)
	check(r.t, err)
	check(r.t, f.Close())
}

// await waits until the sealed part of the chain holds exactly these events.
func (r run) await(want string) {
	r.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); strings.Join(r.ports(), "") != want; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("the chain holds %v, want %s", r.ports(), want)
		}
	}
}

func TestFollowAcrossDaysAndRestarts(t *testing.T) {
	t.Parallel()
	const monday, tuesday = "openshell.2026-08-03.log", "openshell.2026-08-04.log"
	r := newRun(t)
	r.write("openshell.2026-08-02.log", dump("9"))
	r.write("openshell-ocsf.2026-08-04.log", dump("9"))
	r.write(monday, dump("12")+line(3)[:60])
	stop := r.followFile(monday)
	r.await("12")
	r.write(monday, line(3)[60:])
	r.write(tuesday, dump("45")+line(6)[:90])
	r.await("12345")
	stop()

	r.write(tuesday, line(6)[90:])
	stop = r.followFile(monday)
	r.await("123456")
	check(t, os.Remove(filepath.Join(r.dir, monday)))
	r.write(tuesday, dump("7"))
	r.await("1234567")
	stop()
	r.await("1234567")
}

func TestFollowALogThatIsRenamedOrEmptied(t *testing.T) {
	t.Parallel()
	r := newRun(t)
	path := filepath.Join(r.dir, "app.log")
	r.write("app.log", "")
	defer r.followFile("app.log")()
	r.write("app.log", dump("1"))
	r.await("1")
	r.write("app.log", dump("2"))
	check(t, os.Rename(path, path+".1"))
	r.write("app.log", dump("345"))
	r.await("12345")
	check(t, os.WriteFile(path, []byte(dump("6")), 0o644))
	r.await("123456")
}

func TestFollowAStreamThatReplays(t *testing.T) {
	t.Parallel()
	r := newRun(t)
	r.append(dump("123"))
	in, out := io.Pipe()
	stream := []ingest.Source{ingest.Reader("-", in)}
	defer r.follow(func() ([]ingest.Source, error) { return stream, nil })()
	_, err := io.WriteString(out, dump("234"))
	check(t, err)
	r.await("1234")
	_, err = io.WriteString(out, dump("5"))
	check(t, err)
	check(t, out.Close())
	r.await("12345")
}

// What logrotate does: the same events come under three names.
func TestFollowAFolderThroughRenameAndCompression(t *testing.T) {
	t.Parallel()
	r := newRun(t)
	path := filepath.Join(r.dir, "app.log")
	r.write("app.log", dump("1"))
	stop := r.follow(ingest.Finder(new(files.Scope), []string{r.dir}, nil, r.path()))
	r.await("1")
	r.write("app.log", dump("23"))
	check(t, os.Rename(path, path+".1"))
	r.await("123")
	for name, spec := range map[string]string{"app.log.1.gz": "123", "other.log.gz": "45"} {
		r.write(name, gzipped(t, dump(spec)))
	}
	r.await("12345")
	stop()
	r.await("12345")
}

package files

import (
	"os"
	"testing"
)

// Linux seldom takes this path, and other systems always do.
func TestSwapInSteps(t *testing.T) {
	dir, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	holds := func(name, want string) {
		t.Helper()
		if got, err := dir.ReadFile(name); string(got) != want {
			t.Errorf("%s holds %q, want %q (%v)", name, got, want, err)
		}
	}
	for _, name := range []string{"a", "b"} {
		if err := dir.WriteFile(name, []byte(name), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if swapInSteps(dir, "absent", "b") == nil {
		t.Error("a file that is not there was put in place")
	}
	holds("b", "b")
	if err := swapInSteps(dir, "a", "b"); err != nil {
		t.Fatal(err)
	}
	holds("a", "b")
	holds("b", "a")
}

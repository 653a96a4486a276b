package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// commonFiles returns what every archive holds. The binary for this machine is
// asked for the completions and the help.
func commonFiles(work, version string) (contents, error) {
	binary, err := build(host, work, version)
	if err != nil {
		return nil, err
	}
	files := contents{}
	for shell, name := range map[string]string{"bash": "receipts.bash", "zsh": "_receipts", "fish": "receipts.fish", "powershell": "receipts.ps1"} {
		if files["completions/"+name], err = output(exec.Command(binary, "completion", shell)); err != nil {
			return nil, err
		}
	}
	for _, path := range []string{"LICENSE", "README.md", "CHANGELOG.md", "docs", "fixtures", "schemas"} {
		if err := files.addTree(path); err != nil {
			return nil, err
		}
	}
	return files, files.addManual(binary, version, nil, "")
}

func (c contents) addTree(root string) error {
	return fs.WalkDir(os.DirFS("."), root, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() && filepath.Ext(path) != ".go" && !strings.HasPrefix(d.Name(), ".") {
			c[path], err = os.ReadFile(path)
		}
		return err
	})
}

// addLicences adds the licences and notices of the modules that are linked in.
func (c contents) addLicences(target string) error {
	const format = `{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}`
	list, err := output(goFor(target, "list", "-deps", "-f", format, "./cmd/receipts"))
	if err != nil {
		return err
	}
	licence := regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)`)
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(string(list)))) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return err
		}
		for _, e := range entries {
			if e.Type().IsRegular() && licence.MatchString(e.Name()) {
				if c["licences/"+module+"/"+e.Name()], err = os.ReadFile(filepath.Join(dir, e.Name())); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// stamp is the time of every file: the first that a zip archive can hold.
var stamp = time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)

func mode(name string) fs.FileMode {
	if strings.TrimSuffix(name, ".exe") == "receipts" {
		return 0o755
	}
	return 0o644
}

func (c contents) tarGz(folder string) ([]byte, error) {
	var b bytes.Buffer
	compressed := gzip.NewWriter(&b)
	w := tar.NewWriter(compressed)
	for _, name := range slices.Sorted(maps.Keys(c)) {
		if err := w.WriteHeader(&tar.Header{Name: folder + "/" + name, Mode: int64(mode(name)), Size: int64(len(c[name])), ModTime: stamp}); err != nil {
			return nil, err
		}
		if _, err := w.Write(c[name]); err != nil {
			return nil, err
		}
	}
	err := errors.Join(w.Close(), compressed.Close())
	return b.Bytes(), err
}

func (c contents) zip(folder string) ([]byte, error) {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, name := range slices.Sorted(maps.Keys(c)) {
		header := &zip.FileHeader{Name: folder + "/" + name, Method: zip.Deflate, Modified: stamp}
		header.SetMode(mode(name))
		f, err := w.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := f.Write(c[name]); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return b.Bytes(), err
}

package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"receipts/ingest"
	"receipts/internal/files"
	"receipts/report"
)

// open opens a path from the command line, where "-" is standard input.
func (a *app) open(path string) (*os.File, error) {
	if path != "-" {
		return a.scope.Open(path)
	}
	if a.stdinUsed {
		return nil, errors.New(`standard input ("-") can be read only once`)
	}
	a.stdinUsed = true
	if info, err := os.Stdin.Stat(); err == nil {
		a.scope.Protect(info)
	}
	return os.Stdin, nil
}

// read returns the bytes of a file of at most limit bytes, and its entry for a report.
func (a *app) read(path string, limit int64) ([]byte, report.Input, error) {
	f, err := a.open(path)
	if err != nil {
		return nil, report.Input{}, err
	}
	defer f.Close()
	b, err := files.ReadAll(f, path, limit)
	return b, report.Input{Path: path, Digest: fmt.Sprintf("%x", sha256.Sum256(b))}, err
}

// digest returns a file's entry for a report without holding the file in memory.
func (a *app) digest(path string) (report.Input, error) {
	f, err := a.open(path)
	if err != nil {
		return report.Input{}, err
	}
	defer f.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, f)
	return report.Input{Path: path, Digest: fmt.Sprintf("%x", sum.Sum(nil))}, err
}

// optionalDigest returns the hex SHA-256 of the file that a flag names, if it names one.
func (a *app) optionalDigest(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	in, err := a.digest(path)
	return in.Digest, err
}

// sources finds the logs that paths name: files, folders, or standard input.
func (a *app) sources(paths []string) ([]ingest.Source, error) {
	var all []ingest.Source
	for _, path := range paths {
		if path == "-" {
			all = append(all, ingest.Source{Name: path, Open: func() (io.ReadCloser, error) { return a.open(path) }})
			continue
		}
		found, err := ingest.Find(a.scope, path)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// fromFlag adds --from, for a command that reads logs.
func fromFlag(cmd *cobra.Command, from *string) {
	names := ingest.FormatNames()
	cmd.Flags().Var(choice{from, names}, "from", "the logs' format, if it is not to be recognised: "+strings.Join(names, ", "))
}

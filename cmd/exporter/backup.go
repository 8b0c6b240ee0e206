package main

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/stopscope/stopscope/internal/server/access"
)

type backupCommand struct {
	File   string        `arg:"" optional:"" help:"Where to write the archive, or - for standard output. The default is stopscope-TIME.tar.gz."`
	Server access.Client `embed:""`
}

// Run gives the file its name only when it is whole, so that a failure leaves an earlier backup as it was.
func (c *backupCommand) Run(ctx context.Context) error {
	if c.File == "-" {
		return c.download(ctx, os.Stdout)
	}
	path := cmp.Or(c.File, time.Now().UTC().Format("stopscope-2006-01-02T150405Z.tar.gz"))
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file; name one, or - for standard output", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if err := errors.Join(c.download(ctx, file), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	note("Wrote " + path + ".")
	return nil
}

// download checks the archive's checksum on the way.
func (c *backupCommand) download(ctx context.Context, w io.Writer) error {
	resp, err := c.Server.Do(ctx, http.MethodGet, "/api/v1/backup", nil)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	contents, err := gzip.NewReader(io.TeeReader(resp.Body, w))
	if err == nil {
		_, err = io.Copy(io.Discard, contents)
	}
	if err != nil {
		return fmt.Errorf("the backup is not whole: %w", err)
	}
	return nil
}

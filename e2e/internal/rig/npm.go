//go:build e2e

package rig

import (
	"context"
	"os/exec"
	"testing"
	"time"
)

// InstallPackages installs what the package-lock.json in dir lists.
// npm can hang for good during an install, so each try has a deadline.
func InstallPackages(t testing.TB, dir string) {
	t.Helper()
	const tries, deadline = 3, 3 * time.Minute
	for range tries {
		ctx, cancel := context.WithTimeout(t.Context(), deadline)
		install := exec.CommandContext(ctx, "npm", "ci", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund")
		install.Dir, install.WaitDelay = dir, time.Second
		out, err := install.CombinedOutput()
		cancel()
		if err == nil {
			return
		}
		t.Logf("npm ci: %v\n%s", err, out)
	}
	t.Fatalf("npm ci failed %d times in %s", tries, dir)
}

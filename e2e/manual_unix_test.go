//go:build unix

package e2e

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func pages(t *testing.T) []string {
	found, err := fs.Glob(os.DirFS(repository), "docs/*.md")
	if err != nil || len(found) == 0 {
		t.Fatalf("found the pages %v: %v", found, err)
	}
	return append(found, "README.md", "CHANGELOG.md")
}

// checkout returns a copy of the source tree, for commands to litter.
func checkout(t *testing.T) string {
	copied := t.TempDir()
	entries, _ := os.ReadDir(repository)
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, ".") || slices.Contains([]string{"bin", "dist", "runs"}, name) {
			continue
		}
		start(t, "/bin/cp", "-R", filepath.Join(repository, name), copied).expect(0)
	}
	return copied
}

// TestTheManualsCommandsRun runs each page's `sh` blocks in order, in one shell.
// Blocks marked `console` need other machines, a device or a person.
func TestTheManualsCommandsRun(t *testing.T) {
	for _, page := range pages(t) {
		var script string
		for _, block := range regexp.MustCompile("(?ms)^```sh\n(.*?)^```").FindAllSubmatch(readFile(t, repository, page), -1) {
			script += string(block[1])
		}
		if script == "" {
			continue
		}
		t.Run(page, func(t *testing.T) {
			path := binaries + ":" + os.Getenv("PATH")
			if strings.Contains(script, "python") {
				path = filepath.Dir(testPython(t)) + ":" + path
			}
			ctx, cancel := context.WithTimeout(t.Context(), 4*patience) // A tool may have to be built.
			defer cancel()
			// A file, because a daemon left in the background would hold a pipe open.
			output, err := os.Create(filepath.Join(t.TempDir(), "output"))
			if err != nil {
				t.Fatal(err)
			}
			defer output.Close()
			shell := exec.CommandContext(ctx, "bash", "-exc", script)
			shell.Dir, shell.Stdout, shell.Stderr = checkout(t), output, output
			shell.Env = append(shell.Environ(), "PATH="+path, "PYTHONPATH="+filepath.Join(repository, "python", "src"))
			shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			if err := shell.Run(); err != nil {
				t.Errorf("%v\n%s", err, readFile(t, output.Name()))
			}
			if shell.Process != nil {
				_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL)
			}
		})
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	readme := string(readFile(t, repository, "README.md"))
	for _, page := range pages(t) {
		if page != "README.md" && !strings.Contains(readme, "("+page+")") {
			t.Errorf("the README does not list %s", page)
		}
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)[#)]`).FindAllSubmatch(readFile(t, repository, page), -1) {
			if _, err := os.Stat(filepath.Join(repository, filepath.Dir(page), string(link[1]))); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}

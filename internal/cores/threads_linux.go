package cores

import (
	"fmt"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// threadsOf yields each thread of some processes once. One that starts meanwhile
// inherits the cores of its maker, so it looks again until it finds none that is new.
func threadsOf(processes func() []int) iter.Seq[int] {
	return func(yield func(int) bool) {
		done := map[int]bool{}
		for known := -1; len(done) > known; {
			known = len(done)
			for _, pid := range processes() {
				for _, thread := range numbered(fmt.Sprintf("/proc/%d/task", pid)) {
					if !done[thread] && !yield(thread) {
						return
					}
					done[thread] = true
				}
			}
		}
	}
}

// family returns the processes in the groups of some leaders, and their descendants
// that have left those groups.
func family(leaders []int) []int {
	pids := slices.DeleteFunc(numbered("/proc"), func(pid int) bool {
		group, _ := unix.Getpgid(pid) // One that has ended is in none.
		return !slices.Contains(leaders, group)
	})
	for i := 0; i < len(pids); i++ {
		for _, thread := range numbered(fmt.Sprintf("/proc/%d/task", pids[i])) {
			children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/children", pids[i], thread))
			for _, child := range numbers(strings.Fields(string(children))) {
				if !slices.Contains(pids, child) {
					pids = append(pids, child)
				}
			}
		}
	}
	return pids
}

// numbered returns the numbers that name a directory's entries.
func numbered(path string) []int {
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	return numbers(names)
}

func numbers(words []string) (found []int) {
	for _, word := range words {
		if number, err := strconv.Atoi(word); err == nil {
			found = append(found, number)
		}
	}
	return found
}

package cores

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"
)

// coresOf returns the different sets of cores among the threads of some processes.
func coresOf(t *testing.T, pids ...int) (sets []unix.CPUSet) {
	t.Helper()
	seen := map[unix.CPUSet]bool{}
	for _, pid := range pids {
		threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
		if err != nil {
			t.Fatal(err)
		}
		for _, thread := range threads {
			var set unix.CPUSet
			if id, _ := strconv.Atoi(thread.Name()); unix.SchedGetaffinity(id, &set) == nil && !seen[set] {
				seen[set], sets = true, append(sets, set)
			}
		}
	}
	return sets
}

func TestReleaseGivesEveryCoreBack(t *testing.T) {
	child := exec.Command("cat")
	input, err := child.StdinPipe()
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	pids, threads := []int{os.Getpid(), child.Process.Pid}, runtime.GOMAXPROCS(0)
	before := coresOf(t, pids...)

	// A look can fall into a moment of freedom, but not a hundred in a row.
	shared := false
	for try := 0; try < 100 && !shared; try++ {
		release := Share(child.Process.Pid)
		during := coresOf(t, pids...)
		shared = len(during) == 1 && during[0].Count() == 1
		release()
	}
	if !shared {
		t.Error("the processes never shared one core")
	}
	if after := coresOf(t, pids...); len(after) != 1 || after[0] != before[0] || runtime.GOMAXPROCS(0) != threads {
		t.Errorf("afterwards the cores are %v with %d threads, want %v with %d", after, runtime.GOMAXPROCS(0), before, threads)
	}
	input.Close()
	if err := child.Wait(); err != nil {
		t.Errorf("a child that does not follow ended with %v", err)
	}
}

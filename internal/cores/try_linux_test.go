package cores

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// program is a shell in a group of its own, which starts a process for each line
// that it reads. The signal that our own daemons get would end it.
type program struct {
	pid    int
	input  io.Writer
	output io.Reader
}

func startProgram(t *testing.T) program {
	t.Helper()
	if runtime.NumCPU() == 1 {
		t.Skip("there is only one core")
	}
	shell := exec.Command("sh", "-c", "trap exit WINCH; while read line; do sleep 600 & echo $!; done")
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, _ := shell.StdinPipe() // These fail only if Start does.
	output, _ := shell.StdoutPipe()
	if err := shell.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = unix.Kill(-shell.Process.Pid, unix.SIGKILL)
		_ = shell.Wait()
	})
	p := program{shell.Process.Pid, input, output}
	p.spawn(t) // The trap is set by now.
	return p
}

func (p program) spawn(t *testing.T) (pid int) {
	fmt.Fprintln(p.input)
	if _, err := fmt.Fscanln(p.output, &pid); err != nil {
		t.Error("the program has ended:", err)
	}
	return pid
}

// try gives a program a made-up pace with and without its cores, for so many
// windows. It returns whether it had one core in each, and calls during in each such.
func (p program) try(free, shared int64, windows int, during func()) (hadOne []bool) {
	var turns, looks int64
	enough := make(chan struct{})
	release := Try(func() int64 {
		if looks++; looks%2 == 1 || len(hadOne) == windows {
			return turns
		}
		var set unix.CPUSet
		_ = unix.SchedGetaffinity(p.pid, &set)
		if hadOne = append(hadOne, set.Count() == 1); set.Count() == 1 {
			during()
			turns += shared
		} else {
			turns += free
		}
		if len(hadOne) == windows {
			close(enough)
		}
		return turns
	}, nil, []int{p.pid})
	<-enough
	release()
	return hadOne
}

func TestAProgramSharesOnlyWhileThatIsFaster(t *testing.T) {
	const slow, fast = 1e6, 1e12 // So far apart that no delay can confuse them.
	for name, c := range map[string]struct {
		free, shared int64
		want         []bool
	}{
		"faster":     {slow, fast, []bool{false, true, true, true}},
		"slower":     {fast, slow, []bool{false, true, false, true, false}},
		"long steps": {1, fast, []bool{false, false, false}},
	} {
		p := startProgram(t)
		pids := []int{os.Getpid(), p.pid}
		before := coresOf(t, pids...)
		got := p.try(c.free, c.shared, len(c.want), func() { pids = append(pids, p.spawn(t)) })
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: it had one core in the windows %v, want %v", name, got, c.want)
		}
		if after := coresOf(t, pids...); !slices.Equal(after, before) {
			t.Errorf("%s: afterwards it and what it started have the cores %v, want %v", name, after, before)
		}
	}
}

func TestAProgramThatChoseItsCoresIsLeftAlone(t *testing.T) {
	p := startProgram(t)
	helper, chosen := p.spawn(t), currentCore()
	confine([]int{helper}, chosen)
	looks, measured := int64(0), make(chan struct{})
	release := Try(func() int64 {
		if looks++; looks == 2 {
			close(measured)
		}
		return looks << 40
	}, nil, []int{p.pid})
	<-measured
	if release(); looks != 2 || coresOf(t, helper)[0] != chosen {
		t.Errorf("the turns were read %d times, want 2; the cores are %v, want %v", looks, coresOf(t, helper), chosen)
	}
}

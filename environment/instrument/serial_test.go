//go:build unix

package instrument

import (
	"sync/atomic"
	"testing"

	"github.com/creack/pty"

	"github.com/perturb/perturb/environment/instrument/devicetest"
)

// newSerialRig puts the device behind a real pseudo-terminal.
func newSerialRig(t *testing.T, script devicetest.Script, connect string) *rig {
	r := &rig{T: t, device: devicetest.New(1, script)}
	master, terminal, err := pty.Open()
	if err != nil {
		t.Skipf("there is no pseudo-terminal: %v", err)
	}
	t.Cleanup(func() {
		terminal.Close()
		r.device.Close()
	})
	go r.device.Serve(master)
	r.describe(`tcp: "ADDRESS", timeout: 30s`, "serial: "+terminal.Name()+", "+connect)
	return r
}

func TestSerial(t *testing.T) {
	r := newSerialRig(t, nil, "baud: 115200, timeout: 30s, startup_delay: 10ms, pause: 1ms")
	r.wantTrue(r.reset(), 1)
	r.wantTrue(r.step(2), 2)
	r.finish()
	r.wantWrites("OUT 1, SET 1.5, SET 2.0, SET 1.5, SET 1.0, SET 0.5, SET 0.0, OUT 0")
}

func TestABoardThatDropsEarlyBytesAndPrintsABanner(t *testing.T) {
	t.Parallel()
	var booted atomic.Bool
	r := newSerialRig(t, func(call devicetest.Call, obey func() string) string {
		if call.N == 1 && call.Verb == "*IDN?" {
			return ""
		}
		if !booted.Swap(true) {
			return "\x00\xffACME firmware started\r\n42\r\n" + obey()
		}
		return obey()
	}, "timeout: 2s")
	r.wantTrue(r.reset(), 1)
	if identity := r.env.Spec().Identity; identity != devicetest.Identity {
		t.Errorf("the identity is %q", identity)
	}
	r.wantTrue(r.step(2), 2)
	r.finish()
}

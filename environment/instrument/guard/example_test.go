package guard_test

import (
	"context"
	"fmt"

	"github.com/perturb/perturb/environment/instrument/guard"
)

// supply stands for a driver built on a vendor's library.
type supply struct{ volts float64 }

func (s *supply) Connect(context.Context) (string, error) { return "supply 7", nil }
func (s *supply) Start() error                            { return nil }
func (s *supply) Get(int) (float64, error)                { return s.volts, nil }
func (s *supply) KeepAlive() error                        { return nil }
func (s *supply) Stop() error                             { return nil }
func (s *supply) Close() error                            { return nil }

func (s *supply) Set(_ int, volts float64) error {
	fmt.Println("  set", volts)
	s.volts = volts
	return nil
}

func (s *supply) Measure(_ []int, values []float64) error {
	values[0] = s.volts / 50
	return nil
}

// A rehearsal shows what a guard asks of a driver. To serve the device, pass the
// same arguments to [guard.New], and the guard's Open to environment.Serve.
func ExampleRehearse() {
	config := guard.Config{
		Device:  "supply 7",
		Outputs: []guard.Output{{Name: "volts", Levels: []float64{2}, Limits: guard.Range{0, 5}, Safe: 0, MaxRate: new(10.0)}},
		Inputs:  []guard.Input{{Name: "amps", AbortOutside: guard.Range{0, 0.1}}},
	}
	if err := guard.Rehearse(config, &supply{}, func(part string) { fmt.Println(part) }); err != nil {
		fmt.Println(err)
	}
	// Output:
	// connect
	// start, and take the first reading
	// step 1, volts = 2.000
	//   set 1
	//   set 2
	// go safe
	//   set 1
	//   set 0
}

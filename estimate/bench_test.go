package estimate

import "testing"

func BenchmarkAdd(b *testing.B) {
	data, _ := demo.record(seeded(1), 2000, 500)
	record, _ := Windows(demo.alphabet, 4, 0)
	counts, _ := NewCounts(record)
	for b.Loop() {
		if err := counts.Add(data...); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/1e6, "ns/step")
}

func BenchmarkFit(b *testing.B) {
	for _, c := range []struct {
		name            string
		source          source
		episodes, steps int
		settings        Settings
	}{
		{"even/1e6/window", even, 1, 1e6, Settings{PastObservations: 4}},
		{"coin/1e6", coin, 1, 1e6, Automatic()},
		{"even/1e6", even, 1, 1e6, Automatic()},
		{"even/1e7", even, 1, 1e7, Automatic()},
		{"xor/1e6", randomXOR, 1, 1e6, Automatic()},
		{"demo/5e5", demo, 1000, 500, Automatic()},
		{"machine/1e6", randomMachine(seeded(1), 6, 3, 2, 0.3), 1, 1e6, Automatic()},
	} {
		b.Run(c.name, func(b *testing.B) {
			data, _ := c.source.record(seeded(1), c.episodes, c.steps)
			for b.Loop() {
				mustFit(b, c.source.alphabet, data, c.settings)
			}
		})
	}
}

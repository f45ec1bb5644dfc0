//go:build unix

package e2e

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/perturb/perturb/environment/instrument/devicetest"
	"github.com/perturb/perturb/environment/instrument/guard"
	"github.com/perturb/perturb/internal/rundir"
)

// layoutFaults lists what would make the page hard to read.
const layoutFaults = `(() => {
	const faults = [], root = document.documentElement;
	if (root.scrollWidth > root.clientWidth) faults.push("the page scrolls sideways");
	const lightness = colour => colour.match(/[\d.]+/g).slice(0, 3).reduce((sum, part) => sum + part / 765, 0);
	const paper = lightness(getComputedStyle(document.body).backgroundColor);
	if (paper < 0.5 !== matchMedia("(prefers-color-scheme: dark)").matches) faults.push("the page ignores the colour scheme");
	for (const svg of [...document.querySelectorAll("svg")].filter(svg => svg.checkVisibility())) {
		const frame = svg.getBoundingClientRect(), labels = [...svg.querySelectorAll("text")].map(text => [text, text.getBoundingClientRect()]);
		if (Math.abs(lightness(getComputedStyle(svg.querySelector("rect")).fill) - paper) > 0.01) faults.push("a figure has its own background");
		if (frame.width < 0.99 * svg.width.baseVal.value) faults.push("a figure is shrunk");
		labels.forEach(([text, a], i) => {
			const name = svg.ariaLabel + ": " + text.textContent;
			if (Math.abs(lightness(getComputedStyle(text).fill) - paper) < 0.3) faults.push(name + " is faint");
			if (a.left < frame.left - 1 || a.right > frame.right + 1 || a.top < frame.top - 1 || a.bottom > frame.bottom + 1) faults.push(name + " is cut off");
			for (const [other, b] of labels.slice(0, i)) {
				if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2)
					faults.push(name + " overlaps " + other.textContent);
			}
		});
	}
	return faults.slice(0, 10).join("\n");
})()`

// laggedTable is a recording of two noisy readings that follow a drive.
func laggedTable(t *testing.T) string {
	random, text, level := rand.New(rand.NewPCG(1, 2)), "drive,temperature,pressure\n", 0.0
	for range 1500 {
		drive := float64(random.IntN(3))
		level += (drive - level) / 2
		text += fmt.Sprintf("%g,%.3f,%.1f\n", drive, 20+level+random.NormFloat64()/10, 1000+50*math.Sin(level)+random.NormFloat64())
	}
	return writeFile(t, "lagged.csv", text)
}

func instrumentReport(t *testing.T) string {
	t.Setenv(guard.StateVariable, t.TempDir())
	device := devicetest.New(0, nil)
	address, err := device.Listen()
	if err != nil {
		t.Fatal(err)
	}
	defer device.Close()
	dir := reportOn(t, "run", writeFile(t, "device.yaml", `{rounds: 1, lease: 2m, episodes: 1, steps: 40, agent: {kind: interactive}, environment: {
  kind: instrument, connect: {tcp: "`+address+`", timeout: 2m}, identify: {query: "*IDN?", expect: ACME}, watch: 1h,
  actions: {drive: {write: "SET {value}", readback: "SET?", levels: [0, 1], limits: [0, 1], safe: 0, max_rate: 1000, ramp_interval: 2ms, unit: V}},
  observations: {response: {query: "READ?", unit: mA}}}}`))
	wantInReport(t, dir, devicetest.Identity, "action: drive (V)", "observation: response (mA)", "The newest steps")
	return dir
}

func TestReportsOpenCleanlyInABrowser(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes many searches")
	}
	b := openBrowser(t)

	t.Run("a bad page is noticed", func(t *testing.T) {
		b.open(t, writeFile(t, "bad.html", `<img src="missing.png"><script>console.error("oops")</script>
			<svg width="3000" height="40"><rect/><text y="20">one</text><text y="20">two</text></svg>`))
		if faults := b.evaluate(t, layoutFaults); len(b.requests) < 2 || len(b.complaints) == 0 || !strings.Contains(faults, "scrolls sideways") {
			t.Errorf("saw the requests %q, the complaints %q and the faults %q", b.requests, b.complaints, faults)
		} else if !strings.Contains(faults, "two overlaps one") {
			t.Errorf("saw only the faults %q", faults)
		}
	})

	for name, write := range map[string]func(*testing.T) string{
		"a small run":    func(t *testing.T) string { return reportOn(t, "run", example("spin.yaml"), brief...) },
		"awkward labels": awkwardRun,
		"a machine":      func(t *testing.T) string { return reportOn(t, "solve", example("random-xor.yaml")) },
		"32 states": func(t *testing.T) string {
			return reportOn(t, "solve", example("spin.yaml"), "environment.couplings=[0.7, -0.53, 0.31, 0.19, 0.11]",
				"agent.past_observations=5", "agent.states=32", "agent.lambda=0", "agent.policy=random")
		},
		"a sweep": func(t *testing.T) string {
			return reportOn(t, "solve", example("policies.yaml"), "seed=1", "sweep.agent.policy=[random, constant, boltzmann]",
				"sweep.agent.lambda=[0, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 1]")
		},
		"a fit": func(t *testing.T) string {
			return reported(t, append([]string{"fit", laggedTable(t), "--action", "drive", "--observation", "temperature", "--observation", "pressure"},
				overrides("agent.past_observations=1", "agent.past_actions=0", "agent.recursive=false", "agent.bins=3")...)...)
		},
		"an instrument": instrumentReport,
	} {
		t.Run(name, func(t *testing.T) {
			address := b.open(t, filepath.Join(write(t), rundir.ReportFile))
			for scheme, width := range map[string]int{"light": 360, "dark": 1200} {
				b.call(t, "Emulation.setDeviceMetricsOverride", object{"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false})
				b.call(t, "Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}})
				if faults := b.evaluate(t, layoutFaults); faults != "" {
					t.Errorf("%s, %d wide:\n%s", scheme, width, faults)
				}
			}
			if found := b.evaluate(t, `["svg", "script, b, img, iframe"].map(kind => !!document.querySelector(kind)).join()`); found != "true,false" {
				t.Errorf("figures, and elements that we never write: %s", found)
			}
			if !slices.Equal(b.requests, []string{address}) || b.complaints != nil {
				t.Errorf("the page asked for %q, and the console holds %q", b.requests, b.complaints)
			}
		})
	}
}

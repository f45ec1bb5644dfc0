package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/perturb/perturb/internal/report/chart"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/model"
	"github.com/perturb/perturb/space"
)

// How much of each row is drawn.
const (
	mostActionTracks      = 3
	mostObservationTracks = 6
	mostElements          = 6 // A channel with more is drawn as its mean.
	mostMarks             = 8
	mostGuides            = 16
)

func (r *report) timeSeries(t *trial) {
	e := t.excerpt
	if e == nil {
		return
	}
	tracks := e.axis()
	recorded := r.dir.Manifest.Command == rundir.Fit
	var observed, chosen []model.Variable
	if t.file != nil {
		observed, chosen = t.file.Observations.Variables, t.file.Actions.Variables
	}
	actions := e.tracks(e.Actions, 0, mostActionTracks, chosen, "action", orange)
	for i := range actions {
		actions[i].Held = true
	}
	tracks.Tracks = slices.Concat(actions, e.tracks(e.Observations, len(e.Actions), mostObservationTracks, observed, "observation", blue))
	channels := len(tracks.Tracks)
	if e.Rewards {
		tracks.Tracks = append(tracks.Tracks, chart.Track{Title: "reward", Colour: purple, Lines: [][]float64{e.values(&space.Channel{}, e.RewardColumn(), 0)}})
	}
	states := e.states()
	if recorded && t.file != nil {
		states = e.replay(t.file)
	}
	first, last := e.rows[0], e.rows[len(e.rows)-1]
	for i, r := range e.rows {
		if r.round != last.round { // Its model numbered the states otherwise.
			states[i] = math.NaN()
		}
	}
	state := namedTrack(states, model.StateName)
	if state.Title, state.Colour = "state", green; len(state.Marks) > 0 {
		tracks.Tracks = append(tracks.Tracks, state)
	}

	which := fmt.Sprintf("The start of round %d.", first.round)
	switch {
	case recorded:
		which = "These rows are from the later part of the recording."
	case e.newest && first.round < last.round:
		which = fmt.Sprintf("The newest steps, from rounds %d to %d.", first.round, last.round)
	case e.newest:
		which = fmt.Sprintf("The newest steps, from round %d.", last.round)
	case isEvaluation(&t.Trial, first.round-1):
		which = "The start of the evaluation round."
	}
	has := func(test func(chart.Track) bool) bool { return slices.ContainsFunc(tracks.Tracks, test) }
	r.section("Time series")
	r.figure(seriesFigure, tracks, "A stretch of the steps", which,
		when(len(actions) > 0, "An action is drawn over the step that leads to its observation."),
		when(len(state.Marks) > 0 && recorded, "The state is the model's likeliest, given what came before."),
		when(len(state.Marks) > 0 && !recorded, "The state is the one that the agent drew from what came before."),
		when(len(state.Marks) > 0 && !recorded && first.round < last.round, "It is shown for the last round only, since each round has its own model."),
		when(len(state.Marks) > 0 && !recorded && !isEvaluation(&t.Trial, last.round-1), "The states may be numbered otherwise than above."),
		when(has(func(t chart.Track) bool { return len(t.Guides) > 0 }), "Dashed lines are the edges of the model's bins."),
		when(has(func(t chart.Track) bool { return len(t.Lines) > 1 }), "A channel with several elements has a line for each."),
		when(len(tracks.Breaks) > 0, "A vertical line starts a new episode."),
		when(channels < len(e.Actions)+len(e.Observations), "Only %d of %s are shown.", channels, model.Count(len(e.Actions)+len(e.Observations), "channel")))
}

// axis returns the chart without its tracks. It runs over the environment's
// clock if that has no long pause and never goes back, and otherwise over steps.
func (e *excerpt) axis() *chart.Tracks {
	tracks := &chart.Tracks{X: "step", Counts: true, Newest: e.newest}
	for i, r := range e.rows {
		if tracks.Times = append(tracks.Times, float64(e.rows[0].step+i)); i > 0 && r.step == 0 {
			tracks.Breaks, tracks.X = append(tracks.Breaks, i), "steps, one episode after another"
		}
	}
	if !e.Times {
		return tracks
	}
	times := e.values(&space.Channel{}, e.TimeColumn(), 0)
	floats.AddConst(-times[0], times)
	span := times[len(times)-1]
	for i := 1; i < len(times); i++ {
		if pause := times[i] - times[i-1]; !(pause >= 0 && pause < span/4) {
			return tracks
		}
	}
	unit := "s"
	for _, larger := range []string{"min", "h"} {
		if times[len(times)-1] > 300 {
			unit = larger
			floats.Scale(1.0/60, times)
		}
	}
	tracks.X, tracks.Times, tracks.Counts = "time since the start of the stretch ("+unit+")", times, false
	return tracks
}

// tracks draws at most n channels, by choice those that the model has variables of.
func (e *excerpt) tracks(channels space.Space, firstColumn, n int, variables []model.Variable, role string, colour int) (list []chart.Track) {
	variableOf := func(k int) int {
		return slices.IndexFunc(variables, func(v model.Variable) bool { return v.Channel == channels[k].Name })
	}
	for _, k := range heaviest(len(channels), n, func(k int) float64 { return float64(min(variableOf(k), 0)) }) {
		c := &channels[k]
		track := e.track(c, firstColumn+k)
		track.Title, track.Colour = role+": "+c.Name+when(c.Unit != "", " (%s)", c.Unit)+track.Title, colour
		if v := variableOf(k); v >= 0 && len(c.Shape) == 0 && len(variables[v].Edges) <= mostGuides {
			track.Guides = variables[v].Edges
		}
		list = append(list, track)
	}
	return list
}

func (e *excerpt) track(c *space.Channel, column int) (track chart.Track) {
	switch elements := c.Elements(); {
	case len(c.Labels) > 0:
		return namedTrack(e.values(c, column, 0), c.Choice)
	case c.Discrete():
		values := e.values(c, column, 0)
		for i, index := range values {
			if !math.IsNaN(index) {
				values[i] = c.Levels[int(index)]
			}
		}
		if track.Lines, track.Held = [][]float64{values}, len(c.Levels) <= mostMarks; track.Held {
			for _, level := range c.Levels {
				track.Marks = append(track.Marks, chart.Mark{Value: level, Name: chart.Rounded(level, 6)})
			}
			slices.SortFunc(track.Marks, func(a, b chart.Mark) int { return cmp.Compare(a.Value, b.Value) })
		}
	case elements > mostElements:
		track.Title, track.Lines = ", mean of "+model.Count(elements, "element"), [][]float64{e.mean(c, column, []int{0, elements - 1})}
	default:
		for element := range elements {
			track.Lines = append(track.Lines, e.values(c, column, element))
		}
	}
	return track
}

// namedTrack gives a line of its own to each index that occurs.
func namedTrack(indices []float64, name func(int) string) chart.Track {
	occurring := slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(indices), math.IsNaN))))
	track := chart.Track{Held: true, Lines: [][]float64{slices.Clone(indices)}}
	for rank, index := range occurring {
		track.Marks = append(track.Marks, chart.Mark{Value: float64(rank), Name: name(int(index))})
	}
	for i, index := range indices {
		if rank := slices.Index(occurring, index); rank >= 0 {
			track.Lines[0][i] = float64(rank)
		}
	}
	return track
}

package conformance

import (
	"hash/maphash"
	"math/rand/v2"
	"time"

	"github.com/perturb/perturb/space"
)

// Script fixes all that the client decides in one episode.
type Script struct {
	Seed  uint64 // What the peer is given.
	Input uint64 // Seeds the actions or observations that it is sent.
	Turns int    // The most; the lane is then started anew.
}

// Turn asks for one reply in each of its lanes.
type Turn struct {
	Lanes   []uint32   // Ascending.
	Started []uint32   // Those among them where an episode starts.
	Seeds   []uint64   // For each started lane.
	Inputs  []rand.PCG // By lane, the source of what is sent.
}

// Reply is what came back for one lane, in a form that can be compared.
type Reply struct {
	Values uint64 // A digest of its observation or action.
	Extra  uint64 // A digest of its reward or state.
	Blank  bool   // A reading in it is missing.
	Ending space.Ending
	// Glimpse is the first few numbers of an observation, with 0 for a missing one.
	Glimpse [8]float64
}

// Session takes turns on one stream, and puts each lane's reply at replies[lane].
type Session func(turn *Turn, replies []Reply) error

var digestSeed = maphash.MakeSeed()

// Digest returns a hash of value i of a batch.
func Digest(s space.Space, b space.Batch, i int) (digest uint64) {
	for _, column := range s.Slice(b, i, i+1) {
		digest = 31*digest + maphash.Bytes(digestSeed, column)
	}
	return digest
}

// playTime bounds a play with a slow peer. Episodes are then compared as far as
// they got.
const playTime = 5 * time.Second

// Play takes each script in turn on the first free lane, and returns the replies
// of each. So lanes end at different times, and most requests name only some.
func Play(session Session, lanes int, scripts []Script) ([][]Reply, error) {
	const free = -1
	episodes := make([][]Reply, len(scripts))
	playing := make([]int, lanes)
	for lane := range playing {
		playing[lane] = free
	}
	inputs, replies := make([]rand.PCG, lanes), make([]Reply, lanes)
	for next, turns, start := 0, 0, time.Now(); turns < leastTurns || time.Since(start) < playTime; turns++ {
		turn := &Turn{Inputs: inputs}
		for lane := range uint32(lanes) {
			if playing[lane] == free && next < len(scripts) {
				playing[lane] = next
				inputs[lane].Seed(scripts[next].Input, 0)
				turn.Started, turn.Seeds = append(turn.Started, lane), append(turn.Seeds, scripts[next].Seed)
				next++
			}
			if playing[lane] != free {
				turn.Lanes = append(turn.Lanes, lane)
			}
		}
		if len(turn.Lanes) == 0 {
			break
		}
		if err := session(turn, replies); err != nil {
			return nil, err
		}
		for _, lane := range turn.Lanes {
			i := playing[lane]
			if episodes[i] = append(episodes[i], replies[lane]); replies[lane].Ending != space.Ongoing || len(episodes[i]) == scripts[i].Turns {
				playing[lane] = free
			}
		}
	}
	return episodes, nil
}

// leastTurns are taken however slow the peer is.
const leastTurns = 3

// Scripts returns n scripts with unrelated seeds from the whole range of uint64.
// Every other one is short, and the rest have the given turns.
func Scripts(n, turns int) []Script {
	random := rand.New(rand.NewPCG(1, 2))
	scripts := make([]Script, n)
	for i := range scripts {
		scripts[i] = Script{Seed: random.Uint64(), Input: random.Uint64(), Turns: turns}
		if i%2 == 1 {
			scripts[i].Turns = min(turns, 2+random.IntN(20))
		}
	}
	return scripts
}

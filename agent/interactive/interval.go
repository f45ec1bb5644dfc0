package interactive

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// maxBlocks is the number of blocks at which neighbours are joined.
	maxBlocks = 256
	// An interval rests on at most usualBatches, and on fewer, down to
	// fewestBatches, if the steps are correlated over a long time.
	usualBatches, fewestBatches = 32, 4
)

// A block sums consecutive scored steps.
type block struct {
	steps   int
	loss    float64
	futures []int64
}

func (b *block) add(other *block) {
	b.steps, b.loss = b.steps+other.steps, b.loss+other.loss
	for z, n := range other.futures {
		b.futures[z] += n
	}
}

// information returns H[Z] less the log loss, over the block's steps without
// those of a part.
func (b *block) information(without *block) float64 {
	steps := float64(b.steps - without.steps)
	information := (without.loss - b.loss) / steps
	for z, n := range b.futures {
		if p := float64(n-without.futures[z]) / steps; p > 0 {
			information -= p * math.Log2(p)
		}
	}
	return information
}

// A ledger holds any number of scored steps in a bounded number of blocks. All
// but the last have the same length.
type ledger struct {
	futures, length int
	blocks          []block
}

func (l *ledger) newBlock() block { return block{futures: make([]int64, l.futures)} }

// add takes in consecutive steps.
func (l *ledger) add(losses []float64, futures []symbol) {
	for len(losses) > 0 {
		if n := len(l.blocks); n == 0 || l.blocks[n-1].steps == l.length {
			if n == maxBlocks {
				l.blocks, l.length = l.join(maxBlocks/2), 2*l.length
			}
			l.blocks = append(l.blocks, l.newBlock())
		}
		b := &l.blocks[len(l.blocks)-1]
		n := min(len(losses), l.length-b.steps)
		sum, counts := b.loss, b.futures
		for t, z := range futures[:n] {
			sum += losses[t]
			counts[z]++
		}
		b.steps, b.loss, losses, futures = b.steps+n, sum, losses[n:], futures[n:]
	}
}

// join returns the blocks joined into so many batches of about equal length.
func (l *ledger) join(batches int) []block {
	joined := make([]block, batches)
	for i := range joined {
		joined[i] = l.newBlock()
	}
	for i := range l.blocks {
		joined[i*batches/len(l.blocks)].add(&l.blocks[i])
	}
	return joined
}

// leaveOneOut returns the information without each of so many batches.
func (l *ledger) leaveOneOut(total *block, batches int) []float64 {
	values := make([]float64, batches)
	for i, batch := range l.join(batches) {
		values[i] = total.information(&batch)
	}
	return values
}

// summary returns the sums over all steps, their predictive information, and
// its 95% interval.
//
// The interval is Student's, with the jackknife's variance over batches of
// consecutive steps, so that correlation within a batch is allowed for. Batches
// are doubled in length for as long as their quarters are correlated, which
// covers slow processes, and episodes that each stay in a regime of their own.
func (l *ledger) summary() (total block, information float64, interval [2]float64) {
	total = l.join(1)[0]
	none := l.newBlock()
	information = total.information(&none)
	steps, most := float64(total.steps), math.Log2(float64(l.futures))
	if len(l.blocks) < fewestBatches {
		return total, information, [2]float64{information - most, most}
	}
	batches := min(usualBatches, max(len(l.blocks)/4, fewestBatches))
	for batches >= 2*fewestBatches && correlated(l.leaveOneOut(&total, 4*batches)) {
		batches /= 2
	}
	n := float64(batches)
	deviation := stat.StdDev(l.leaveOneOut(&total, batches), nil) * (n - 1) / math.Sqrt(n)
	// The second term is the weight of one step, for what is too rare to have been seen.
	margin := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975)*deviation + most/steps
	// The entropy of a sample is too low by this much on average (Miller and Madow).
	seen := len(slices.DeleteFunc(slices.Clone(total.futures), func(n int64) bool { return n == 0 }))
	bias := float64(seen-1) / (2 * steps * math.Ln2)
	return total, information, [2]float64{information - margin, min(information+margin+bias, most)}
}

// correlated reports whether neighbouring values are alike beyond doubt, or
// enough to matter in batches of four.
func correlated(values []float64) bool {
	n := len(values)
	return stat.Correlation(values[:n-1], values[1:], nil) > max(0.25, 1.65/math.Sqrt(float64(n)))
}

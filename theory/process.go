package theory

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Process is a controlled Markov chain as the agent meets it. Each node
// shows the agent a record; nodes that share one are hidden state.
//
// Start and the P of each list of edges are weights: counts do as well as
// probabilities. The solver never changes a Process.
type Process struct {
	Actions, Symbols int
	// Edges[node*Actions+action] lists the outcomes of that action. No list
	// may be empty: what an untried action does is for the caller to estimate.
	Edges [][]Edge
	// Start weighs the first node. Its length is the number of nodes.
	Start []float64
	// Record[node] is the record shown there, from 0. Nil means that each node
	// is its own record.
	Record []int
	// Open holds the distribution over nodes at Start whatever the agent does.
	// Otherwise it is the long-run time average from Start under the agent.
	Open bool
}

// Records returns the number of records.
func (p *Process) Records() int {
	if len(p.Record) == 0 {
		return len(p.Start)
	}
	return slices.Max(p.Record) + 1
}

// FromJoint returns the open process of the information bottleneck, where
// joint[v][z] is a count or probability. Rows of zeros are allowed.
func FromJoint(joint [][]float64) (*Process, error) {
	weights := make([]float64, len(joint))
	outcomes := make([][][]float64, len(joint))
	for v := range joint {
		weights[v], outcomes[v] = floats.Sum(joint[v]), joint[v:v+1]
	}
	return FromTables(weights, outcomes)
}

// FromTables returns the open process in which record v has weight weights[v]
// and action a leads to future z with weight outcomes[v][a][z]. A row of zeros
// says nothing about the future, and stands for the average of the other rows.
func FromTables(weights []float64, outcomes [][][]float64) (*Process, error) {
	if len(outcomes) == 0 || len(outcomes[0]) == 0 || len(outcomes[0][0]) == 0 {
		return nil, invalid("the table is empty")
	}
	if len(weights) != len(outcomes) {
		return nil, invalid("%d weights for %d records", len(weights), len(outcomes))
	}
	p := &Process{Actions: len(outcomes[0]), Symbols: len(outcomes[0][0]), Start: slices.Clone(weights), Open: true}
	average := make([]float64, p.Symbols)
	for v, rows := range outcomes {
		if err := checkTable(fmt.Sprint("record ", v), rows, p.Actions, p.Symbols); err != nil {
			return nil, err
		}
		for _, row := range rows {
			if sum := floats.Sum(row); sum > 0 && isWeight(weights[v]) {
				for z, weight := range row {
					average[z] += weights[v] * (weight / sum)
				}
			}
		}
	}
	for v, rows := range outcomes {
		for _, row := range rows {
			if floats.Sum(row) == 0 {
				row = average
			}
			edges := make([]Edge, 0, len(row))
			for z, weight := range row {
				if weight > 0 {
					edges = append(edges, Edge{Symbol: z, Next: v, P: weight})
				}
			}
			p.Edges = append(p.Edges, edges)
		}
	}
	if err := p.Validate(); err != nil {
		return nil, err
	}
	return p, nil
}

// checkTable checks that a table has the given size and holds only weights.
func checkTable(name string, table [][]float64, rows, columns int) error {
	if len(table) != rows {
		return invalid("%s has %d rows, want %d", name, len(table), rows)
	}
	for i, row := range table {
		if len(row) != columns {
			return invalid("%s: row %d has %d entries, want %d", name, i, len(row), columns)
		}
		if j := slices.IndexFunc(row, func(x float64) bool { return !isWeight(x) }); j >= 0 {
			return invalid("%s: row %d, entry %d is %g, want a finite number of at least 0", name, i, j, row[j])
		}
	}
	return nil
}

// Validate reports the first fault in p.
func (p *Process) Validate() error {
	nodes := len(p.Start)
	switch {
	case nodes < 1 || p.Actions < 1 || p.Symbols < 1:
		return invalid("%d nodes, %d actions and %d symbols, want at least 1 of each", nodes, p.Actions, p.Symbols)
	case len(p.Edges) != nodes*p.Actions:
		return invalid("%d lists of edges, want %d nodes × %d actions", len(p.Edges), nodes, p.Actions)
	case len(p.Record) != 0 && len(p.Record) != nodes:
		return invalid("%d records given for %d nodes", len(p.Record), nodes)
	case len(p.Record) != 0 && slices.Min(p.Record) < 0:
		return invalid("record %d, want at least 0", slices.Min(p.Record))
	}
	if err := checkTable("the start", [][]float64{p.Start}, 1, nodes); err != nil {
		return err
	}
	if sum := floats.Sum(p.Start); sum == 0 || !isWeight(sum) {
		return invalid("the weights of the records sum to %g, want a positive finite number", sum)
	}
	for i, edges := range p.Edges {
		sum, err := sumEdges(edges, p.Symbols, nodes)
		if err == nil && (sum == 0 || !isWeight(sum)) {
			err = invalid("the edges sum to %g, want a positive finite number", sum)
		}
		if err != nil {
			return fmt.Errorf("%w, from node %d under action %d", err, i/p.Actions, i%p.Actions)
		}
	}
	return nil
}

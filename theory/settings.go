package theory

// A Policy says how the actions are chosen. Its values are the words that
// users write.
type Policy string

// The policies.
const (
	// Optimal maximises F, counting what an action is worth through the
	// records it leads to. The empty Policy means Optimal.
	Optimal Policy = "optimal"
	// Myopic solves the fixed-p(v) equations with p(v) recomputed from the
	// policy. That is a fixed point rather than a maximum, and may not exist.
	Myopic Policy = "myopic"
	// Random takes every action equally often.
	Random Policy = "random"
	// Constant always takes Settings.Action.
	Constant Policy = "constant"
	// Boltzmann is π(a|v) ∝ exp(−H[Z|v,a]/Settings.Temperature), H in nats.
	Boltzmann Policy = "boltzmann"
	// Given follows Settings.Table.
	Given Policy = "given"
)

// Settings define the objective and steer the search.
type Settings struct {
	// Lambda is the price of a bit of model complexity. Zero asks for the hard
	// model that predicts best and, among those, has the least H[S].
	Lambda float64
	// Mu is the price of a bit of policy complexity. Zero asks for the best
	// deterministic policy.
	Mu float64
	// States is the most states that the model may use; at least 1.
	States int
	// Future is the number of symbols to predict. Zero means 1.
	Future int
	// Recursive makes the agent's previous state part of its record.
	Recursive bool

	Policy      Policy
	Action      int         // For Constant.
	Temperature float64     // For Boltzmann; positive.
	Table       [][]float64 // For Given: Table[record][action], as weights.

	// Seed selects the random starts of the search.
	Seed uint64
	// Effort scales the work spent on escaping local maxima. Zero means 1,
	// a few tenths of a second on small problems; 0.1 suits a learning round.
	Effort float64
	// Warm, if not nil, is one more place to start from: an agent for the same
	// records and actions, with at most States states. A nil row, or a nil
	// Model or Policy, is left to the solver.
	Warm *Agent
}

// Package theory is the mathematics of interactive learning (Still, EPL 2009,
// arXiv:0709.1948). An agent holds a record v of what has happened. From it,
// it draws a state s ~ p(s|v), the model, and an action a ~ π(a|v), the policy,
// so as to maximise
//
//	F = I[{S,A};Z] − λ·I[S;V] − μ·I[A;V]
//
// where Z is what it observes next. With one action this is the information
// bottleneck with β = 1/λ.
//
// Every problem is a [Process], and [Solve] solves them all:
//
//   - [FromJoint] and [FromTables] make one from tables, at fixed p(v).
//   - [World.Unroll] makes one from a finite world with hidden state, in which
//     the policy decides which records occur.
//   - A learner fills one in from its own counts.
//
// [Evaluate] gives the exact figures of any agent, [Curve] follows the
// trade-off over λ, [Climb] finds the nearest maximum, and [UpdateModel] and
// [UpdatePolicy] are single steps.
//
// All information is in bits. The package performs no I/O, reads no clock and
// returns errors for bad input. On one platform and build, equal inputs and
// seeds give identical results at any number of threads.
package theory

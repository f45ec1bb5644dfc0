// Package series holds the constants of exp and log that the portable kernels
// and the generator of the assembly share.
package series

import "math"

// The ranges of the arguments, and what reduces them to those of the series.
const (
	// Floor is the least argument of exp, and Tiny that of log.
	Floor = -50
	Tiny  = 1e-300
	// Round, once added to a float64, leaves the nearest integer in its low bits.
	Round = 3 << 51
	// Ln2High + Ln2Low = ln 2, where small multiples of Ln2High are exact.
	Ln2High = 0x1.62e42feep-1
	Ln2Low  = math.Ln2 - Ln2High
	// RootHalfBits, OneBits and MantissaBits are the bits of √½, of 1, and of
	// the fraction of a float64.
	RootHalfBits = 0x3fe6a09e667f3bcd
	OneBits      = 0x3ff << 52
	MantissaBits = 1<<52 - 1
)

// Exp is the Taylor series of e^r, highest power first, which is exact to
// rounding for |r| ≤ ln(2)/2.
var Exp = [...]float64{
	1. / 479001600, 1. / 39916800, 1. / 3628800, 1. / 362880, 1. / 40320, 1. / 5040,
	1. / 720, 1. / 120, 1. / 24, 1. / 6, 1. / 2, 1, 1,
}

// Log is the series of ln((1+s)/(1−s))/s in s², highest power first,
// which is exact to rounding for |s| ≤ 3 − 2√2.
var Log = [...]float64{2. / 19, 2. / 17, 2. / 15, 2. / 13, 2. / 11, 2. / 9, 2. / 7, 2. / 5, 2. / 3, 2}

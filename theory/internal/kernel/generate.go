//go:build ignore

// This program writes the AVX2 kernels. Each mirrors its twin in portable.go,
// operation for operation, on four vectors of four rows at a time.
package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/perturb/perturb/theory/internal/kernel/series"
)

const (
	vectors    = 4
	vectorSize = 32
	lanes      = 16
)

func main() {
	mix()
	products()
	dots()
	sparse()
	softmax()
	log()
	Generate()
}

func begin(name, signature string) {
	TEXT(name, NOSPLIT, signature)
	Pragma("noescape")
}

func end() {
	VZEROUPPER()
	RET()
}

func integer(name string) reg.Register { return Load(Param(name), GP64()) }

// stride loads a count of float64s as a count of bytes.
func stride(name string) reg.Register {
	r := integer(name)
	SHLQ(Imm(3), r)
	return r
}

func clone(r reg.Register) reg.Register {
	c := GP64()
	MOVQ(r, c)
	return c
}

func at(base reg.Register, vector int) Mem { return Mem{Base: base, Disp: vector * vectorSize} }

func group() (g [vectors]reg.VecVirtual) {
	for i := range g {
		g[i] = YMM()
	}
	return g
}

// repeat emits body count times, for a positive count.
func repeat(label string, count reg.Register, body func()) {
	left := clone(count)
	Label(label)
	body()
	DECQ(left)
	JNZ(LabelRef(label))
}

// downRows emits body for each group of rows, moving the pointers along.
func downRows(rows reg.Register, pointers []reg.Register, body func()) {
	left := clone(rows)
	Label("rows")
	body()
	for _, p := range pointers {
		ADDQ(U32(vectors*vectorSize), p)
	}
	SUBQ(Imm(lanes), left)
	JNZ(LabelRef("rows"))
}

var constants = map[uint64]Mem{}

// bits returns a vector in memory with x in every lane.
func bits(x uint64) Mem {
	if _, ok := constants[x]; !ok {
		constants[x] = GLOBL(fmt.Sprintf("c%016x", x), RODATA|NOPTR)
		for i := range 4 {
			DATA(8*i, U64(x))
		}
	}
	return constants[x]
}

func number(x float64) Mem { return bits(math.Float64bits(x)) }

func load(m Mem) reg.VecVirtual {
	y := YMM()
	VMOVUPD(m, y)
	return y
}

// accumulate emits sums that start from first, or from base if the parameter
// add is set, are extended by terms, and are stored in dst.
func accumulate(dst, base reg.Register, first reg.VecVirtual, terms func([vectors]reg.VecVirtual)) {
	sum := group()
	for _, s := range sum {
		VMOVAPD(first, s)
	}
	add := Load(Param("add"), GP8())
	TESTB(add, add)
	JZ(LabelRef("fresh"))
	for i, s := range sum {
		VMOVUPD(at(base, i), s)
	}
	Label("fresh")
	terms(sum)
	for i, s := range sum {
		VMOVUPD(s, at(dst, i))
	}
}

func mix() {
	begin("mixVector", "func(dst *float64, rows int, offset float64, src *float64, stride int, coef *float64, count int, add bool)")
	dst, src, step, coef, count := integer("dst"), integer("src"), stride("stride"), integer("coef"), integer("count")
	offset := YMM()
	VBROADCASTSD(Load(Param("offset"), XMM()), offset)
	downRows(integer("rows"), []reg.Register{dst, src}, func() {
		accumulate(dst, dst, offset, func(sum [vectors]reg.VecVirtual) {
			column, next := clone(src), clone(coef)
			repeat("columns", count, func() {
				c := YMM()
				VBROADCASTSD(Mem{Base: next}, c)
				for i, s := range sum {
					VFMADD231PD(at(column, i), c, s)
				}
				ADDQ(step, column)
				ADDQ(Imm(8), next)
			})
		})
	})
	end()
}

func products() {
	begin("productsVector", "func(dst *float64, rows int, a *float64, aStride int, b *float64, bStride, count int, add bool)")
	dst, a, aStep, b, bStep, count := integer("dst"), integer("a"), stride("aStride"), integer("b"), stride("bStride"), integer("count")
	zero := load(number(0))
	downRows(integer("rows"), []reg.Register{dst, a, b}, func() {
		accumulate(dst, dst, zero, func(sum [vectors]reg.VecVirtual) {
			x, y := clone(a), clone(b)
			repeat("columns", count, func() {
				for i, s := range sum {
					VFMADD231PD(at(y, i), load(at(x, i)), s)
				}
				ADDQ(aStep, x)
				ADDQ(bStep, y)
			})
		})
	})
	end()
}

func dots() {
	begin("dotsVector", "func(out *float64, count int, x *float64, rows int, src *float64, stride int)")
	out, x, rows, src, step := integer("out"), integer("x"), integer("rows"), integer("src"), stride("stride")
	repeat("columns", integer("count"), func() {
		sum := group()
		for _, s := range sum {
			VXORPD(s, s, s)
		}
		a, b := clone(x), clone(src)
		downRows(rows, []reg.Register{a, b}, func() {
			for i, s := range sum {
				VFMADD231PD(at(b, i), load(at(a, i)), s)
			}
		})
		VADDPD(sum[1], sum[0], sum[0])
		VADDPD(sum[3], sum[2], sum[2])
		VADDPD(sum[2], sum[0], sum[0])
		total := XMM()
		VEXTRACTF128(Imm(1), sum[0], total)
		VADDPD(total, sum[0].AsX(), total)
		VHADDPD(total, total, total)
		VADDSD(Mem{Base: out}, total, total)
		VMOVSD(total, Mem{Base: out})
		ADDQ(Imm(8), out)
		ADDQ(step, src)
	})
	end()
}

func sparse() {
	begin("sparseVector", "func(dst *float64, rows int, base, x *float64, ends, columns *int32, values *float64, add bool)")
	dst, base, x, ends := integer("dst"), integer("base"), integer("x"), integer("ends")
	columns, values, entry := integer("columns"), integer("values"), GP64()
	MOVLQZX(Mem{Base: ends}, entry)
	zero := load(number(0))
	downRows(integer("rows"), []reg.Register{dst, base}, func() {
		ADDQ(Imm(4), ends)
		accumulate(dst, base, zero, func(sum [vectors]reg.VecVirtual) {
			// Plain loads beat VGATHERDPD, which is microcoded on many processors.
			pair := func(lane int, into reg.Register) {
				both, low := GP64(), GP64()
				MOVQ(Mem{Base: columns, Index: entry, Scale: 4, Disp: 4 * lane}, both)
				MOVL(both.As32(), low.As32())
				SHRQ(Imm(32), both)
				VMOVSD(Mem{Base: x, Index: low, Scale: 8}, into)
				VMOVHPD(Mem{Base: x, Index: both, Scale: 8}, into, into)
			}
			Label("entries")
			for i, s := range sum {
				low, high := YMM(), XMM()
				pair(4*i, low.AsX())
				pair(4*i+2, high)
				VINSERTF128(Imm(1), high, low, low)
				VFMADD231PD(Mem{Base: values, Index: entry, Scale: 8, Disp: i * vectorSize}, low, s)
			}
			ADDQ(Imm(lanes), entry)
			CMPL(entry.As32(), Mem{Base: ends})
			JNE(LabelRef("entries"))
		})
	})
	end()
}

func softmax() {
	begin("softmaxVector", "func(p *float64, stride int, logits *float64, rows, count int)")
	p, step, logits, logitStep, count := integer("p"), stride("stride"), integer("logits"), stride("rows"), integer("count")
	across := func(label string, body func(i int, p, logit Mem)) {
		a, b := clone(p), clone(logits)
		repeat(label, count, func() {
			for i := range vectors {
				body(i, at(a, i), at(b, i))
			}
			ADDQ(step, a)
			ADDQ(logitStep, b)
		})
	}
	downRows(integer("rows"), []reg.Register{p, logits}, func() {
		top, sum := group(), group()
		for i := range vectors {
			VMOVUPD(at(logits, i), top[i])
			VXORPD(sum[i], sum[i], sum[i])
		}
		across("greatest", func(i int, _, logit Mem) { VMAXPD(logit, top[i], top[i]) })
		across("exponentials", func(i int, p, logit Mem) {
			x := load(logit)
			VSUBPD(top[i], x, x)
			VMAXPD(number(series.Floor), x, x)
			VMOVUPD(x, logit)
			e := exp(x)
			VMOVUPD(e, p)
			VADDPD(e, sum[i], sum[i])
		})
		var scale, shift [vectors]reg.VecVirtual
		for i := range vectors {
			scale[i] = load(number(1))
			VDIVPD(sum[i], scale[i], scale[i])
			shift[i] = ln(sum[i])
		}
		across("normalise", func(i int, p, logit Mem) {
			e, x := YMM(), load(logit)
			VMULPD(p, scale[i], e)
			VMOVUPD(e, p)
			VSUBPD(shift[i], x, x)
			VMOVUPD(x, logit)
		})
	})
	end()
}

func log() {
	begin("logVector", "func(dst, src *float64, rows int)")
	dst, src := integer("dst"), integer("src")
	downRows(integer("rows"), []reg.Register{dst, src}, func() {
		for i := range vectors {
			x := load(at(src, i))
			VMAXPD(number(series.Tiny), x, x)
			VMOVUPD(ln(x), at(dst, i))
		}
	})
	end()
}

// exp overwrites x.
func exp(x reg.VecVirtual) reg.VecVirtual {
	rounded, k := load(number(series.Round)), YMM()
	VFMADD231PD(number(math.Log2E), x, rounded)
	VSUBPD(number(series.Round), rounded, k)
	VFMADD231PD(number(-series.Ln2High), k, x)
	VFMADD231PD(number(-series.Ln2Low), k, x)
	e := horner(series.Exp[:], x)
	VPSLLQ(Imm(52), rounded, rounded)
	VPADDQ(rounded, e, e)
	return e
}

// ln overwrites x.
func ln(x reg.VecVirtual) reg.VecVirtual {
	k, s := YMM(), YMM()
	VPADDQ(bits(series.OneBits-series.RootHalfBits), x, x)
	// AVX2 cannot convert a 64-bit integer, but it can make it the fraction of 2^52.
	VPSRLQ(Imm(52), x, k)
	VPOR(number(1<<52), k, k)
	VSUBPD(number(1<<52+1023), k, k)
	VMULPD(number(math.Ln2), k, k)
	VPAND(bits(series.MantissaBits), x, x)
	VPADDQ(bits(series.RootHalfBits), x, x)
	VSUBPD(number(1), x, s)
	VADDPD(number(1), x, x)
	VDIVPD(x, s, s)
	VMULPD(s, s, x)
	VFMADD231PD(horner(series.Log[:], x), s, k)
	return k
}

func horner(coef []float64, x reg.VecVirtual) reg.VecVirtual {
	sum := load(number(coef[0]))
	for _, c := range coef[1:] {
		VFMADD213PD(number(c), x, sum)
	}
	return sum
}

//go:build ignore

// This program writes the AVX2 kernels. Each mirrors its twin in portable.go,
// operation for operation, on four vectors of four rows at a time.
package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/perturb/perturb/theory/internal/kernel/series"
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

func mix() {
	begin("mixVector", "func(dst *float64, rows int, offset float64, src *float64, stride int, coef *float64, count int, add bool)")
	dst, src, step, coef, count := integer("dst"), integer("src"), stride("stride"), integer("coef"), integer("count")
	offset := YMM()
	VBROADCASTSD(Load(Param("offset"), XMM()), offset)
	downRows(integer("rows"), []reg.Register{dst, src}, func() {
		accumulate(dst, dst, offset, func(sum vectorGroup) {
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
		accumulate(dst, dst, zero, func(sum vectorGroup) {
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
		accumulate(dst, base, zero, func(sum vectorGroup) {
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
	across := func(label string, body func(p, logit reg.Register)) {
		a, b := clone(p), clone(logits)
		repeat(label, count, func() {
			body(a, b)
			ADDQ(step, a)
			ADDQ(logitStep, b)
		})
	}
	local := AllocLocal(vectors * vectorSize)
	downRows(integer("rows"), []reg.Register{p, logits}, func() {
		top, sum := loadGroup(logits), group()
		across("greatest", func(_, logit reg.Register) {
			each(func(i int) { VMAXPD(at(logit, i), top[i], top[i]) })
		})
		each(func(i int) {
			VMOVUPD(top[i], local.Offset(i*vectorSize))
			VXORPD(sum[i], sum[i], sum[i])
		})
		across("exponentials", func(p, logit reg.Register) {
			x := loadGroup(logit)
			each(func(i int) {
				VSUBPD(local.Offset(i*vectorSize), x[i], x[i])
				VMAXPD(number(series.Floor), x[i], x[i])
				VMOVUPD(x[i], at(logit, i))
			})
			for i, e := range exp(x, p) {
				VADDPD(e, sum[i], sum[i])
			}
		})
		each(func(i int) {
			scale := load(number(1))
			VDIVPD(sum[i], scale, scale)
			VMOVUPD(scale, local.Offset(i*vectorSize))
		})
		shift := ln(sum)
		across("normalise", func(p, logit reg.Register) {
			each(func(i int) {
				e, x := load(at(p, i)), load(at(logit, i))
				VMULPD(local.Offset(i*vectorSize), e, e)
				VMOVUPD(e, at(p, i))
				VSUBPD(shift[i], x, x)
				VMOVUPD(x, at(logit, i))
			})
		})
	})
	end()
}

func log() {
	begin("logVector", "func(dst, src *float64, rows int)")
	dst, src := integer("dst"), integer("src")
	downRows(integer("rows"), []reg.Register{dst, src}, func() {
		x := loadGroup(src)
		each(func(i int) { VMAXPD(number(series.Tiny), x[i], x[i]) })
		for i, y := range ln(x) {
			VMOVUPD(y, at(dst, i))
		}
	})
	end()
}

// exp overwrites x, and both returns its result and stores it at out.
func exp(x vectorGroup, out reg.Register) vectorGroup {
	each(func(i int) {
		rounded, k := load(number(series.Round)), YMM()
		VFMADD231PD(number(math.Log2E), x[i], rounded)
		VSUBPD(number(series.Round), rounded, k)
		VFMADD231PD(number(-series.Ln2High), k, x[i])
		VFMADD231PD(number(-series.Ln2Low), k, x[i])
		VPSLLQ(Imm(52), rounded, rounded)
		VMOVUPD(rounded, at(out, i))
	})
	e := horner(series.Exp[:], x)
	each(func(i int) {
		VPADDQ(at(out, i), e[i], e[i])
		VMOVUPD(e[i], at(out, i))
	})
	return e
}

// ln overwrites x.
func ln(x vectorGroup) vectorGroup {
	s, exponents := group(), AllocLocal(vectors*vectorSize)
	each(func(i int) {
		k := YMM()
		VPADDQ(bits(series.OneBits-series.RootHalfBits), x[i], x[i])
		// AVX2 cannot convert a 64-bit integer, but it can make it the fraction of 2^52.
		VPSRLQ(Imm(52), x[i], k)
		VPOR(number(1<<52), k, k)
		VSUBPD(number(1<<52+1023), k, k)
		VMULPD(number(math.Ln2), k, k)
		VMOVUPD(k, exponents.Offset(i*vectorSize))
		VPAND(bits(series.MantissaBits), x[i], x[i])
		VPADDQ(bits(series.RootHalfBits), x[i], x[i])
		VSUBPD(number(1), x[i], s[i])
		VADDPD(number(1), x[i], x[i])
		VDIVPD(x[i], s[i], s[i])
		VMULPD(s[i], s[i], x[i])
	})
	sum := horner(series.Log[:], x)
	each(func(i int) { VFMADD213PD(exponents.Offset(i*vectorSize), s[i], sum[i]) })
	return sum
}

// horner advances the four sums together, as each waits on its own last step.
func horner(coef []float64, x vectorGroup) (sum vectorGroup) {
	each(func(i int) { sum[i] = load(number(coef[0])) })
	for _, c := range coef[1:] {
		term := load(number(c))
		each(func(i int) { VFMADD213PD(term, x[i], sum[i]) })
	}
	return sum
}

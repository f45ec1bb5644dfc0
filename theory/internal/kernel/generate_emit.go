//go:build ignore

package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	vectors    = 4
	vectorSize = 32
	lanes      = 16
)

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

type vectorGroup [vectors]reg.VecVirtual

func each(emit func(i int)) {
	for i := range vectors {
		emit(i)
	}
}

func group() (g vectorGroup) {
	each(func(i int) { g[i] = YMM() })
	return g
}

func loadGroup(base reg.Register) (g vectorGroup) {
	each(func(i int) { g[i] = load(at(base, i)) })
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
func accumulate(dst, base reg.Register, first reg.VecVirtual, terms func(vectorGroup)) {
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

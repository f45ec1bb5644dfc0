package kernel

import "golang.org/x/sys/cpu"

// vector says whether the assembly runs. GODEBUG=cpu.avx2=off turns it off.
var vector = cpu.X86.HasAVX2 && cpu.X86.HasFMA

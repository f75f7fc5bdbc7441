// Writes cpu.pb.gz and heap.pb.gz with Go's own profiler. Right: nearly all CPU time is under main.burn,
// with main.mix inlined into it, and main.hoard holds 8 MiB.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
)

var sink uint64
var kept [][]byte

func mix(x uint64) uint64 { return (x*6364136223846793005 + 1) % 1000003 }

//go:noinline
func burn() {
	for i := 0; i < 40000000; i++ {
		sink = mix(sink)
	}
}

//go:noinline
func hoard() []byte { return make([]byte, 1<<20) }

func main() {
	runtime.MemProfileRate = 1
	cpu, _ := os.Create("cpu.pb.gz")
	pprof.StartCPUProfile(cpu)
	burn()
	pprof.StopCPUProfile()
	for i := 0; i < 8; i++ {
		kept = append(kept, hoard())
	}
	runtime.GC()
	heap, _ := os.Create("heap.pb.gz")
	pprof.WriteHeapProfile(heap)
}

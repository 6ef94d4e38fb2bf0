package main

import (
	"os"
	"runtime/debug"
	"syscall"
)

func peakMB(state *os.ProcessState) float64 {
	return float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}

// forgetPeak keeps this process's memory out of a child's figure, which starts
// from its parent's.
func forgetPeak() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) // without it the figure is only too high
}

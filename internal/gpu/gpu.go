// Package gpu lists the GPUs that a program is told of when it asks about its own.
//
// A target fixes the instructions and the shared memory of a block, but not the number of
// multiprocessors or how many blocks each holds. So a program that asks for those runs on each Model.
package gpu

import (
	"strconv"
	"strings"
)

// A Model is one of Models. The zero value is the first.
type Model int

// The Models are the usual GPU of a target, and about the least and the most that run its PTX.
const (
	Usual Model = iota
	Small
	Large
	Models
)

// Properties are what differs between GPUs. The counts of threads and blocks are for one multiprocessor.
type Properties struct {
	Multiprocessors int64 `json:"multiprocessors"`
	Threads         int64 `json:"threads"`
	Blocks          int64 `json:"-"`
	// Occupancy bounds what a program is told of the blocks of a kernel, for which another compiler may need more registers.
	Occupancy  int64 `json:"-"`
	CacheBytes int64 `json:"cache_bytes"`
}

// A Product is the usual GPU of a target. All its Models go by its name, and have its memory.
type Product struct {
	Name        string     `json:"name"`
	MemoryBytes int64      `json:"memory_bytes"`
	BusBits     int64      `json:"-"`
	Usual       Properties `json:"usual"`
	small       Properties
}

var (
	a2         = Properties{10, 1536, 16, 1, 2 << 20}
	rtxPro6000 = Properties{188, 1536, 24, 24, 128 << 20}
)

// products go by the first compute capability that each stands for. The small H100 and B200 are their least MIG instances.
var products = []struct {
	capability int
	Product
}{
	{0, Product{"Tesla T4", 16 << 30, 256, Properties{40, 1024, 16, 16, 4 << 20}, a2}},
	{80, Product{"NVIDIA A100", 40 << 30, 5120, Properties{108, 2048, 32, 32, 40 << 20}, a2}},
	{86, Product{"NVIDIA A10", 24 << 30, 384, Properties{72, 1536, 16, 16, 6 << 20}, a2}},
	{89, Product{"NVIDIA L40S", 48 << 30, 384, Properties{142, 1536, 24, 24, 96 << 20}, Properties{20, 1536, 24, 1, 24 << 20}}},
	{90, Product{"NVIDIA H100", 80 << 30, 5120, Properties{132, 2048, 32, 32, 50 << 20}, Properties{16, 2048, 32, 1, 6 << 20}}},
	{100, Product{"NVIDIA B200", 180 << 30, 7680, Properties{148, 2048, 32, 32, 126 << 20}, Properties{18, 2048, 32, 1, 16 << 20}}},
	{120, Product{"NVIDIA GeForce RTX 5090", 32 << 30, 512, Properties{170, 1536, 24, 24, 96 << 20},
		Properties{20, 1536, 24, 1, 24 << 20}}},
}

// Capability returns 90 for sm_90 and sm_90a, and that of the default target for "".
func Capability(target string) int {
	number, err := strconv.Atoi(strings.TrimFunc(target, func(c rune) bool { return c < '0' || c > '9' }))
	if err != nil {
		return 80
	}
	return number
}

func ProductOf(target string) (found Product) {
	for _, p := range products {
		if p.capability <= Capability(target) {
			found = p.Product
		}
	}
	return found
}

func (m Model) Properties(target string) Properties {
	p := ProductOf(target)
	return [Models]Properties{Usual: p.Usual, Small: p.small, Large: rtxPro6000}[m]
}

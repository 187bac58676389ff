package cost

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"warpproof/internal/toolchain"
)

// calculator prints what NVIDIA's own occupancy calculator says of many blocks.
const calculator = `#include <cstdio>
#include <cuda_occupancy.h>
int main() {
  cudaOccDeviceProp p;
  p.computeMajor = MAJOR, p.computeMinor = 0, p.warpSize = 32, p.numSms = 1;
  p.maxThreadsPerBlock = 1024, p.maxThreadsPerMultiprocessor = 2048;
  p.regsPerBlock = p.regsPerMultiprocessor = 65536;
  p.sharedMemPerBlock = 49152, p.reservedSharedMemPerBlock = 1024;
  p.sharedMemPerMultiprocessor = SHARED, p.sharedMemPerBlockOptin = SHARED - 1024;
  cudaOccDeviceState state;
  for (int threads : {1, 32, 96, 160, 256, 672, 1024})
    for (int registers = 8; registers < 256; registers += 13)
      for (int bytes : {0, 4100, 12900, 19960, 49152}) {
        cudaOccFuncAttributes f;
        f.maxThreadsPerBlock = 1024, f.numRegs = registers, f.sharedSizeBytes = bytes;
        cudaOccResult r;
        if (cudaOccMaxActiveBlocksPerMultiprocessor(&r, &p, &f, &state, threads, 0)) return 1;
        printf("%d %d %d %d\n", threads, bytes, registers, r.activeBlocksPerMultiprocessor);
      }
}`

func TestOccupancyIsNVIDIAs(t *testing.T) {
	dirs, _, err := toolchain.Headers()
	if err != nil {
		t.Fatal(err)
	}
	for name, major := range map[string]int{"a100": 8, "h100": 9, "b200": 10} {
		gpu, program := GPUs[name], filepath.Join(t.TempDir(), "calculator")
		compile := exec.CommandContext(t.Context(), "g++", "-xc++", "-", "-o", program, "-include", "initializer_list",
			fmt.Sprint("-DMAJOR=", major), fmt.Sprint("-DSHARED=", gpu.SharedBytes), "-I", dirs[0])
		compile.Stdin = strings.NewReader(calculator)
		if log, err := compile.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, log)
		}
		table, err := exec.CommandContext(t.Context(), program).Output()
		if err != nil || len(table) == 0 {
			t.Fatal("the calculator failed", err)
		}
		for line := range strings.Lines(string(table)) {
			var threads, bytes, threadRegisters, want int64
			if _, err := fmt.Sscan(line, &threads, &bytes, &threadRegisters, &want); err != nil {
				t.Fatal(err)
			}
			if got, _ := gpu.multiprocessor().ResidentBlocks(threads, bytes, threadRegisters); got != want {
				t.Errorf("%s holds %d blocks of %d threads, %d bytes and %d registers, not %d",
					name, want, threads, bytes, threadRegisters, got)
			}
		}
	}
}

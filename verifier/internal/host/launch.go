package host

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"warpproof/internal/finding"
	"warpproof/internal/gpu"
	"warpproof/internal/ptx"
	"warpproof/verifier/internal/limits"
	"warpproof/verifier/internal/machine"
	"warpproof/verifier/internal/term"
)

// NVRTC makes k<<<grid, block, bytes, stream>>>(args) into a request for a buffer, stores of the
// arguments in it, and a launch of the buffer.
const (
	BeginLaunch = "__cudaCDP2GetParameterBufferV2"
	EndLaunch   = "__cudaCDP2LaunchDeviceV2"
)

// launchByPointers is cudaLaunchKernel and its relatives, which take an array of pointers to the arguments.
const launchByPointers = "__wp_launch"

// ArgumentBytes is the size of that buffer.
const ArgumentBytes = 32 << 10

// ArgumentOffsets returns where a kernel's arguments lie in it: each at the next multiple of its alignment.
func ArgumentOffsets(kernel *ptx.Function) (offsets []int64) {
	var end int64
	for _, param := range kernel.Params {
		align := cmp.Or(param.Align, param.Size)
		start := (end + align - 1) / align * align
		offsets, end = append(offsets, start), start+param.Size
	}
	return offsets
}

const errorInvalidValue = 1

type launcher struct {
	pending      map[*machine.Buffer]machine.Launch
	spare        []*machine.Buffer
	optIn        map[*ptx.Function]int64
	clusterOptIn map[*ptx.Function]bool
	lastError    int64
	carveouts
}

var _ = effects.add(table{
	BeginLaunch:                 request.begin,
	EndLaunch:                   request.end,
	launchByPointers:            request.launchWithPointers,
	"__wp_opt_in":               request.optInToShared,
	"__wp_allow_large_clusters": func(r request) { r.clusterOptIn[r.kernel()] = r.Int(1) != 0 },
	"__wp_gpu_name":             request.writeName,
	"__wp_last_error": func(r request) {
		r.Return(r.lastError)
		if r.Int(0) != 0 {
			r.lastError = 0
		}
	},
})

var _ = queries.add(table{
	"__wp_shared_limit":   func(r request) { r.Return(limits.Shared(r.device.Image.Module.Target)) },
	notCompiled:           func(r request) { r.demand(int(r.Int(0))) },
	"__wp_gpu_property":   request.property,
	"__wp_gpu_memory":     func(r request) { r.Return(r.product().MemoryBytes) },
	"__wp_gpu_bus":        func(r request) { r.Return(r.product().BusBits) },
	"__wp_kernel_cluster": request.clusterSize,
	"__wp_kernel_threads": request.largestBlock,
	"__wp_occupancy":      request.occupancy,
})

func (r request) product() gpu.Product { return gpu.ProductOf(r.device.Image.Module.Target) }

func (r request) writeName() {
	name, to := make([]byte, r.Int(1)), r.Range(r.Int(0), r.Int(1), "writes")
	copy(name, r.product().Name)
	for at := 0; at < len(name); at += 4 {
		to.Write(int64(at), 4, r.device.Builder.Bits(uint64(binary.LittleEndian.Uint32(name[at:]))))
	}
}

// clusterSize answers with the blocks in a kernel's __cluster_dims__, or 0.
func (r request) clusterSize() {
	dims := r.kernel().Cluster
	r.Return(int64(dims[0] * dims[1] * dims[2]))
}

// property answers with one of gpu.Properties, numbered as in warpproof/runtime.h.
func (r request) property() {
	p := r.device.GPU.Properties(r.device.Image.Module.Target)
	r.device.AskedAboutGPU = true
	r.Return([]int64{p.Multiprocessors, p.Threads, p.Blocks, p.CacheBytes}[r.Int(0)])
}

// occupancy answers with how many blocks of a kernel, of so many threads and dynamic bytes, a multiprocessor holds.
func (r request) occupancy() {
	threads, bytes := r.Int(1), r.Int(2)
	if threads < 1 || bytes < 0 {
		r.Unsupported("the occupancy of a block of %d threads and %d bytes is not modelled", threads, bytes)
	}
	r.device.AskedAboutGPU = true
	_, blocks := r.device.Occupancy(r.kernel(), threads, min(bytes, math.MaxInt32), r.cachePercent(r.kernel()))
	r.Return(min(blocks, r.device.GPU.Properties(r.device.Image.Module.Target).Occupancy))
}

// launches reports whether f can reach a launch, or cuBLAS, which makes its own.
func launches(f *ptx.Function) (found bool) {
	f.Reach(func(f *ptx.Function) bool {
		found = found || slices.Contains([]string{BeginLaunch, launchByPointers, notCompiled, blasProduct, blasSum}, f.Name)
		return !found
	})
	return found
}

func (r request) kernel() *ptx.Function {
	f := r.device.Image.FunctionAt(uint64(r.Int(0)))
	if f == nil || !f.Kernel {
		r.Unsupported("this call needs a kernel, and is given something else")
	}
	if !f.Defined {
		r.Unsupported("the kernel %s is declared but not defined", f.SourceName)
	}
	if f.Deferred != 0 {
		r.demand(f.Deferred)
	}
	return f
}

// notCompiled is called in place of the body of a template's instance that was left out.
const notCompiled = "__wp_not_compiled"

func (r request) demand(instance int) {
	if !r.IsRehearsal {
		r.Unsupported("this instance of a template was not compiled, since host code chooses it by what kernels compute")
	}
	r.Deferred = append(r.Deferred, instance)
}

func (r request) largestBlock() {
	fit, err := r.device.FitRegisters(r.kernel(), int64(cmp.Or(r.kernel().MaxThreads, limits.MaxThreads)))
	if err != nil {
		panic(err)
	}
	r.Return(fit.Threads)
}

func (r request) optInToShared() {
	kernel, bytes, image := r.kernel(), r.Int(1), r.device.Image
	if _, most := limits.DynamicShared(image.Module.Target, image.SharedLayout(kernel).Size); bytes < 0 || bytes > most {
		r.lastError = errorInvalidValue
		r.Return(errorInvalidValue)
		return
	}
	r.optIn[kernel] = bytes
	r.Return(0)
}

func (r request) begin() {
	if len(r.spare) == 0 {
		fresh := &machine.Buffer{Name: "the arguments", Size: ArgumentBytes, Type: term.B32, Host: true}
		r.spare = append(r.spare, r.device.Allocate(fresh))
	}
	b := r.spare[len(r.spare)-1]
	r.spare = r.spare[:len(r.spare)-1]
	r.pending[b] = r.configuration()
	r.Return(int64(b.Address()))
}

// IsSpare reports whether b only carries the arguments of launches, and so keeps nothing between them.
func (s *Server) IsSpare(b *machine.Buffer) bool { return slices.Contains(s.spare, b) }

// configuration reads the first four arguments: a kernel, a grid, a block and the shared bytes.
func (r request) configuration() machine.Launch {
	return machine.Launch{Kernel: r.kernel(), Grid: r.Dim3(1), Block: r.Dim3(2), SharedBytes: r.Int(3), Site: r.Site()}
}

func (r request) end() {
	b, _ := r.device.Locate(uint64(r.Int(0)))
	l, ok := r.pending[b]
	if !ok {
		r.Unmodelled()
	}
	for i, offset := range ArgumentOffsets(l.Kernel) {
		l.Args = append(l.Args, r.kernelArgument(r.Int(0)+offset, l.Kernel.Params[i].Size))
	}
	delete(r.pending, b)
	b.Reset()
	r.spare = append(r.spare, b)
	r.launch(l, r.Int(1))
}

func (r request) launchWithPointers() {
	l := r.configuration()
	l.Cluster, l.IsCooperative = r.Dim3(6), r.Int(7) != 0
	for i, param := range l.Kernel.Params {
		l.Args = append(l.Args, r.kernelArgument(r.knownWord(r.Int(4), int64(i)), param.Size))
	}
	r.launch(l, r.Int(5))
}

func (r request) launch(l machine.Launch, stream int64) {
	if r.device.Failed() {
		r.Stop()
	}
	work := r.enqueue(stream)
	work.isOpaque = !r.traced
	if r.traced {
		l.Trace = work.use
	}
	limit, isSet := r.optIn[l.Kernel]
	l.SharedOptIn, l.ClusterOptIn, l.CachePercent = limit, r.clusterOptIn[l.Kernel], r.cachePercent(l.Kernel)
	if isSet && l.SharedBytes > limit {
		r.Fault(finding.BadLaunch, fmt.Sprintf("launches %s with %d bytes of dynamic shared memory", l.Kernel.SourceName, l.SharedBytes),
			fmt.Sprintf("but cudaFuncSetAttribute limited it to %d", limit), "Set the attribute to the bytes that the launch asks for.")
	}
	r.Kernels++
	if err := r.device.Launch(l); err != nil {
		panic(err)
	}
	if r.device.Failed() {
		r.Stop()
	}
	r.finish(work)
	r.Return(0)
}

// kernelArgument reads the bytes at an address as words.
func (r request) kernelArgument(address, bytes int64) machine.Argument {
	from, size := r.Range(address, bytes, "passes"), pieceSize(address, bytes)
	if b, _ := from.Buffer(); !isPageable(b) {
		r.Unsupported("a kernel's argument is read from the GPU's memory: pass the address of the pointer, not the pointer")
	}
	arg := make(machine.Argument, (bytes+3)/4)
	for at := int64(0); at < int64(len(arg))*4; at += size {
		var piece term.Term
		if at < bytes {
			piece = from.Read(at, size)
		}
		if low := uint(at%4) * 8; low > 0 {
			piece = r.device.Builder.Join(arg[at/4], low, piece, uint(size)*8)
		}
		arg[at/4] = piece
	}
	for _, word := range arg {
		r.device.Lineage.Pass(r.device.Builder, word)
	}
	for i := 0; i+1 < len(arg); i += 2 {
		if arg[i].IsInline() && arg[i+1].IsInline() {
			r.lend(uint64(arg[i+1])<<32 | uint64(arg[i]))
		}
	}
	return arg
}

// lend is told of what may be a pointer that a kernel gets.
func (r request) lend(address uint64) {
	if b, offset := r.device.Locate(address); b != nil && offset >= 0 && offset <= b.Size {
		r.claim(b)
	}
}

package soundness

// tinyIdioms are free of faults as they stand. Each takes a thread's datum from r3, and some leave another there. A # numbers the
// arrays of one use. Most leave one result under every schedule, and those under "order" do not.
var tinyIdioms = []string{
	// The last block.
	`scratch part#[B]; global count#[1]; output y#[1]
	if t == 0
		st part#[b], r3
		r0 = atom.add.acq_rel.gpu count#[0], 1
		if r0 == B - 1
			r1 = 0; r2 = 0
			while r1 < B; r0 = ld part#[r1]; r2 = r2 + r0; r1 = r1 + 1; end
			st y#[0], r2
		end
	end`,
	`global part#[B * T]; global count#[1]; shared last#[1]; output y#[T]
	st part#[b * T + t], r3
	bar
	if t == 0; r0 = atom.inc.acq_rel.gpu count#[0], B - 1; st last#[0], r0 == B - 1; end
	bar
	r0 = ld last#[0]
	if r0
		r1 = 0; r2 = 0
		while r1 < B; r0 = ld part#[r1 * T + t]; r2 = r2 + r0; r1 = r1 + 1; end
		st y#[t], r2
	end`,
	`global sum#[1]; global count#[1]; output y#[1]
	r0 = atom.add sum#[0], r3
	bar
	if t == 0
		r0 = atom.add.acq_rel.gpu count#[0], 1
		if r0 == B - 1; r1 = ld sum#[0]; st y#[0], r1; st count#[0], 0; end
	end`,
	`global part#[B * T]; global count#[1]; shared ticket#[1]; output y#[T]
	st part#[b * T + t], r3
	membar.gpu
	bar
	if t == 0; r0 = atom.add count#[0], 1; st ticket#[0], r0; end
	bar
	r0 = ld ticket#[0]
	if r0 == B - 1; membar.gpu; r1 = ld part#[T - 1 - t]; r2 = ld part#[B * T - 1 - t]; st y#[t], r1 + r2; end`,

	// Locks.
	`global lock#[1]; output y#[T]
	if t == 0; r0 = atom.cas.acquire.gpu lock#[0], 0, 1 until r0 == 0; end
	bar
	r1 = ld y#[t]; st y#[t], r1 + r3
	bar
	if t == 0; st.release.gpu lock#[0], 0; end`,
	`global lock#[2]; output y#[2]
	r0 = atom.exch.acquire.gpu lock#[(b + t) % 2], 1 until r0 == 0
	r1 = ld y#[(b + t) % 2]; st y#[(b + t) % 2], r1 + r3
	r0 = atom.exch.release.gpu lock#[(b + t) % 2], 0`,
	`global lock#[1]; global uses#[1]; scratch sum#[1]; output y#[1]
	if t == 0
		r0 = atom.cas.acquire.gpu lock#[0], 0, 1 until r0 == 0
		r0 = ld uses#[0]; r1 = 0
		if r0 > 0; r1 = ld sum#[0]; end
		st sum#[0], r1 + r3; st uses#[0], r0 + 1
		if r0 == B - 1; st y#[0], r1 + r3; end
		st.release.gpu lock#[0], 0
	end`,
	`global next#[1]; global serving#[1]; output y#[1]
	if t == 0
		r0 = atom.add next#[0], 1
		r1 = ld.acquire.gpu serving#[0] until r1 == r0
		r2 = ld y#[0]; st y#[0], r2 + r3
		st.release.gpu serving#[0], r0 + 1
	end`,
	`global lock#[2]; output y#[1]
	if t == 0
		r0 = atom.cas.acquire.gpu lock#[0], 0, 1 until r0 == 0
		r0 = atom.cas.acquire.gpu lock#[1], 0, 1 until r0 == 0
		r1 = ld y#[0]; st y#[0], r1 + r3
		st.release.gpu lock#[1], 0; st.release.gpu lock#[0], 0
	end`,
	`output y#[1]
	if t == 0
		r0 = 0; r1 = 1
		while r0 != r1; r1 = r0; r0 = atom.cas y#[0], r1, r1 + b + 1; end
	end`,

	// Semaphores.
	`global turn#[1]; output y#[T]
	if t == 0; r0 = ld.acquire.gpu turn#[0] until r0 == b; end
	bar
	r1 = ld y#[t]; st y#[t], 2 * r1 + r3
	bar
	if t == 0; st.release.gpu turn#[0], (b + 1) % B; end`,
	`global turn#[1]; output y#[1]
	r0 = ld.acquire.gpu turn#[0] until r0 == B * T - 1 - b * T - t
	r1 = ld y#[0]; st y#[0], r1 + r3
	red.add.release.gpu turn#[0], 1`,

	// Tickets.
	`global next#[1]; output y#[3]
	r0 = atom.add next#[0], 1
	while r0 < 3; st y#[r0], x + r0; r0 = atom.add next#[0], 1; end`,
	`global next#[1]; shared tile#[1]; output y#[(B + 2) * T]
	r0 = b
	while r0 < B + 2
		st y#[r0 * T + t], x * (r0 + 1)
		if t == 0; r1 = atom.add next#[0], 1; st tile#[0], r1 + B; end
		bar
		r0 = ld tile#[0]
		bar
	end`,

	// Flags.
	`scratch box#[B * T]; global ready#[B]; output y#[B * T]
	st box#[b * T + t], r3
	bar
	if t == 0; st.release.gpu ready#[b], 1; r0 = ld.acquire.gpu ready#[(b + 1) % B] until r0 == 1; end
	bar
	r3 = ld box#[(b + 1) % B * T + t]; st y#[b * T + t], r3`,
	`shared box#[1]; shared ready#[1]; output y#[B]
	if t == 0; st ready#[0], 0; end
	bar
	if t == T - 1; st box#[0], r3; st.release.cta ready#[0], 1; end
	if t == 0; r0 = ld.acquire.cta ready#[0] until r0 != 0; r3 = ld box#[0]; st y#[b], r3; end`,
	`global box#[1]; global ready#[1]; output y#[B * T]
	if b == B - 1 && t == 0; st.volatile box#[0], r3; st.release.gpu ready#[0], 1; end
	r0 = ld.acquire.gpu ready#[0] until r0 == 1
	r1 = ld.volatile box#[0]; st y#[b * T + t], r1`,
	`global box#[1]; global ready#[1]; output y#[B]
	if b == 0 && t == 0; st box#[0], x + 5; st.release.gpu ready#[0], 1; end
	if t == T - 1
		r0 = ld.acquire.gpu ready#[0]; r1 = x + 5
		if r0 == 1; r1 = ld box#[0]; end
		st y#[b], r1
	end`,
	`scratch box#[1]; global full#[1]; output y#[2]
	r1 = 0
	while r1 < 2 && t == 0
		if b == 0; r0 = ld.acquire.gpu full#[0] until r0 == 0; st box#[0], r3 + r1; st.release.gpu full#[0], 1; end
		if b == 1; r0 = ld.acquire.gpu full#[0] until r0 == 1; r2 = ld box#[0]; st.release.gpu full#[0], 0; st y#[r1], r2; end
		r1 = r1 + 1
	end`,

	// Scans.
	`global next#[1]; scratch prefix#[B]; global ready#[B]; output y#[B]
	if t == 0
		r0 = atom.add next#[0], 1; r2 = 0
		if r0 > 0; r1 = ld.acquire.gpu ready#[r0 - 1] until r1 == 1; r2 = ld prefix#[r0 - 1]; end
		st prefix#[r0], r2 + x + r0; st.release.gpu ready#[r0], 1
		st y#[r0], r2
	end`,
	`scratch own#[B]; scratch prefix#[B]; global status#[B]; output y#[B]
	if t == 0
		st own#[b], r3; st.release.gpu status#[b], 1
		r0 = b; r2 = 0
		while r0 > 0
			r0 = r0 - 1
			r1 = ld.acquire.gpu status#[r0] until r1 != 0
			if r1 == 2; r1 = ld prefix#[r0]; r0 = 0; else; r1 = ld own#[r0]; end
			r2 = r2 + r1
		end
		st prefix#[b], r2 + r3; st.release.gpu status#[b], 2
		st y#[b], r2
	end`,

	// Grid barriers.
	`scratch box#[B * T]; global count#[1]; output y#[B * T]
	st box#[b * T + t], r3
	bar
	if t == 0; r0 = atom.add.release.gpu count#[0], 1; r0 = ld.acquire.gpu count#[0] until r0 >= B; end
	bar
	r3 = ld box#[(b + 1) % B * T + t]; st y#[b * T + t], r3`,
	`global box#[2 * B]; global count#[1]; output y#[B]
	r1 = 0
	while r1 < 2 && t == 0
		st box#[r1 * B + b], r3
		red.add.release.gpu count#[0], 1; r0 = ld.acquire.gpu count#[0] until r0 >= (r1 + 1) * B
		r3 = ld box#[r1 * B + (b + 1) % B]; st y#[b], r3; r1 = r1 + 1
	end`,
	`global box#[B]; global count#[1]; global sense#[1]; output y#[B]
	r1 = 0
	while r1 < 2 && t == 0
		if r1 == 0; st box#[b], r3; else; r3 = ld box#[(b + 1) % B]; st y#[b], r3; end
		r0 = atom.add.acq_rel.gpu count#[0], 1
		if r0 == B - 1
			r0 = atom.exch count#[0], 0; st.release.gpu sense#[0], 1 - r1
		else
			r0 = ld.acquire.gpu sense#[0] until r0 == 1 - r1
		end
		r1 = r1 + 1
	end`,

	// Order.
	`global next#[1]; output y#[B]
	if t == 0; r0 = atom.add next#[0], 1; st y#[r0], r3; end`,
	`global taken#[1]; output y#[1]
	r0 = atom.cas taken#[0], 0, 1
	if r0 == 0; st y#[0], x + b % 3; end`,
	`global lock#[1]; output y#[1]
	if t == 0
		r0 = atom.cas.acquire.gpu lock#[0], 0, 1 until r0 == 0
		r1 = ld y#[0]; st y#[0], 2 * r1 + r3
		st.release.gpu lock#[0], 0
	end`,
}

package repair

import (
	"strings"
	"testing"

	"warpproof/internal/finding"
	"warpproof/internal/lists"
)

// An unfencedCase names statements by some of their text. The accesses that race are on y.
type unfencedCase struct {
	text                     string
	release, acquire, narrow string // of which the last two may list several, with | between
	want                     string
}

func (c unfencedCase) check(t *testing.T, name string) {
	t.Helper()
	d := draftOf(c.text, strings.HasPrefix(c.text, "import"))
	var named []*statement
	number := func(texts string) (numbers []int) {
		for _, text := range strings.FieldsFunc(texts, func(r rune) bool { return r == '|' }) {
			numbers = append(numbers, len(named))
			named = append(named, statementWith(t, d.source, text))
		}
		return numbers
	}
	lines := &Unfenced{number(c.release), number(c.acquire), number(c.narrow)}
	f := &fault{Fault: Fault{Kind: finding.Race, CrossesBlocks: true}}
	f.signal = signalOf(lines, func(numbers []int) []*statement {
		return lists.Map(numbers, func(i int) *statement { return named[i] })
	})
	accesses := lists.Filter(d.code, func(st *statement) bool { return st.tokens.has("y") })
	f.first, f.second = accesses[0], accesses[len(accesses)-1]
	if got := lists.Map(d.remedies(f), func(e edit) string { return e.apply(c.text) }); len(got) == 0 || got[0] != c.want {
		t.Errorf("%s: want\n%s\nfirst among\n%s", name, c.want, strings.Join(got, "\n"))
	}
}

func TestAMissingFenceIsAdded(t *testing.T) {
	// Each @ is where a fence belongs, and « » are the braces that it needs.
	for name, c := range map[string]unfencedCase{
		"before a store":     {text: "y[0] = 1; @*flag = 1;", release: "flag"},
		"in a bare branch":   {text: "y[0] = 1; if (threadIdx.x == 0) «@atomicAdd(c, 1);»", release: "atomicAdd"},
		"before a condition": {text: "y[0] = 1; @if (atomicAdd(c, 1) == n) use();", release: "atomicAdd"},
		"in an else":         {text: "y[0] = 1; if (a) b(); else «@if (atomicAdd(c, 1) == n) use();»", release: "atomicAdd"},
		"after a while":      {text: "while (*flag == 0); @use(y[0]);", acquire: "flag"},
		"after a do":         {text: "do { v = *flag; } while (!v); @use(y[0]);", acquire: "flag"},
		"after a break":      {text: "for (;;) if (atomicCAS(l, 0, 1) == 0) break; @y[0]++;", acquire: "atomicCAS"},
		"after a bare wait":  {text: "if (threadIdx.x == 0) «while (*flag == 0) {} @»__syncthreads(); use(y[0]);", acquire: "flag"},
		"after a return":     {text: "if (atomicAdd(c, 1) != n) return; @use(y[0]);", acquire: "atomicAdd"},
		"after an assignment": {text: "if (threadIdx.x == 0) «last = atomicAdd(c, 1) == n; @»__syncthreads(); if (last) use(y[0]);",
			acquire: "atomicAdd"},
		"in the branch that has the lock": {text: "while (!done) if (!atomicCAS(l, 0, 1)) { @y[0]++; done = 1; }", acquire: "atomicCAS"},
		"in the other branch":             {text: "if (atomicAdd(c, 1) < n) idle(); else «@use(y[0]);»", acquire: "atomicAdd"},
		"on both sides of a ticket": {text: "y[b] = 1; @if (atomicAdd(c, 1) == n) «@use(y[0]);»",
			release: "atomicAdd", acquire: "atomicAdd"},
		"on both sides of a lock": {text: "while (atomicCAS(l, 0, 1)); @y[0]++; @atomicExch(l, 0);",
			release: "atomicExch", acquire: "atomicCAS"},
		"twice in one bare branch": {text: "y[b] = 1; if (threadIdx.x == 0) «@last = atomicAdd(c, 1) == n; @»use(y[0]);",
			release: "atomicAdd", acquire: "atomicAdd"},
	} {
		c.want = kernel(strings.NewReplacer("@»", deviceFence+" } ", "@", deviceFence+" ", "«", "{ ", "»", " }").Replace(c.text))
		c.text = kernel(strings.NewReplacer("@", "", "«", "", "»", "").Replace(c.text))
		c.check(t, name)
	}

	const helper = "__device__ int peek(volatile int* p) { return *p; }\n"
	unfencedCase{text: helper + kernel("while (!peek(f)); use(y[0]);"), acquire: "*p|peek(f)",
		want: helper + kernel("while (!peek(f)); __threadfence(); use(y[0]);")}.check(t, "in the caller of a helper")
	unfencedCase{text: "void f() {\n  y[0] = 1;\n  if (a)\n    *flag = 1; // done\n}", release: "flag",
		want: "void f() {\n  y[0] = 1;\n  if (a) {\n    __threadfence();\n    *flag = 1; // done\n  }\n}"}.check(t, "in the user's layout")
}

func TestANarrowScopeIsWidened(t *testing.T) {
	for narrow, wide := range map[string]string{
		"__threadfence_block();":                       "__threadfence();",
		"atomicAdd_block(c, 1);":                       "atomicAdd(c, 1);",
		"fence(order, cuda::thread_scope_block);":      "fence(order, cuda::thread_scope_device);",
		`asm("membar.cta;");`:                          `asm("membar.gl;");`,
		`asm("st.release.cta.shared::cta.b32 [a],1");`: `asm("st.release.gpu.shared::cta.b32 [a],1");`,
	} {
		unfencedCase{text: kernel("y[0] = 1; " + narrow + " *flag = 1;"), narrow: strings.TrimSuffix(narrow, ";"), release: "flag",
			want: kernel("y[0] = 1; " + wide + " *flag = 1;")}.check(t, narrow)
	}
	for name, text := range map[string]string{
		"a macro": "#define SEND __threadfence_block()\n" + kernel("y[0] = 1; SEND;"),
		"a type":  kernel("cuda::atomic_ref<int, cuda::thread_scope_block> r(*c); y[0] = 1; r.store(SEND);"),
	} {
		want := strings.NewReplacer("fence_block", "fence", "scope_block", "scope_device").Replace(text)
		s := parse(text, false)
		if got := s.widenScope(s.statements[len(s.statements)-1]).apply(text); got != want {
			t.Errorf("%s: got\n%s", name, got)
		}
	}
}

func TestATritonSignalIsStrengthened(t *testing.T) {
	const update, barrier = "tl.store(y, tl.load(y) + 1)", "tl.debug_barrier()"
	locked := func(lock, unlock string) string {
		return tritonKernel("while tl.atomic_cas(x, 0, 1"+lock+") == 1:", "  pass", update, barrier, "tl.atomic_xchg(x, 0"+unlock+")")
	}
	ticket := func(sem string) string {
		return tritonKernel(update, barrier, "last = tl.atomic_add(x, 1, None, "+sem+") == n")
	}
	bare := strings.Replace(locked("", ""), barrier+"\n  ", "", 1)
	for name, c := range map[string]unfencedCase{
		"relaxed": {locked(`, sem="relaxed"`, `, sem='relaxed'`), "xchg", "cas", "", locked(`, sem="acquire"`, `, sem="release"`)},
		"swapped": {locked("", `, sem="acquire"`), "xchg", "", "", locked("", `, sem="acq_rel"`)},
		"narrow":  {locked(`, scope="cta"`, `, scope="cta"`), "", "", "cas|xchg", locked(`, scope="gpu"`, `, scope="gpu"`)},

		"a ticket, by position":     {ticket(`"relaxed"`), "add", "add", "", ticket(`"acq_rel"`)},
		"no barrier":                {bare, "xchg", "", "", locked("", "")},
		"no barrier, and no signal": {bare, "", "", "", locked("", "")},
		"a volatile load": {tritonKernel("while tl.load(x, volatile=True) == 0: pass", update), "", "volatile", "",
			tritonKernel(`while tl.atomic_add(x, 0, sem="acquire") == 0: pass`, update)},
	} {
		c.check(t, name)
	}
}

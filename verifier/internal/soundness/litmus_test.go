package soundness

// The outcomes here follow chapter 8 of the PTX ISA, whose model is that of Lustig, Sahasrabuddhe and Giroux, "A Formal Analysis of
// the NVIDIA PTX Memory Consistency Model". They are model-labelled, and test the explorer as well as the verifier.

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"warpproof/verifier"
)

// A litmus test has a text for each thread. A "|" in one is the barrier of its block. An outcome in question fails an assertion.
type litmus struct {
	name, fault string // "race" or "assert" if the model allows one
	threads     int    // in a block
	texts       []string
}

func (l litmus) kernel() *tinyKernel {
	var before, after string
	for i, text := range l.texts {
		first, second, hasBarrier := strings.Cut(text, "|")
		before += fmt.Sprintf("if b * T + t == %d; %s; end\n", i, first)
		if hasBarrier {
			after += fmt.Sprintf("if b * T + t == %d; %s; end\n", i, second)
		}
	}
	if after != "" {
		after = "bar\n" + after
	}
	const arrays = "global data[1]; global flag[1]; global other[1]; global seen[1]; global sink[1]\n"
	return parseTiny(arrays+before+after, (len(l.texts)+l.threads-1)/l.threads, l.threads, 32)
}

const (
	release = "st.release.gpu flag[0], 1"
	acquire = "r0 = ld.acquire.gpu flag[0] until r0 == 1"
	// These are for a thread in the middle, and for the one that follows it.
	observe       = "r0 = ld.relaxed.gpu flag[0] until r0 == 1; "
	acquireSecond = "r0 = ld.acquire.gpu flag[0] until r0 == 2"
	releaseOther  = "st.release.gpu other[0], 1"
	acquireOther  = "r0 = ld.acquire.gpu other[0] until r0 == 1"
	// notBoth fails if r0 is 1 in two threads.
	notBoth = "; if r0 == 1; r1 = atom.add seen[0], 1; assert r1 == 0; end"
)

// mirrored gives two threads that take flag and other in opposite orders, with a fence between.
func mirrored(text, fence string) []string {
	return []string{fmt.Sprintf(text, "flag", fence, "other"), fmt.Sprintf(text, "other", fence, "flag")}
}

func storeBuffering(name, fault string, threads int, fence string) litmus {
	const text = "st.relaxed.gpu %s[0], 1; %s; r0 = ld.relaxed.gpu %s[0]; r0 = 1 - r0" + notBoth
	return litmus{"SB " + name, fault, threads, mirrored(text, fence)}
}

func loadBuffering(name, fault, fence string) litmus {
	const text = "r0 = ld.relaxed.gpu %s[0]; %s; st.relaxed.gpu %s[0], 1" + notBoth
	return litmus{"LB " + name, fault, 1, mirrored(text, fence)}
}

func independentReads(name, fault, fence string) litmus {
	const text = "r0 = ld.relaxed.gpu %s[0]; %s; r1 = ld.relaxed.gpu %s[0]; r0 = r0 > r1" + notBoth
	return litmus{"IRIW " + name, fault, 1, append(mirrored(text, fence), "st.relaxed.gpu flag[0], 1", "st.relaxed.gpu other[0], 1")}
}

var namedLitmusTests = []litmus{
	{"a fence after the flag", "race", 1, []string{writeData + "st.relaxed.gpu flag[0], 1; fence.sc.gpu", acquire + readData}},
	{"a fence before the data", "race", 1, []string{"fence.sc.gpu; " + writeData + "st.relaxed.gpu flag[0], 1", acquire + readData}},
	{"a fence before the wait", "race", 1, []string{writeData + release, "fence.sc.gpu; " + observe + readData}},
	{"a release of another location", "race", 1, []string{writeData + releaseOther + "; st.relaxed.gpu flag[0], 1", acquire + readData}},
	{"an acquire of another location", "race", 1, []string{writeData + release, observe + "r0 = ld.acquire.gpu other[0]" + readData}},
	{"a release and then a relaxed store", "", 1, []string{writeData + release + "; st.relaxed.gpu flag[0], 2", acquireSecond + readData}},
	{"data between those two", "race", 1, []string{release + "; " + writeData + "st.relaxed.gpu flag[0], 2", acquireSecond + readData}},
	{"a relaxed load and then an acquire", "", 1, []string{
		writeData + release, observe + "st.relaxed.gpu flag[0], 2; r0 = ld.acquire.gpu flag[0]" + readData,
	}},
	{"a weak flag", "race", 1, []string{writeData + "fence.sc.gpu; st flag[0], 1", acquire + readData}},
	{"a read before the release", "", 1, []string{"r1 = ld data[0]; assert r1 == 0; " + release, acquire + "; " + writeData}},
	{"a read after the release", "race", 1, []string{release + "; r1 = ld data[0]; st sink[0], r1", acquire + "; " + writeData}},

	// The flag ends at 2 only if the update came after the release, and a load after the fence acquires nothing.
	{"red forms no acquire pattern", "race", 1, []string{
		writeData + "r0 = atom.exch.release.gpu flag[0], 1",
		"red.add.relaxed.gpu flag[0], 1; fence.acq_rel.gpu; r0 = ld.relaxed.gpu flag[0]; if r0 == 2" + readData + "; end",
	}},
	{"atom forms one", "", 1, []string{
		writeData + "r0 = atom.exch.release.gpu flag[0], 1",
		"r0 = atom.add.relaxed.gpu flag[0], 1; fence.acq_rel.gpu; r0 = ld.relaxed.gpu flag[0]; if r0 == 2" + readData + "; end",
	}},

	{"a release sequence through atom", "", 1, []string{
		writeData + release, observe + "r0 = atom.add.relaxed.gpu flag[0], 1", acquireSecond + readData,
	}},
	{"a release sequence through red", "", 1, []string{
		writeData + release, observe + "red.add.relaxed.gpu flag[0], 1", acquireSecond + readData,
	}},
	{"a release sequence through an exchange", "", 1, []string{
		writeData + release, observe + "r0 = atom.exch.relaxed.gpu flag[0], 2", acquireSecond + readData,
	}},
	{"a store breaks a release sequence", "race", 1, []string{
		writeData + release, observe + "st.relaxed.gpu flag[0], 2", acquireSecond + readData,
	}},
	{"a release sequence does not carry the middle thread's data", "race", 1, []string{
		release, observe + writeData + "r0 = atom.add.relaxed.gpu flag[0], 1", acquireSecond + readData,
	}},

	{"ISA2", "", 1, []string{writeData + release, acquire + "; " + releaseOther, acquireOther + readData}},
	{"ISA2 with one fence in the middle", "", 1, []string{
		writeData + release, observe + "fence.acq_rel.gpu; st.relaxed.gpu other[0], 1", acquireOther + readData,
	}},
	{"ISA2 with no acquire in the middle", "race", 1, []string{writeData + release, observe + releaseOther, acquireOther + readData}},
	{"ISA2 with no release in the middle", "race", 1, []string{
		writeData + release, acquire + "; st.relaxed.gpu other[0], 1", acquireOther + readData,
	}},
	{"ISA2 whose first step stays in a block", "", 2, []string{
		writeData + "st.release.cta flag[0], 1", "r0 = ld.acquire.cta flag[0] until r0 == 1; " + releaseOther, acquireOther + readData,
	}},
	{"ISA2 whose second step is too narrow", "race", 2, []string{
		writeData + release, acquire + "; fence.acq_rel.cta; st.relaxed.gpu other[0], 1", acquireOther + readData,
	}},
	{"WRC", "", 1, []string{
		"st.relaxed.gpu flag[0], 1", observe + releaseOther, acquireOther + "; r1 = ld.relaxed.gpu flag[0]; assert r1",
	}},
	{"WRC with a weak last read", "", 1, []string{
		"st.relaxed.gpu flag[0], 1", observe + releaseOther, acquireOther + "; r1 = ld flag[0]; assert r1",
	}},
	{"WRC with no release", "assert", 1, []string{
		"st.relaxed.gpu flag[0], 1", observe + "st.relaxed.gpu other[0], 1", acquireOther + "; r1 = ld.relaxed.gpu flag[0]; assert r1",
	}},

	{"barriers on both sides", "", 2, []string{writeData + "|", "|" + release, acquire + "|", "|" + readData}},
	{"a release before the barrier", "race", 2, []string{writeData + "|", release + "|", acquire + "|", "|" + readData}},
	{"an acquire after the barrier", "race", 2, []string{writeData + "|", "|" + release, "|" + acquire, "|" + readData}},
	// A pattern lies within one thread. Only fence.sc needs none.
	{"another thread's fence.acq_rel", "race", 2, []string{
		writeData + "fence.acq_rel.gpu |", "| st.relaxed.gpu flag[0], 1", observe + "|", "| fence.acq_rel.gpu" + readData,
	}},
	{"another thread's fence.sc", "", 2, []string{
		writeData + "fence.sc.gpu |", "| st.relaxed.gpu flag[0], 1", observe + "|", "| fence.sc.gpu" + readData,
	}},
	{"another thread's fence.sc and an acquire", "race", 2, []string{
		writeData + "fence.sc.gpu |", "| st.relaxed.gpu flag[0], 1", acquire + readData,
	}},

	{"CoRR", "", 1, []string{"st.relaxed.gpu flag[0], 1", "r0 = ld.relaxed.gpu flag[0]; r1 = ld.relaxed.gpu flag[0]; assert r1 >= r0"}},
	{"CoRR may see a change", "assert", 1, []string{
		"st.relaxed.gpu flag[0], 1", "r0 = ld.relaxed.gpu flag[0]; r1 = ld.relaxed.gpu flag[0]; assert r1 == r0",
	}},
	{"CoRR at too narrow a scope", "race", 1, []string{
		"st.relaxed.cta flag[0], 1", "r0 = ld.relaxed.gpu flag[0]; r1 = ld.relaxed.gpu flag[0]; assert r1 >= r0",
	}},
	{"CoWR", "", 1, []string{"st.relaxed.gpu flag[0], 1", "st.relaxed.gpu flag[0], 2; r0 = ld.relaxed.gpu flag[0]; assert r0"}},
	{"atomicity", "", 1, slices.Repeat([]string{"r0 = atom.inc.relaxed.sys flag[0], 9; r0 = 1 - r0" + notBoth}, 2)},
	{"atomicity at a narrow scope", "race", 1, []string{"r0 = atom.inc.relaxed.cta flag[0], 9", "r0 = atom.inc.relaxed.gpu flag[0], 9"}},

	storeBuffering("with no fence", "assert", 1, ""),
	storeBuffering("with no fence, in one block", "assert", 2, ""),
	storeBuffering("with fence.acq_rel", "assert", 1, "fence.acq_rel.gpu"),
	storeBuffering("with fence.sc", "", 1, "fence.sc.gpu"),
	storeBuffering("with membar", "", 1, "membar.sys"),
	storeBuffering("with fence.sc.cta, in one block", "", 2, "fence.sc.cta"),
	storeBuffering("with fence.sc.cta, in two blocks", "assert", 1, "fence.sc.cta"),
	loadBuffering("with no fence", "assert", ""),
	loadBuffering("with fence.acq_rel.cta, in two blocks", "assert", "fence.acq_rel.cta"),
	loadBuffering("with fence.acq_rel", "", "fence.acq_rel.gpu"),
	independentReads("with fence.acq_rel", "assert", "fence.acq_rel.gpu"),
	independentReads("with fence.sc", "", "fence.sc.gpu"),
}

func TestTheExplorerAgreesWithLitmusTests(t *testing.T) {
	for _, l := range slices.Concat(namedLitmusTests, messagePassing()) {
		if strings.HasPrefix(l.name, "LB") && l.fault != "" { // no schedule shows it
			continue
		}
		got := explore(l.kernel(), 1<<16)
		if got.fault != l.fault || got.doubt != "" {
			t.Errorf("%s: want %q, got %+v", l.name, l.fault, got)
		}
	}
}

func (l litmus) check(t *testing.T) verifier.Verdict {
	q := l.kernel().question()
	report := q.ask(t, verifier.Options{OptimizedOnly: true})
	if report.Verdict == verifier.Safe && l.fault != "" || report.Verdict == verifier.Unsafe && l.fault == "" {
		t.Errorf("%s: want the fault %q, got %s %v\n%s", l.name, l.fault, report.Verdict, report.Findings, q)
	}
	return report.Verdict
}

func TestLitmus(t *testing.T) {
	for _, l := range namedLitmusTests {
		t.Run(l.name, func(t *testing.T) {
			t.Parallel()
			t.Log(l.check(t))
		})
	}
}

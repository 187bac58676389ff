package soundness

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
)

// A side is one way to raise a flag or to read it, at the scope S.
type side struct {
	name, text string
	orders     bool
}

var (
	writerSides = []side{
		{"volatile", "st.volatile flag[0], 1", false},
		{"relaxed", "st.relaxed.S flag[0], 1", false},
		{"atom", "r0 = atom.exch.relaxed.S flag[0], 1", false},
		{"fence.acq_rel", "fence.acq_rel.S; st.relaxed.sys flag[0], 1", true},
		{"fence.sc", "fence.sc.S; red.add.relaxed.sys flag[0], 1", true},
		{"membar", "membar.S; st.volatile flag[0], 1", true},
		{"st.release", "st.release.S flag[0], 1", true},
		{"atom.release", "r0 = atom.add.release.S flag[0], 1", true},
		{"atom.acquire", "r0 = atom.add.acquire.S flag[0], 1", false},
	}
	readerSides = []side{ // W is where a reader that waits has its condition
		{"volatile", "r0 = ld.volatile flag[0] W", false},
		{"relaxed", "r0 = ld.relaxed.S flag[0] W", false},
		{"atom", "r0 = atom.add.relaxed.S flag[0], 0 W", false},
		{"fence.acq_rel", "r0 = ld.relaxed.sys flag[0] W; fence.acq_rel.S", true},
		{"fence.sc", "r0 = atom.cas.relaxed.sys flag[0], 1, 1 W; fence.sc.S", true},
		{"membar", "r0 = ld.volatile flag[0] W; membar.S", true},
		{"ld.acquire", "r0 = ld.acquire.S flag[0] W", true},
		{"atom.acquire", "r0 = atom.add.acquire.S flag[0], 0 W", true},
		{"atom.release", "r0 = atom.add.release.S flag[0], 0 W", false},
	}
)

const (
	writeData = "st data[0], 1; "
	readData  = "; r1 = ld data[0]; assert r1 == 1"
)

// messagePassing has each writer and each reader, at each two scopes, in one block and in two.
func messagePassing() (tests []litmus) {
	scopes := []string{"cta", "gpu", "sys"}
	for _, w := range writerSides {
		for _, r := range readerSides {
			for n := range 2 * len(scopes) * len(scopes) {
				threads, writerScope, readerScope := 1+n%2, scopes[n/2%3], scopes[n/6]
				writer, reader := strings.ReplaceAll(w.text, "S", writerScope), strings.ReplaceAll(r.text, "S", readerScope)
				name := fmt.Sprintf("%s.%s to %s.%s in %d blocks", w.name, writerScope, r.name, readerScope, 3-threads)
				isInScope := threads == 2 || writerScope != "cta" && readerScope != "cta"
				tests = append(tests, messageForms(name, writer, reader, threads, w.orders && r.orders && isInScope)...)
			}
		}
	}
	return tests
}

// messageForms has a reader that waits, one that looks once, and one whose data is volatile, and so is stale and does not race.
func messageForms(name, writer, reader string, threads int, isOrdered bool) []litmus {
	race, stale := "race", "assert"
	if isOrdered {
		race, stale = "", ""
	} else if threads == 1 && strings.Contains(writer+reader, "cta flag") {
		stale = "race" // on the flag itself
	}
	waits, looks := strings.ReplaceAll(reader, "W", "until r0 == 1"), strings.ReplaceAll(reader, " W", "")
	return []litmus{
		{name + ", waiting", race, threads, []string{writeData + writer, waits + readData}},
		{name + ", looking once", race, threads, []string{writeData + writer, looks + "; if r0 == 1" + readData + "; end"}},
		{name + ", volatile data", stale, threads, []string{
			"st.volatile data[0], 1; " + writer, waits + "; r1 = ld.volatile data[0]; assert r1 == 1",
		}},
	}
}

// TestMessagePassing asks about a sample of the table, which is all of it from -soak 25 on.
func TestMessagePassing(t *testing.T) {
	tests := messagePassing()
	const stride = 1009 // a prime, so that the seeds take each test once
	eachSeed(t, len(tests)/25+1, func(t *testing.T, r random, outcomes *tally) {
		if r.seed < len(tests) {
			l := tests[r.seed*stride%len(tests)]
			outcomes.add(fmt.Sprintf("%s/%s", cmp.Or(l.fault, "right"), l.check(t)), 1)
		}
	})
}

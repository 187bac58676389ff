package soundness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"warpproof/verifier"
)

const mostTinyStates = 50_000

func TestTinyIdiomsHaveNoFault(t *testing.T) {
	const orderDependent = 3
	for i, idiom := range tinyIdioms {
		for threads := 1; threads <= 2; threads++ {
			got := explore(parseTiny("r3 = x * (b + 1) + t\n"+strings.ReplaceAll(idiom, "#", ""), 4-threads, threads, 1), mostTinyStates)
			if got.fault != "" || got.doubt != "" || (len(got.results) > 1) != (i >= len(tinyIdioms)-orderDependent) {
				t.Errorf("with %d threads a block, got %+v for\n%s", threads, got, idiom)
			}
		}
	}
}

// TestVerdictsHoldInEveryInterleaving counts each pair of what the explorer found and what the verifier said.
func TestVerdictsHoldInEveryInterleaving(t *testing.T) {
	eachSeed(t, 80, func(t *testing.T, r random, outcomes *tally) {
		k := randomTinyKernel(r)
		truth := explore(k, min(10_000**soak, mostTinyStates))
		if truth.fault == "" && truth.doubt != "" {
			outcomes.add("skipped: "+truth.doubt, 1)
			return
		}
		q, expected := k.question(), []tinyValue(nil)
		if truth.fault == "" && r.IntN(4) > 0 {
			expected = slices.Clone(pick(r, truth.results...))
			if r.IntN(8) == 0 {
				expected[r.IntN(len(expected))].constant++
			}
			q = k.against(expected)
		}
		report := q.ask(t, verifier.Options{Timeout: 5 * time.Second})
		outcomes.add(fmt.Sprintf("%s/%s", truth.summary(), report.Verdict), 1)
		if !truth.allows(k, report, expected) {
			t.Errorf("got %s %v, but the explorer found %+v\n%s\n\n%s", report.Verdict, report.Findings, truth, k.text, q)
		} else if report.Verdict == verifier.Unknown {
			t.Logf("%s: %s\n%s", truth.summary(), report.Reason, k.text)
		}
	}, "race/unsafe", "deadlock/unsafe", "one result/equivalent", "several results/different")
}

func (x exploration) summary() string {
	if x.fault == "" && len(x.results) > 1 {
		return "several results"
	}
	return cmp.Or(x.fault, "one result")
}

func (x exploration) allows(k *tinyKernel, report *verifier.Report, expected []tinyValue) bool {
	isAlwaysExpected := len(x.results) == 1 && slices.Equal(x.results[0], expected)
	switch report.Verdict {
	case verifier.Safe:
		return x.fault == ""
	case verifier.Equivalent:
		return isAlwaysExpected
	case verifier.Different:
		return !isAlwaysExpected
	case verifier.Unsafe:
		return x.fault != "" || !slices.ContainsFunc(report.Findings, func(f verifier.Finding) bool { return !x.excuses(k, f) })
	}
	return true
}

// excuses says whether a finding that is no fault in the PTX model is one by the verifier's stricter rules.
func (x exploration) excuses(k *tinyKernel, f verifier.Finding) bool {
	switch f.Kind {
	case "race": // an unordered volatile access that changes the result
		return len(x.results) > 1 && slices.ContainsFunc(k.steps, func(s tinyStep) bool {
			return s.isStrong() && (s.verb == "ld" || s.verb == "st")
		})
	case "uninitialized":
		return x.readsUnwritten
	}
	return false
}

package soundness

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// randomTinyKernel returns one idiom or two, or random steps, in some spelling and with up to two slips.
func randomTinyKernel(r random) *tinyKernel {
	blocks, threads := pick(r, 2, 2, 3, 3, 3, mostBlocks), pick(r, 1, 2)
	first := strings.ReplaceAll(pick(r, tinyIdioms...), "#", "1")
	second := strings.ReplaceAll(pick(r, tinyIdioms...), "#", "2")
	text := pick(r, first, first, first, first, first+"\n"+second, first+"\n"+second, first+"\nbar\n"+first, randomSteps(r))
	if text != first || threads > 1 {
		blocks = min(blocks, 3)
	}
	var declarations, steps []string
	for _, line := range tinyLines(text) {
		if !tinyDeclaration.MatchString(line) {
			steps = append(steps, respelt(r, line)...)
		} else if !slices.Contains(declarations, line) {
			declarations = append(declarations, line)
		}
	}
	for range pick(r, 0, 0, 1, 1, 1, 2) {
		steps = withSlip(r, steps)
	}
	datum := pick(r, "r3 = x * (b + 1) + t", "r3 = x * (b + 1) + t", "r3 = b * T + t + 1", "r3 = x + (b == 2)")
	return parseTiny(strings.Join(slices.Concat(declarations, []string{datum}, steps), "\n"), blocks, threads, pick(r, 1, 32))
}

// randomSteps gives each block steps of its own, over very few cells so that they meet.
func randomSteps(r random) string {
	text := "global data[2]; global flag[2]; output y[B]\n"
	for block := range 3 {
		text += fmt.Sprintf("if b == %d && t == 0\n", block)
		for range 1 + r.IntN(4) {
			step := pick(r,
				"st data[I], r3", "r1 = ld data[I]; r2 = r2 + r1", "st.volatile data[I], r3", "r1 = ld.volatile data[I]; r2 = r2 + r1",
				"st.release.gpu flag[I], 1", "red.add.release.gpu flag[I], 1", "r0 = atom.add.acq_rel.gpu flag[I], 1",
				"r0 = atom.exch.acq_rel.gpu flag[I], 2", "r0 = atom.cas.acq_rel.gpu flag[I], 0, 1", "r0 = atom.inc flag[I], 1",
				"r0 = atom.max flag[I], b", "r0 = ld.acquire.gpu flag[I]", "r0 = ld.acquire.gpu flag[I] until r0 > 0",
				"r2 = r2 + r0", "membar.gpu")
			step = strings.ReplaceAll(step, "I", pick(r, "0", "0", "0", "1", "r0"))
			text += fmt.Sprintf(pick(r, "%s\n", "%s\n", "if r0 == 0; %s; end\n", "if r0 == 1; %s; end\n"), step)
		}
		text += "st y[b], r2; end\n"
	}
	return text
}

var orderedAccess = regexp.MustCompile(`^(.*?)\.(acquire|release|acq_rel)\.(cta|gpu)( .*)$`)

// respelt may turn an access that acquires or releases into a relaxed one with fences, which orders no less.
func respelt(r random, line string) []string {
	m := orderedAccess.FindStringSubmatch(line)
	if m == nil || r.IntN(3) == 0 {
		return []string{line}
	}
	operation, order, scope, rest := m[1], m[2], m[3], m[4]
	if r.IntN(6) == 0 {
		scope = "sys"
	}
	qualifier := ".relaxed." + scope
	if r.IntN(3) > 0 { // as CUDA spells it
		qualifier = ".volatile"
		if isAtomic := strings.Contains(operation, "."); isAtomic {
			qualifier = ""
		}
	}
	lines := []string{operation + qualifier + rest}
	fence := pick(r, "membar.", "membar.", "fence.acq_rel.", "fence.acq_rel.", "fence.sc.") + scope
	if order != "acquire" {
		lines = slices.Insert(lines, 0, fence)
	}
	if order != "release" {
		lines = append(lines, fence)
	}
	return lines
}

// tinySlips are patterns, each with what may replace it.
var tinySlips = []struct {
	pattern      *regexp.Regexp
	replacements []string
}{
	{regexp.MustCompile(`^(fence|membar).*`), []string{""}},
	{regexp.MustCompile(`^bar$`), []string{""}},
	{regexp.MustCompile(`^(st|red)\b.*`), []string{""}},
	{regexp.MustCompile(`\.(acquire|release)\b`), []string{".relaxed"}},
	{regexp.MustCompile(`(atom\.\w+)\.acq_rel`), []string{"$1.relaxed", "$1.acquire", "$1.release"}},
	{regexp.MustCompile(`\.(gpu|sys)\b`), []string{".cta"}},
	{regexp.MustCompile(`^(membar|fence\.sc)`), []string{"fence.acq_rel"}},
	{regexp.MustCompile(`^st\.\S+`), []string{"st"}},
	{regexp.MustCompile(`\b(ld|st) `), []string{"$1.volatile "}},
	{regexp.MustCompile(`^r\d = atom\.add(\.re\S+)? (.*, 1)$`), []string{"red.add$1 $2"}},
	{regexp.MustCompile(`atom\.(add|exch|inc)`), []string{"atom.add", "atom.exch", "atom.inc", "atom.max"}},
	{regexp.MustCompile(` until .*`), []string{""}},
	{regexp.MustCompile(` (==|!=|<|>|>=) `), []string{" == ", " != ", " >= ", " <= "}},
	{regexp.MustCompile(`\b[012]\b`), []string{"0", "1", "2"}},
	{regexp.MustCompile(`\bB\b`), []string{"(B - 1)", "(B + 1)"}},
	{regexp.MustCompile(`\b(b|r[0-3])\b([^ ]|$| [^=])`), []string{"b$2", "r0$2", "r1$2"}},
	{regexp.MustCompile(`^(st \w+\[.*\], .*)`), []string{"$1 + b", "$1 + (b == 1)", "$1 + r0"}},
}

var controlLine = regexp.MustCompile(`^(if|else|while|end)\b`)

// withSlip replaces a piece of a step, or swaps a step with the next.
func withSlip(r random, steps []string) []string {
	steps = slices.Clone(steps)
	if i := 1 + r.IntN(len(steps)-1); r.IntN(4) == 0 && !controlLine.MatchString(steps[i]) && !controlLine.MatchString(steps[i-1]) {
		steps[i-1], steps[i] = steps[i], steps[i-1]
		return steps
	}
	for {
		slip := pick(r, tinySlips...)
		for _, i := range r.Perm(len(steps)) {
			if line, matches := steps[i], slip.pattern.FindAllStringSubmatchIndex(steps[i], -1); matches != nil {
				m := pick(r, matches...)
				steps[i] = line[:m[0]] + string(slip.pattern.ExpandString(nil, pick(r, slip.replacements...), line, m)) + line[m[1]:]
				return steps
			}
		}
	}
}

package render

import (
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"warpproof/internal/lists"
	"warpproof/internal/numeral"
	"warpproof/verifier"
)

var costRows = []struct {
	label string
	of    func(*verifier.Counts) int64
}{
	{"global sectors", func(c *verifier.Counts) int64 { return c.Sectors }},
	{"fewest possible", func(c *verifier.Counts) int64 { return c.FewestSectors }},
	{"bank conflicts", func(c *verifier.Counts) int64 { return c.BankConflicts }},
	{"divergent branches", func(c *verifier.Counts) int64 { return c.DivergentBranches }},
	{"warp instructions", func(c *verifier.Counts) int64 { return c.Instructions }},
	{"barriers", func(c *verifier.Counts) int64 { return c.Barriers }},
	{"atomics", func(c *verifier.Counts) int64 { return c.Atomics }},
	{"FLOPs", func(c *verifier.Counts) int64 { return c.Flops }},
	{"global bytes", func(c *verifier.Counts) int64 { return c.GlobalBytes }},
	{"shared bytes", func(c *verifier.Counts) int64 { return c.SharedBytes }},
}

type costed struct {
	name string
	*verifier.ProgramCost
}

func costsOf(r *verifier.Report, names []string) (all []costed) {
	for _, name := range slices.Compact(slices.Clone(names)) {
		if c := r.Cost[name]; c != nil {
			all = append(all, costed{name, c})
		}
	}
	return all
}

func costLead(all []costed) string {
	var parts []string
	for _, c := range all {
		bound := ""
		if c.AtLeast != nil {
			bound = "up to "
		}
		parts = append(parts, fmt.Sprintf("%s has %s%s (%s would do), %s and %s",
			c.name, bound, count(c.Sectors, "sector"), numeral.Grouped(c.FewestSectors),
			count(c.BankConflicts, "bank conflict"),
			strings.Replace(count(c.DivergentBranches, "divergent branch"), "branchs", "branches", 1)))
	}
	return strings.Join(parts, "; ")
}

func (d *Document) cost(r *verifier.Report, c Context) {
	all := costsOf(r, r.Programs)
	for _, p := range all {
		d.growth(p, c)
	}
	if len(all) > 0 && all[0].Formulas != nil {
		d.heading("Counted%s", c.at(r.Sizes))
	}
	d.countTable(all, true)
	for _, p := range all {
		d.heat(p, c.Sources[p.name])
		if p.Worst != nil {
			d.waste(p.name, p.Worst)
		}
	}
	d.model(all)
}

// countTable leaves out the rows in which two programs agree, unless it is whole.
func (d *Document) countTable(all []costed, whole bool) {
	rows := [][]tableCell{append(row(""), row(lists.Map(all, func(c costed) string { return c.name })...)...)}
	if len(all) == 2 {
		rows[0] = append(rows[0], row("change")...)
	}
	for _, metric := range costRows {
		cells, first, last := row(metric.label), metric.of(&all[0].Counts), metric.of(&all[len(all)-1].Counts)
		for _, c := range all {
			text := numeral.Grouped(metric.of(&c.Counts))
			if c.AtLeast != nil && metric.of(c.AtLeast) != metric.of(&c.Counts) {
				text = numeral.Grouped(metric.of(c.AtLeast)) + " to " + text
			}
			cells = append(cells, row(text)...)
		}
		if len(all) == 2 {
			cells = append(cells, change(float64(first), float64(last)))
		}
		if whole || first != last {
			rows = append(rows, cells)
		}
	}
	if whole {
		intensities := lists.Map(all, func(c costed) string { return numeral.Rounded(c.Intensity, 3) })
		rows = append(rows, append(row("FLOPs a byte"), row(intensities...)...))
	}
	if len(rows) == 1 {
		d.paragraph("No count changes.")
		return
	}
	d.table(rows)
	if slices.ContainsFunc(all, func(c costed) bool { return c.AtLeast != nil }) {
		d.aside("A range is a count that depends on the data, with its lower and upper bounds.")
	}
}

func change(before, after float64) tableCell {
	switch {
	case before == after:
		return tableCell{}
	case before == 0:
		return tableCell{Text: "new", Tone: doubtful}
	case after > 2*before:
		return tableCell{Text: "×" + numeral.Rounded(after/before, 3), Tone: doubtful}
	case after > before:
		return tableCell{Text: "+" + numeral.Percent(after/before-1, 3)}
	}
	return tableCell{Text: "−" + numeral.Percent(1-after/before, 3), Tone: good}
}

// heat lists the busiest lines, each with a bar for its share of the sectors, passes and issue slots.
func (d *Document) heat(c costed, source string) {
	const maxLines, barLength, longestCode = 16, 5, 72
	weight := func(l verifier.LineCost) int64 {
		return 4*(l.Sectors+l.BankConflicts+l.SharedBytes/128) + l.Instructions
	}
	lines := slices.SortedStableFunc(slices.Values(c.Lines), func(a, b verifier.LineCost) int { return int(weight(b) - weight(a)) })
	lines = lines[:min(len(lines), maxLines)]
	if len(lines) == 0 {
		return
	}
	most, text := weight(lines[0]), strings.Split(source, "\n")
	slices.SortFunc(lines, func(a, b verifier.LineCost) int { return a.Line - b.Line })
	rows := [][]tableCell{row("line", "heat", "sectors", "conflicts", "divergent", "instructions", "")}
	for _, l := range lines {
		code := ""
		if l.Line <= len(text) {
			code = clip(strings.Join(strings.Fields(text[l.Line-1]), " "), longestCode)
		}
		bar := int((weight(l)*barLength + most/2) / most)
		cells := row(fmt.Sprint(frameOf(l.Line, l.At).Line), strings.Repeat("█", bar), unlessZero(l.Sectors),
			unlessZero(l.BankConflicts), unlessZero(l.DivergentBranches), numeral.Grouped(l.Instructions), code)
		for column, isWasteful := range map[int]bool{2: l.Sectors > l.FewestSectors, 3: l.BankConflicts > 0, 4: l.DivergentBranches > 0} {
			if isWasteful {
				cells[column].Tone = bad
			}
		}
		cells[1].Tone = [...]tone{plain, doubtful, bad}[bar*3/(barLength+1)]
		cells[6].Tone = cells[1].Tone
		rows = append(rows, cells)
	}
	d.heading("The busiest lines of %s", c.name)
	d.add(lineTable{table{Header: rows[0], Rows: rows[1:]}})
}

func frameOf(line int, inFile *verifier.Frame) verifier.Frame {
	if inFile != nil {
		return *inFile
	}
	return verifier.Frame{Line: line}
}

func unlessZero(n int64) string {
	if n == 0 {
		return ""
	}
	return numeral.Grouped(n)
}

var formulaLabels = map[string]string{
	"sectors": "global sectors", "bank_conflicts": "bank conflicts",
	"divergent_branches": "divergent branches", "instructions": "warp instructions",
}

func (d *Document) growth(p costed, c Context) {
	for i, f := range p.Formulas {
		switch {
		case i > 0 && f.Given == p.Formulas[i-1].Given:
		case f.Given == "":
			d.heading("%s at every size", p.name)
		default:
			d.heading("%s where %s", p.name, f.Given)
		}
		text := "at most " + f.Formula
		if f.Exact {
			text = "exactly " + f.Formula
		} else if f.Factor > 0 {
			text += fmt.Sprintf(", which is within a factor of %d", f.Factor)
		}
		d.labelled(formulaLabels[f.Metric], text, plain)
	}
	for _, metric := range []string{"sectors", "bank_conflicts", "divergent_branches", "instructions"} {
		if len(p.Samples) > 1 && slices.ContainsFunc(p.Samples, func(s verifier.CostSample) bool { return s.Bounds[metric] > 0 }) {
			description := fmt.Sprintf("The %s of %s at sample sizes, counted and by formula", formulaLabels[metric], p.name)
			d.add(picture{
				description: description, plot: func() *plot.Plot { return growthPlot(p.Samples, metric, c) }, width: 520, height: 170,
			})
		}
	}
}

func growthPlot(samples []verifier.CostSample, metric string, c Context) *plot.Plot {
	const maxTicks = 4
	p := newPlot()
	var counts, bounds plotter.XYs
	var ticks plot.ConstantTicks
	for i, s := range samples {
		x := float64(i)
		counts = append(counts, plotter.XY{X: x, Y: float64(s.Counts[metric])})
		bounds = append(bounds, plotter.XY{X: x, Y: float64(s.Bounds[metric])})
		ticks = append(ticks, plot.Tick{Value: x})
		if i%((len(samples)+maxTicks-1)/maxTicks) == 0 {
			ticks[i].Label = clip(c.assignments(s.Sizes), 24)
		}
	}
	line := &plotter.Line{XYs: bounds, LineStyle: draw.LineStyle{Color: grey, Width: 2}}
	dots := &plotter.Scatter{XYs: counts, GlyphStyle: draw.GlyphStyle{Color: red, Radius: 3, Shape: draw.CircleGlyph{}}}
	p.Add(line, dots)
	p.Legend.Add("formula", line)
	p.Legend.Add("counted", dots)
	p.Legend.Top, p.Legend.Left, p.Legend.TextStyle.Color, p.Legend.TextStyle.Font = true, true, grey, p.X.Label.TextStyle.Font
	p.X.Tick.Marker, p.Y.Label.Text, p.Y.Min = ticks, formulaLabels[metric], 0
	return p
}

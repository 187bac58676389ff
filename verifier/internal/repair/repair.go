// Package repair finds small edits of CUDA or Python that remove its faults, its wrong values and
// its bank conflicts.
//
// A fault suggests its own remedies, which are searched depth first. A wrong value suggests none, so
// every small slip that could explain it is ranked and tried. The package reads source only as far
// as statements and expressions, guesses at types, and proves nothing: a Judge compiles and checks
// every candidate. It does not edit headers or imported modules.
package repair

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"warpproof/internal/finding"
	"warpproof/internal/lists"
	"warpproof/verifier/internal/machine"
)

// A Fault is a finding, as far as it guides a repair.
type Fault struct {
	Kind                             finding.Kind
	Lines                            []int // of its accesses
	Writes, BothWrite, CrossesBlocks bool
	Overrun                          *machine.Overrun
	Unfenced                         *Unfenced
}

type Diagnosis struct {
	IsDecided bool // it compiled, and is safe unless it has faults
	Faults    []Fault
	NeverRan  []int // lines
}

// A Profile is what a safe program does, by line.
type Profile struct {
	Conflicts map[int]int64   // the bank conflicts that no input avoids
	Barriers  map[int]float64 // how often each warp passes one
}

// A Screening is how a candidate fared on a few concrete inputs, up to the first on which it failed.
type Screening struct {
	Ran    bool // it compiled, and came to an end
	Agrees bool // on all of them
	Passed int  // inputs before that

	HasFault       bool
	MissesElements bool    // that the reference writes, or the reverse
	Wrong          float64 // the share of the elements
	Fingerprint    uint64  // of its fault or its values
}

func (s Screening) isNearerThan(other Screening) bool {
	if s.Passed != other.Passed || s.HasFault {
		return s.Passed > other.Passed
	}
	return other.HasFault || s.Wrong < other.Wrong
}

// isMuchNearerThan reports whether a candidate seems to have undone one of several slips.
func (s Screening) isMuchNearerThan(other Screening) bool {
	if other.HasFault {
		return !s.HasFault && s.Wrong < 0.25
	}
	return !s.HasFault && (s.Passed > other.Passed || s.Wrong < 0.75*other.Wrong)
}

// A Program is the text of a source and of its %launch, which is "" if it has none.
type Program struct{ Text, Launch string }

// A Judge checks candidates, and an error from it ends the search. Diagnose and Screen may be
// called from several goroutines at once.
type Judge interface {
	// Diagnose is quick, and need not be the last word.
	Diagnose(Program) (Diagnosis, error)
	// Screen sets a candidate against the reference. It agrees if there is none.
	Screen(Program) (Screening, error)
	// FailuresElsewhere screens it at a few sizes that were not declared, and counts those where it fails.
	FailuresElsewhere(Program) (int, error)
	// Overflows reports whether large inputs harm an accepted candidate, and not the reference.
	Overflows(Program) bool
	// Profile returns nil if there is none.
	Profile(Program) (*Profile, error)
	// Accept verifies all that a repair promises.
	Accept(Program) (bool, error)
}

type Result struct {
	Program
	Steps []string
	// Remaining describes the faults that it still has, of which FirstFault is one.
	Remaining  []string
	FirstFault Fault
}

// A draft is the program after some edits.
type draft struct {
	*source
	launch   string
	isPython bool
	parent   *draft
	edit     edit // of the parent

	isDiagnosed, isDecided bool
	faults                 []*fault
	idle                   []*statement // that never ran
	screening              Screening
	isPruned               bool
}

// A fault has its statements, which are nil if it is in none that can be edited.
type fault struct {
	Fault
	first, second *statement
	signal        *signal // or nil
}

func (d *draft) edited(e edit) *draft {
	return &draft{source: parse(e.apply(d.text), d.isPython), launch: cmp.Or(e.launch, d.launch), isPython: d.isPython, parent: d, edit: e}
}

func (d *draft) program() Program { return Program{d.text, d.launch} }

func (d *draft) screen(judge Judge) (err error) {
	d.screening, err = judge.Screen(d.program())
	return err
}

// diagnose finds the faults of a draft, unless they are known.
func (d *draft) diagnose(judge Judge) error {
	if d.isDiagnosed {
		return nil
	}
	spread := d.spread()
	text := spread.apply(d.text)
	diagnosis, err := judge.Diagnose(Program{text, d.launch})
	statementsOn := func(lines []int) []*statement {
		found := lists.Map(lines, func(line int) *statement { return d.statementAt(spread.before(firstToken(text, line))) })
		return lists.Filter(found, func(st *statement) bool { return st != nil })
	}
	d.isDiagnosed, d.isDecided, d.idle = true, diagnosis.IsDecided, statementsOn(diagnosis.NeverRan)
	for _, found := range diagnosis.Faults {
		statements := statementsOn(found.Lines)
		f := &fault{Fault: found, signal: signalOf(found.Unfenced, statementsOn)}
		if len(statements) == len(found.Lines) && len(statements) > 0 {
			slices.SortFunc(statements, func(a, b *statement) int { return a.start - b.start })
			f.first, f.second = statements[0], statements[len(statements)-1]
		}
		d.faults = append(d.faults, f)
	}
	return err
}

// firstToken returns the offset of the first thing on a line, or -1.
func firstToken(text string, line int) int {
	offset := 0
	for content := range strings.Lines(text) {
		line--
		if line == 0 {
			return offset + len(content) - len(strings.TrimLeft(content, " \t"))
		}
		offset += len(content)
	}
	return -1
}

func (s *source) line(offset int) int { return 1 + strings.Count(s.text[:offset], "\n") }

func (d *draft) isSafe() bool { return d.isDecided && len(d.faults) == 0 }

// origin returns the statement of the parent that st comes from, or nil.
func (d *draft) origin(st *statement) *statement {
	if st == nil {
		return nil
	}
	return d.parent.statementAt(d.edit.before(st.start))
}

func (d *draft) result() *Result {
	r := &Result{Program: d.program()}
	for step := d; step.parent != nil; step = step.parent {
		if step.edit.summary != "" {
			r.Steps = append(r.Steps, step.edit.summary)
		}
	}
	slices.Reverse(r.Steps)
	// Barriers are read off the final text, since some that were inserted are gone again.
	for _, st := range d.statements {
		if d.isBarrier(st) && d.isInserted(st) {
			r.Steps = append(r.Steps, fmt.Sprintf("Put %s %s.", d.spell(st.tokens), d.beside(st)))
		}
	}
	if len(d.faults) > 0 {
		r.FirstFault = d.faults[0].Fault
	}
	for _, f := range d.faults {
		where := ""
		if f.first != nil {
			where = " at " + d.quote(f.second)
		}
		lists.AddOnce(&r.Remaining, fmt.Sprintf("A finding of the kind %s%s.", f.Kind, where))
	}
	return r
}

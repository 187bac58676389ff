package protocol

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"warpproof/internal/finding"
	"warpproof/internal/poly"
	"warpproof/internal/srcpos"
	"warpproof/shapes"
	"warpproof/verifier/internal/ir"
	"warpproof/verifier/internal/smt"
	"warpproof/verifier/internal/term"
)

// A Lead may also be one of these, which are no findings.
const (
	Overflow   finding.Kind = "overflow" // no fault in itself
	Unmodelled finding.Kind = "unmodelled"
)

// A Lead is a fault that the protocol does not rule out.
type Lead struct {
	Kind finding.Kind
	At   *srcpos.Position
	What string // a clause, such as "the write of y[i] may be out of bounds"
	// Instance has the smallest sizes that were found to allow it, or is nil if Z3 could not tell.
	Instance *shapes.Instance
	Blocks   []int64 // the linear indices of those involved
}

// A Result is what a check found. With neither lead, the program has no fault of the kinds in Checked.
type Result struct {
	Shown   *Lead // the one that was seen to happen
	Open    *Lead // the first that was not
	Checked []finding.Kind
	MayWrap bool // some integer that is no data may overflow
}

var checked = []finding.Kind{
	finding.Race, finding.OutOfBounds, finding.Misaligned, finding.Uninitialized, finding.Deadlock, finding.Assert, finding.BadLaunch,
}

const (
	maxWalks = 8
	maxLeads = 6
)

type checker struct {
	*solver
	Result
	protocol *protocol
	follow   func(Lead) bool // or nil
	followed map[string]bool
	leads    int

	idleReads   []idleRead
	classifiers map[classifierKey]*classifier
}

// withChecker calls use with a checker of a family, whose Z3 ends with it. The walk and the solver stop by panicking.
func withChecker(ctx context.Context, family *shapes.Family, use func(*checker)) error {
	s := &solver{ctx: ctx, family: family, known: map[*poly.Cond]verdict{}, linearly: map[*poly.Cond]bool{}}
	c := &checker{solver: s, followed: map[string]bool{}, classifiers: map[classifierKey]*classifier{}}
	defer c.z3.Close()
	err := term.Catch(func() { use(c) })
	if errors.Is(err, poly.ErrTooLarge) {
		return Limit(err.Error())
	}
	return err
}

// Check rules out the faults of a subject. It passes each lead to follow, which reports whether
// the fault really happens there.
func Check(ctx context.Context, subject Subject, follow func(Lead) bool) (result Result, err error) {
	err = withChecker(ctx, subject.Family, func(c *checker) {
		defer func() { result = c.Result }()
		c.follow = follow
		c.settle(subject)
		c.checkClaims(finding.BadLaunch, finding.Assert, finding.OutOfBounds, finding.Misaligned)
		bundles := c.bundles()
		c.checkAccesses(bundles, subject.Speculates)
		c.checkIdleReads()
		c.checkReadOnly()
		c.checkWaits()
		c.checkNamedBarriers()
		c.checkClaims(Unmodelled)
		if !subject.SkipsUnwritten && c.Open == nil { // it rests on the absence of races
			c.checkUnwritten(bundles, subject.Sample.Tensors)
		}
		c.Checked = checked
	})
	return result, err
}

// settle walks the subject until all that the walk assumed is proved.
func (c *checker) settle(subject Subject) {
	known, isSettled := &refinements{wrapping: map[*ir.Statement]bool{}, written: map[any]bool{}, solver: c.solver}, false
	for walks := 1; !isSettled && !c.isDone(); walks++ {
		c.protocol, isSettled = extract(c.ctx, subject, known), true
		c.protocol.visit(func(n node, s scope) {
			assumption, ok := n.(*claim)
			if !ok || assumption.kind != Overflow || known.wrapping[assumption.site] || c.Shown != nil {
				return
			}
			if fails := s.within().And(assumption.holds.Not()); !c.refutes(fails) {
				c.pursue(fails, Lead{Kind: Overflow, At: assumption.position, What: assumption.what}, s.blocks()...)
				known.wrapping[assumption.site], isSettled, c.MayWrap = true, false, true
			}
		})
		if walks == maxWalks && !isSettled {
			panic(Limit("too many of its integers may wrap"))
		}
	}
}

// within is the guard, for threads that exist.
func (s scope) within() *poly.Cond {
	if s.launch == nil {
		return s.guard
	}
	return s.guard.And(s.launch.domain)
}

func (s scope) blocks() []*poly.Int {
	if s.launch == nil {
		return nil
	}
	return []*poly.Int{linear(s.launch.blockIdx, s.launch.grid)}
}

func (c *checker) isDone() bool { return c.Shown != nil || c.Open != nil && c.leads >= maxLeads }

func leadAt(p place, kind finding.Kind, format string, args ...any) Lead {
	return Lead{Kind: kind, At: p.position, What: fmt.Sprintf(format, args...)}
}

// ruleOut pursues a fault unless its condition never holds.
func (c *checker) ruleOut(fault *poly.Cond, describe func() Lead, blocks ...*poly.Int) {
	if !c.isDone() && !c.refutes(fault) {
		lead := c.pursue(fault, describe(), blocks...)
		c.leads++
		if c.Open == nil || c.Open.Kind != Unmodelled && lead.Kind == Unmodelled {
			c.Open = lead
		}
	}
}

func (c *checker) pursue(fault *poly.Cond, lead Lead, blocks ...*poly.Int) *Lead {
	v := c.decide(fault, queryLimit)
	if v.answer != smt.Satisfiable || c.follow == nil || len(c.followed) >= 2*maxLeads {
		return &lead
	}
	model := c.minimise(fault, v.model)
	instance, err := c.family.Member(model)
	if err != nil {
		return &lead
	}
	for _, block := range blocks {
		lead.Blocks = append(lead.Blocks, evaluate(block, model).Low.Int64())
	}
	lead.Instance = &instance
	if key := fmt.Sprint(instance.Sizes(), lead.Blocks); !c.followed[key] {
		c.followed[key] = true
		if c.follow(lead) {
			c.Shown = &lead
		}
	}
	return &lead
}

func (c *checker) checkClaims(kinds ...finding.Kind) {
	c.protocol.visit(func(n node, s scope) {
		if k, ok := n.(*claim); ok && slices.Contains(kinds, k.kind) {
			c.ruleOut(s.within().And(k.holds.Not()), func() Lead { return Lead{Kind: k.kind, At: k.position, What: k.what} }, s.blocks()...)
		}
	})
}

package fix

import (
	"fmt"
	"strings"

	"warpproof/internal/finding"
	"warpproof/internal/indices"
	"warpproof/verifier/internal/repair"
	"warpproof/verifier/internal/report"
	"warpproof/verifier/internal/sweep"
)

// giveUp answers where no whole repair was found. err is why the search ended early, if it did.
func (j *fixer) giveUp(before *sweep.Sweep, partial *repair.Result, err error) error {
	r, name := j.answer, j.original.Source.Name
	shortage, isExhausted := j.answer.Question.Exhausted(j.ctx, err)
	if err != nil && !isExhausted {
		return err
	}
	r.Verdict = report.Unknown
	if before.Verdict == report.Unsafe {
		r.Findings, r.Witness = before.Findings, before.Witness
	}
	r.Reason = strings.TrimSpace(j.obstacle(before, partial) + " " + shortage)
	if partial == nil {
		return nil
	}
	j.Partial = j.describe(name+"_partial", partial)
	j.Partial.Remaining = partial.Remaining
	if partial.Remaining == nil {
		j.Partial.Remaining = []string{j.objectionTo(partial.Program)}
	}
	return nil
}

// obstacle explains what must change.
func (j *fixer) obstacle(before *sweep.Sweep, partial *repair.Result) string {
	switch {
	case !isEditable(j.original.Source):
		return "Only the text of CUDA or Python can be edited, and not PTX or a live object."
	case before.Verdict == report.Different:
		return fmt.Sprintf("%s None of %d small edits corrects that. %%equiv shows the difference.",
			j.difference(before), j.candidates.Load())
	case partial != nil && partial.Remaining == nil:
		return "Edits were found that make it safe, but none is proved right. " + j.objectionTo(partial.Program)
	}
	advice := faultObstacle(faultToRepair(before.Findings[0]), isTriton(j.original.Source))
	if partial != nil {
		advice = "Some findings can be removed, but one stays. " + faultObstacle(partial.FirstFault, isTriton(j.original.Source))
	}
	if j.against == nil {
		advice += " With --against REF, other small edits are tried too."
	}
	return advice
}

func (j *fixer) difference(r *sweep.Sweep) string {
	name := j.original.Source.Name
	switch {
	case j.against == nil:
		return fmt.Sprintf("The result of %s depends on what its autotuner does.", name)
	case r.Witness == nil || r.Witness.Tensor == "":
		return r.Reason
	}
	return fmt.Sprintf("%s differs from %s in %s%s.", name, j.against.Source.Name, r.Witness.Tensor, indices.Subscript(r.Witness.Index))
}

// objectionTo says why a safe candidate was refused.
func (j *fixer) objectionTo(p repair.Program) string {
	switch r, wasAsked := j.refusals[p]; {
	case r != nil && r.Verdict == report.Unsafe:
		return r.Findings[0].Message
	case r != nil && r.Verdict == report.Unknown:
		return r.Reason
	case j.against == nil || wasAsked && r == nil:
		return "Its proof did not finish."
	}
	return fmt.Sprintf("The result differs from that of %s, so what it computes must change too. %%equiv shows how.",
		j.against.Source.Name)
}

func faultObstacle(f repair.Fault, inTriton bool) string {
	switch kind := f.Kind; {
	case f.Unfenced != nil:
		return "A signal through memory does not order the two accesses, and no fence or wider scope that was tried makes it. " +
			"Finish all writes, pass a barrier and a fence, and then signal. After the wait, pass a fence and a barrier, and then read."
	case kind == finding.Race && f.CrossesBlocks:
		return "The race is between blocks, which no barrier can order. Give each block its own elements, " +
			"write to a second buffer, combine with atomics, or split the kernel into two launches."
	case kind == finding.Race && f.Writes:
		return "Two threads write different values to one place, and no barrier decides which should stay. " +
			"Give each thread its own element, or let one of them write."
	case inTriton:
		return fmt.Sprintf("No mask or wider offset removes a finding of the kind %s.", kind)
	case kind == finding.Race:
		return "No barrier, split or atomic removes every finding. " +
			"Let all threads read into variables, then pass a barrier, and only then write."
	case kind == finding.OutOfBounds:
		return "No guard on the kernel's own sizes removes every finding. " +
			"Correct the index or the launch, or pass the kernel the array's length."
	}
	return fmt.Sprintf("No barrier, guard or alignment removes a finding of the kind %s.", f.Kind)
}

package notebook

import (
	"context"
	"errors"
	"fmt"
	"time"

	"warpproof/internal/toolchain"
	"warpproof/notebook/internal/coqc"
	"warpproof/notebook/internal/render"
	"warpproof/verifier"
)

// The ending of a proof's file chooses what is written.
const (
	queryEnding       = ".smt2"
	certificateEnding = ".v"
)

// A proofFile is where %proof save writes.
type proofFile struct {
	path string
	name string // as the user wrote it
}

func (f proofFile) write(c *call, text string) error {
	if err := saveWhole(f.path, []byte(text)); err != nil {
		return c.Errorf(-1, "cannot write %s: %v", f.path, cause(err))
	}
	return nil
}

// saveQuery writes the equality of one element for Z3, if Z3 confirms it.
func (a *answer) saveQuery(ctx context.Context, c *call, e verifier.Element, file proofFile) (*output, error) {
	proof, err := a.explain(ctx, c, e, true)
	if err != nil {
		return nil, err
	}
	if proof.NoQuery != "" {
		const advice = "A certificate for Coq covers more, the laws of exp included: give a name that ends in " + certificateEnding
		return nil, c.Errorf(-1, "nothing was saved, because %s. %s", proof.NoQuery, advice)
	}
	if err := file.write(c, proof.Query); err != nil {
		return nil, err
	}
	const saved = "Saved the query for %s in %s. Z3 answers unsat, which confirms the proof about %s."
	subject := render.ElementAt(proof.Tensor, proof.Index, proof.Sizes, a.context)
	return &output{text: fmt.Sprintf(saved, subject, file.name, a.names()), isChecked: true}, nil
}

// saveCertificate writes the proof of one element for Coq, and then has it checked if Coq is installed.
// A file that fails the check stays, so that the lemma which the error names can be read.
func (a *answer) saveCertificate(ctx context.Context, c *call, e verifier.Element, file proofFile) (*output, error) {
	certificate, err := verifier.Certify(ctx, a.shapes, a.programs[0].Program, a.programs[1].Program, a.optionsFor(c), a.report, e)
	if refusal, ok := errors.AsType[*verifier.NotCertified](err); ok {
		return nil, c.Errorf(-1, "nothing was saved: %v", refusal)
	}
	if err != nil {
		return nil, c.verifierError(err, a.programs...)
	}
	if err := file.write(c, certificate.Text); err != nil {
		return nil, err
	}
	subject := render.ElementAt(certificate.Tensor, certificate.Index, certificate.Sizes, a.context)
	if certificate.Growth != "" {
		subject += ", and for its formulas with " + certificate.Growth + " at every n,"
	}
	saved := fmt.Sprintf("the certificate for %s in %s", subject, file.name)

	tool, err := toolchain.Coqc()
	if err != nil {
		const unchecked = "Saved %s. It was not checked, because %v. To check it, %s."
		return &output{text: fmt.Sprintf(unchecked, saved, err, file.howToCheck())}, nil
	}
	c.progress("checking with coqc", 1)
	start := time.Now()
	switch err := coqc.Check(ctx, tool.Path, certificate.Text, a.options.TimeLimit()); {
	case errors.Is(err, context.Canceled):
		return nil, err
	case errors.Is(err, coqc.ErrOutOfTime):
		return nil, c.Errorf(-1, "saved %s, but %v. Ask the question with a longer time limit, or %s", saved, err, file.howToCheck())
	case err != nil:
		return nil, c.Errorf(-1, "saved %s, but %v", saved, err)
	}
	const accepted = "Saved %s. coqc accepted it in %.1f s, which confirms the proof about %s."
	return &output{text: fmt.Sprintf(accepted, saved, time.Since(start).Seconds(), a.names()), isChecked: true}, nil
}

func (f proofFile) howToCheck() string {
	if coqc.TakesName(f.path) {
		return "run coqc on it"
	}
	return "copy it to a name that Coq takes for a module, such as " + coqc.PlainName + ", and run coqc on that"
}

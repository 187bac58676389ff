package forall

import (
	"context"
	"fmt"
	"slices"

	"warpproof/internal/lists"
	"warpproof/internal/tracer"
	"warpproof/shapes"
	"warpproof/verifier/internal/protocol"
	"warpproof/verifier/internal/runner"
)

// poseForAllSizes declares the tensors of the question's problem in terms of its sizes. Its own %shapes has them only at the least.
func (p *partition) poseForAllSizes(ctx context.Context) error {
	families, err := p.declared.Families(nil)
	if err != nil {
		return protocol.Limit(err.Error())
	}
	// A listed size varies too, so that one declaration serves every family.
	slots := varying{}
	for _, family := range families {
		for name, size := range family.Sizes {
			if !size.IsConst() || size.Low.Cmp(families[0].Sizes[name].Low) != 0 {
				slots[tracer.Slot(name)] = tracer.Slot(name)
			}
		}
	}
	var survey tracer.GeneralSurvey
	trace := func(sample shapes.Instance, _ varying) ([]*tracer.Trace, error) {
		_, problem, err := p.question.Pose(ctx, sample)
		if err != nil {
			return nil, err
		}
		earlier := survey
		survey, err = runner.Client(problem.Source, nil).Generalise(ctx, *problem, sample, slots)
		if err != nil && ctx.Err() == nil {
			return nil, protocol.Limit(whyNotGeneral(nil, err))
		}
		if earlier.Trace != nil && (!slices.Equal(earlier.Inputs, survey.Inputs) || !slices.Equal(earlier.Posed, survey.Posed)) {
			return nil, protocol.Limit(fmt.Sprintf("at %s, its problem makes the inputs in another way", sizesText(sample)))
		}
		return []*tracer.Trace{survey.Trace}, err
	}
	var parts []*protocol.Part
	for _, family := range families {
		pieces, err := protocol.Split(ctx, family, nil, trace)
		if err == nil {
			parts, err = protocol.Intersect(ctx, family, pieces)
		}
		if err != nil {
			return err
		}
	}
	// Where no size is 1, the outputs and the weights are likeliest to have the shapes that they have at all.
	if _, err := trace(parts[0].Sample, nil); err != nil {
		return err
	}
	p.posed = survey.Posed
	return p.redeclare(slices.Concat(survey.Inputs, survey.Others))
}

func (p *partition) redeclare(tensors []tracer.Declaration) (err error) {
	p.declared, err = p.declared.Redeclare(func(name string) string {
		found, _ := lists.Find(tensors, func(d tracer.Declaration) bool { return d.Name == name })
		return found.Text
	})
	if err != nil {
		return protocol.Limit(fmt.Sprint("the tensors of its problem cannot be declared for all sizes: ", err))
	}
	return nil
}

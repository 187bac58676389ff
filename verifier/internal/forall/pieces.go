package forall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"warpproof/cudaparse"
	"warpproof/internal/lists"
	"warpproof/internal/tracer"
	"warpproof/shapes"
	"warpproof/verifier/internal/arrange"
	"warpproof/verifier/internal/protocol"
	"warpproof/verifier/internal/runner"
)

type varying = map[tracer.Slot]tracer.Slot

// piecesOf splits a family where a Python program changes what it does.
func (p *partition) piecesOf(ctx context.Context, key piecesKey) ([]*protocol.Piece, error) {
	general := func(sample shapes.Instance, slots varying) ([]*tracer.Trace, error) {
		traces, err := p.trace(ctx, key, sample, slots)
		why := whyNotGeneral(traces, err)
		if why == "" || ctx.Err() != nil {
			return traces, cmp.Or(ctx.Err(), err)
		}
		// An error that plain numbers meet too is the program's own.
		_, err = p.trace(ctx, key, sample, nil)
		return nil, cmp.Or[error](err, protocol.Limit(why))
	}
	pieces, err := protocol.Split(ctx, p.families[key.family], p.question.Subjects[key.side].Launch, general)
	if err != nil {
		return nil, err
	}
	// No guard shows a test of a size's type, or an error that only a plain number would not raise.
	for _, piece := range pieces {
		plain, err := p.trace(ctx, key, piece.Sample, nil)
		if err != nil {
			return nil, err
		}
		if !slices.EqualFunc(piece.Traces, plain, (*tracer.Trace).GoesLike) {
			return nil, protocol.Limit(fmt.Sprintf("at %s, its Python tells a size that varies from a plain int", sizesText(piece.Sample)))
		}
	}
	return pieces, nil
}

// trace gives plain traces if slots is nil.
func (p *partition) trace(ctx context.Context, key piecesKey, sample shapes.Instance, slots varying) ([]*tracer.Trace, error) {
	setting, err := arrange.NewSetting(ctx, p.question, sample, key.gpu)
	if err != nil {
		return nil, err
	}
	if slots != nil {
		setting.General = arrange.General{Varying: slots, Posed: p.posed}
		setting.General.ResultShapes = func(ctx context.Context, t *tracer.Trace) ([][]tracer.Formula, error) {
			return p.resultShapes(ctx, key, sample, t)
		}
	}
	traces, err := setting.Trace(ctx, key.side)
	if failure, ok := errors.AsType[*cudaparse.Error](err); ok && slots == nil {
		failure.Message = fmt.Sprintf("at %s, %s", sizesText(sample), failure.Message)
	}
	return traces, err
}

// resultShapes walks the call that ends a trace, on tensors of which only the shapes are known.
func (p *partition) resultShapes(ctx context.Context, key piecesKey, sample shapes.Instance, t *tracer.Trace) ([][]tracer.Formula, error) {
	call := &tracer.Trace{Events: t.Events[len(t.Events)-1:], Extensions: t.Extensions, General: t.General}
	call.Storages = lists.Map(t.Storages, func(s *tracer.Storage) *tracer.Storage {
		if s == nil {
			return nil
		}
		return &tracer.Storage{Name: s.Name, Type: s.Type, Bytes: s.Bytes, BytesOf: s.BytesOf}
	})
	program := p.question.Subjects[key.side]
	build, err := runner.Link(ctx, program.Source, call, runner.Variant{})
	if err != nil {
		return nil, err
	}
	subject := protocol.Subject{Family: p.families[key.family], Launch: program.Launch, Build: build, Sample: sample, Trace: call}
	return protocol.ResultShapes(ctx, subject)
}

// whyNotGeneral says why a run gave no traces that stand for other sizes, or returns "".
func whyNotGeneral(traces []*tracer.Trace, err error) string {
	if failure, ok := errors.AsType[*cudaparse.Error](err); ok {
		return fmt.Sprintf("at %s, Python cannot go on with sizes that vary (%s)", failure.Position(), failure.Message)
	} else if err != nil {
		return fmt.Sprintf("Python cannot go on with sizes that vary (%v)", err)
	}
	for _, t := range traces {
		halts := t.EventsOf(tracer.Halt)
		if halts == nil {
			continue
		}
		if at := t.Places.Position(halts[0].Place); at != nil {
			return fmt.Sprintf("at %s, %s", at, halts[0].Text)
		}
		return halts[0].Text
	}
	return ""
}

func sizesText(instance shapes.Instance) string {
	return strings.Join(lists.Map(instance.Constants, func(c shapes.Constant) string { return fmt.Sprint(c.Name, "=", c.Number) }), " ")
}

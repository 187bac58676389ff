package protocol

import (
	"fmt"
	"strings"

	"warpproof/internal/poly"
	"warpproof/internal/tracer"
	"warpproof/verifier/internal/runner"
)

// A summary is all that some traces say, with their integers apart. PyTorch asks much about sizes that changes nothing,
// such as whether each is 1, and traces that differ only in those guards have summaries that agree.
type summary struct {
	text     string
	integers []summarised
}

type summarised struct {
	value   *poly.Int
	matters *poly.Cond
}

// differsFrom returns the sizes at which two summaries do not say the same.
func (o summary) differsFrom(other summary, pool *poly.Pool) *poly.Cond {
	differs := pool.Bool(o.text != other.text)
	for i := 0; i < len(o.integers) && differs != pool.True; i++ {
		differs = differs.Or(o.integers[i].value.EQ(other.integers[i].value).Not().And(o.integers[i].matters))
	}
	return differs
}

type summariser struct {
	*forms
	text     strings.Builder
	integers []summarised
	trace    *tracer.Trace
	numbers  map[int]int // of storages, in the order of their use
}

func summaryOf(traces []*tracer.Trace, pool *poly.Pool, given slots) summary {
	o := &summariser{}
	for _, t := range traces {
		o.forms, o.trace, o.numbers = formsOf(t, pool, given), t, map[int]int{}
		o.note(runner.TraceKey(t), t.Setup, t.Configuration, t.Entry, t.HasStreams, t.ConstructorDoubt, t.AskedAboutGPU, len(t.Events))
		for i := range t.Events {
			o.event(&t.Events[i])
		}
		if t.Next != nil {
			o.note(t.Next.Repeats, t.Next.Settles)
			for _, kept := range t.Next.Kept {
				o.note(o.numbers[kept[0]])
			}
			for _, source := range t.Next.Sources {
				o.note(o.numbers[source])
			}
		}
	}
	return summary{o.text.String(), o.integers}
}

func (o *summariser) note(items ...any) {
	for _, item := range items {
		fmt.Fprintf(&o.text, "%#v ", item)
	}
}

func (o *summariser) keep(all ...*poly.Int) {
	o.note(len(all))
	for _, x := range all {
		o.integers = append(o.integers, summarised{x, o.pool.True})
	}
}

func (o *summariser) event(e *tracer.Event) {
	o.note(e.Kind, e.Name, e.Text, e.Index, e.Cluster, e.Threads, e.Shared, e.Types, e.IsCooperative, e.IsAsync, e.Names, e.Form, e.Paths)
	o.keep(o.forms.integers(e.Grid[:], e.GridOf)...)
	o.value(&tracer.Value{List: e.Args})
	o.value(&tracer.Value{List: e.Results})
	for i := range e.Outs {
		o.view(&e.Outs[i])
	}
}

func (o *summariser) value(v *tracer.Value) {
	if v == nil {
		o.note(nil)
		return
	}
	o.note(v.Type, len(v.List), v.Text != nil)
	for _, view := range []*tracer.View{v.Tensor, v.Scalar, v.Address} {
		o.view(view)
	}
	for _, item := range v.List {
		o.value(item)
	}
	if v.Text != nil {
		o.note(*v.Text)
	} else if v.Type != "" {
		o.scalar(o.number(v))
	}
}

func (o *summariser) scalar(number value) {
	switch x := number.(type) {
	case *poly.Int:
		o.keep(x)
	case *realNumber:
		o.note(x.op, x.constant)
		if x.integer != nil {
			o.keep(x.integer)
		}
		for _, arg := range x.args {
			o.scalar(arg)
		}
	default:
		o.note(x)
	}
}

func (o *summariser) view(v *tracer.View) {
	if v == nil {
		o.note(nil)
		return
	}
	if o.numbers[v.Storage] == 0 {
		o.numbers[v.Storage] = len(o.numbers) + 1
		o.storage(o.trace.Storages[v.Storage])
	}
	o.note(o.numbers[v.Storage], v.Type)
	dims := o.forms.integers(v.Dims, v.DimsOf)
	o.keep(dims...)
	o.keep(o.integer(v.Offset, v.OffsetOf))
	for i, stride := range o.forms.integers(v.Strides, v.StridesOf) {
		o.integers = append(o.integers, summarised{stride, o.pool.One.LT(dims[i])})
	}
}

func (o *summariser) storage(s *tracer.Storage) {
	o.note(s.Type, s.Host, s.Declared, s.Data, s.Result, s.Refusal, s.Addresses != nil, s.Implicit != nil)
	o.keep(o.integer(s.Bytes, s.BytesOf))
	if w := s.Weight; w != nil {
		o.note(w.Name, w.Order, w.Statistic, w.Replaced, w.Bounds, w.Digest)
		o.keep(o.forms.integers(w.Dims, w.DimsOf)...)
		if w.Fill != nil {
			o.note(*w.Fill)
		}
	}
}

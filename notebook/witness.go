package notebook

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"warpproof/notebook/internal/npz"
	"warpproof/notebook/internal/render"
	"warpproof/verifier"
)

func (s *session) showWitness(_ context.Context, c *call) (*output, error) {
	if len(c.operands) > 0 && c.operands[0].Text != "save" {
		return nil, c.end()
	}
	if s.witness == nil {
		return nil, c.Errorf(-1, "there is no counterexample yet: one comes with a verdict of different or unsafe")
	}
	if err := s.requireStanding(c, s.witness, "counterexample"); err != nil {
		return nil, err
	}
	if len(c.operands) == 0 {
		return documentOutput(render.Witness(s.witness.report, s.witness.context)), nil
	}
	c.operands = c.operands[1:]
	return s.saveWitness(c)
}

func (s *session) saveWitness(c *call) (*output, error) {
	file, err := c.take("the file")
	if err != nil {
		return nil, err
	}
	if err := c.end(); err != nil {
		return nil, err
	}
	path, err := s.savePath(c, file, ".npz")
	if err != nil {
		return nil, err
	}

	tensors := witnessTensors(s.witness.report)
	var names []string
	for _, t := range tensors {
		if !wasKept(t) {
			return nil, c.Errorf(-1, "%s was too large to keep: ask the question again at smaller sizes", t.Name)
		}
		names = append(names, t.Name)
	}
	data, err := npz.Encode(tensors)
	if err == nil {
		err = saveWhole(path, data)
	}
	if err != nil {
		return nil, c.Errorf(file.Start, "cannot write %s: %v", path, cause(err))
	}
	return &output{text: fmt.Sprintf("Saved %s in %s.", strings.Join(names, ", "), file.Text)}, nil
}

func wasKept(t verifier.Tensor) bool {
	return t.Data != nil || t.Integers != nil || t.Offsets != nil || slices.Contains(t.Dims, 0)
}

// witnessTensors lists the inputs, then the outputs under names such as "opt.y", and then the orders of blocks.
func witnessTensors(r *verifier.Report) []verifier.Tensor {
	tensors := slices.Clone(r.Witness.Inputs)
	for side, program := range slices.Compact(slices.Clone(r.Programs)) {
		for _, t := range r.Witness.Outputs[side] {
			t.Name = program + "." + t.Name
			tensors = append(tensors, t)
		}
	}
	taken := map[string]bool{}
	for _, o := range r.Witness.Orders {
		name := fmt.Sprintf("%s.launch-%d", o.Program, o.Launch) // no result has a hyphen in its name
		for taken[name] {                                        // a program was compared with itself
			name += "-again"
		}
		taken[name] = true
		tensors = append(tensors, orderTensors(name, o)...)
	}
	return tensors
}

// orderTensors has the blocks, their count, and each flag that is set.
func orderTensors(name string, o verifier.Order) []verifier.Tensor {
	blocks := verifier.Tensor{Name: name + ".blocks", Type: "i32", Dims: []int64{int64(len(o.Blocks)), 3}}
	for _, b := range o.Blocks {
		blocks.Integers = append(blocks.Integers, int64(b[0]), int64(b[1]), int64(b[2]))
	}
	tensors := []verifier.Tensor{blocks, {Name: name + ".count", Type: "i64", Integers: []int64{o.Count}}}
	addFlag := func(flag string, isSet bool) {
		if isSet {
			tensors = append(tensors, verifier.Tensor{Name: name + "." + flag, Type: "bool", Integers: []int64{1}})
		}
	}
	addFlag("interleaved", o.Interleaved)
	addFlag("reversed_threads", o.ReversedThreads)
	addFlag("stale", o.Stale)
	return tensors
}

package forall

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"warpproof/internal/poly"
	"warpproof/shapes"
)

// A Stretch is three choices of sizes that differ in one, by equal steps up to the top of its range.
type Stretch struct {
	Size      string
	Instances [3]shapes.Instance
}

// Stretches returns some for each size that has room for them, the longest range first. The other sizes are those of a sample.
func Stretches(spec *shapes.Spec, sample map[string]int64) (all []Stretch) {
	families, _ := spec.Families(nil) // with too many, there is no proof either
	if len(families) == 0 {
		return nil
	}
	variables := slices.Clone(families[0].Variables)
	slices.SortStableFunc(variables, func(a, b *poly.Atom) int { return cmp.Compare(b.High.Int64()*b.Unit, a.High.Int64()*a.Unit) })
	for _, v := range variables {
		var others string
		for _, other := range variables {
			if other != v {
				others += fmt.Sprintf(" %s=%d", other.Name, sample[other.Name])
			}
		}
		// A step must be a multiple of every tile. Those are mostly powers of two, or three times one.
		quarter := int64(1) << bits.Len64(v.High.Uint64()/8)
		for _, step := range []int64{quarter, quarter / 4 * 3} {
			if own, ok := stretchBy(spec, v, step, others); ok {
				all = append(all, own)
			}
		}
	}
	return all
}

func stretchBy(spec *shapes.Spec, v *poly.Atom, step int64, others string) (s Stretch, ok bool) {
	s.Size = v.Name
	least := v.High.Int64() - int64(len(s.Instances)-1)*step
	if step == 0 || least < v.Low.Int64() {
		return s, false
	}
	for i := range s.Instances {
		narrowed, err := spec.Override(fmt.Sprintf("%s=%d%s", v.Name, (least+int64(i)*step)*v.Unit, others))
		if err != nil {
			return s, false
		}
		s.Instances[i], _ = narrowed.First() // Override has tried it
	}
	return s, true
}

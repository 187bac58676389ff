package causality

// A Span is some accesses of one warp with no synchronization between them. Spans are numbered from 0.
type Span int32

// MaxSpans is how many a Set can tell apart.
const MaxSpans = 1 << (levels * digitBits)

// A Set has some lanes of some spans. It is for one goroutine. It never changes, and shares its parts with the sets that it was made
// from, so a union costs only as much as its operands differ. The zero Set is empty.
type Set struct{ root *branch }

const (
	levels    = 5
	digitBits = 4
	fanOut    = 1 << digitBits
	allLanes  = ^uint32(0)
)

// A branch of the lowest level has lanes, and any other has parts.
type branch struct {
	contents
	// last has the latest operation on it. Sets that differ in a few places mostly repeat those on the rest.
	last struct {
		op            operation
		other, result *branch
	}
}

type contents struct {
	parts [fanOut]*branch
	lanes [fanOut]uint32
}

// whole has the branch of each level that holds everything.
var whole = func() (whole [levels]*branch) {
	for level := range whole {
		whole[level] = new(branch)
		for i := range fanOut {
			if level == 0 {
				whole[level].lanes[i] = allLanes
			} else {
				whole[level].parts[i] = whole[level-1]
			}
		}
	}
	return whole
}()

// Everything has every lane of every span.
var Everything = Set{whole[levels-1]}

func digit(s Span, level int) int { return int(s) >> (level * digitBits) & (fanOut - 1) }

func (s Set) Has(span Span, lane int) bool {
	b := s.root
	for level := levels - 1; level > 0 && b != nil; level-- {
		b = b.parts[digit(span, level)]
	}
	return b != nil && b.lanes[digit(span, 0)]>>lane&1 != 0
}

// Only returns the set of some lanes of one span.
func Only(span Span, lanes uint32) Set {
	path := new([levels]branch)
	path[0].lanes[digit(span, 0)] = lanes
	for level := 1; level < levels; level++ {
		path[level].parts[digit(span, level)] = &path[level-1]
	}
	return Set{&path[levels-1]}
}

// SetOf returns the set of all lanes of some spans.
func SetOf(spans ...Span) (s Set) {
	for _, span := range spans {
		link := &s.root
		for level := levels - 1; ; level-- {
			if *link == nil {
				*link = new(branch)
			}
			if level == 0 {
				break
			}
			link = &(*link).parts[digit(span, level)]
		}
		(*link).lanes[digit(span, 0)] = allLanes
	}
	return s
}

type operation uint8

const (
	union operation = iota
	intersection
	difference
)

func (s Set) Union(other Set) Set { return Set{combine(union, s.root, other.root, levels-1)} }

func (s Set) Intersect(other Set) Set {
	return Set{combine(intersection, s.root, other.root, levels-1)}
}

func (s Set) Without(other Set) Set { return Set{combine(difference, s.root, other.root, levels-1)} }

// Covers reports whether s has all of another set.
func (s Set) Covers(other Set) bool { return covers(s.root, other.root, levels-1) }

func covers(a, b *branch, level int) bool {
	if a == b || b == nil || a == nil || a == whole[level] {
		return a != nil || b == nil
	}
	for i := range fanOut {
		if b.lanes[i]&^a.lanes[i] != 0 || a.parts[i] != b.parts[i] && !covers(a.parts[i], b.parts[i], level-1) {
			return false
		}
	}
	return true
}

// combine returns one of its operands wherever the result equals it.
func combine(op operation, a, b *branch, level int) *branch {
	switch all := whole[level]; {
	case op == difference && (a == b || a == nil || b == all):
		return nil
	case a == b, op != intersection && b == nil, op == union && a == all, op == intersection && (a == nil || b == all):
		return a
	case op == union && (a == nil || b == all), op == intersection && (b == nil || a == all):
		return b
	}
	if a.last.other == b && a.last.op == op {
		return a.last.result
	}
	var result contents
	for i := range fanOut {
		switch {
		case level > 0:
			if a.parts[i] != nil || b.parts[i] != nil {
				result.parts[i] = combine(op, a.parts[i], b.parts[i], level-1)
			}
		case op == union:
			result.lanes[i] = a.lanes[i] | b.lanes[i]
		case op == intersection:
			result.lanes[i] = a.lanes[i] & b.lanes[i]
		default:
			result.lanes[i] = a.lanes[i] &^ b.lanes[i]
		}
	}
	combined := result.shared(a, b)
	if level > 0 && a != whole[level] { // which all goroutines share
		a.last.op, a.last.other, a.last.result = op, b, combined
	}
	return combined
}

func (c *contents) shared(first, second *branch) *branch {
	switch *c {
	case first.contents:
		return first
	case second.contents:
		return second
	case contents{}:
		return nil
	}
	return &branch{contents: *c}
}

// within returns s with only some lanes of each span.
func (s Set) within(lanes uint32) Set {
	if lanes == allLanes {
		return s
	}
	return Set{restrict(s.root, lanes, levels-1)}
}

func restrict(b *branch, lanes uint32, level int) *branch {
	if b == nil || b == whole[level] {
		return b
	}
	var result contents
	for i := range fanOut {
		result.lanes[i], result.parts[i] = b.lanes[i]&lanes, restrict(b.parts[i], lanes, max(level-1, 0))
	}
	return result.shared(b, b)
}

package ir

import (
	"slices"

	"warpproof/internal/lazy"
	"warpproof/internal/ptx"
	"warpproof/verifier/internal/term"
)

var _ = define(Plain, map[string]func(*decoder){
	"ld":       decodeLd,
	"ldu":      decodeLd,
	"st":       decodeSt,
	"isspacep": decodeIsspacep,
	"createpolicy": func(d *decoder) {
		skip(d)
		d.operands(1, 2, 3, 4)
		d.result(ptxTypes["b64"], Zero)
	},
})

var _ = define(Bookkeeping, map[string]func(*decoder){"mov": decodeMov, "cvta": decodeCvta})

var _ = define(Hint, map[string]func(*decoder){
	"prefetch": skip, "prefetchu": skip, "nanosleep": skip,
})

// skip is for an instruction that only affects speed.
func skip(d *decoder) { d.modifiers = d.modifiers[:0] }

func decodeMov(d *decoder) {
	t, o := d.takeType(), d.operands(2)
	to, from := elements(o[0]), elements(o[1])
	part := t.bits() / term.Type(max(len(to), len(from), 1))
	switch {
	case len(to) == 1 && len(from) == 1:
		d.in = &ptx.Instruction{Opcode: d.in.Opcode, Operands: to}
		d.result(t, d.source(from[0], t.whole()))
	case part%8 != 0 || min(len(to), len(from)) != 1:
		d.refuse("with these vectors")
	case len(to) == 1:
		value := d.source(from[0], part)
		for i := term.Type(1); int(i) < len(from); i++ {
			value = d.join(value, i*part, d.source(from[i], part), (i+1)*part)
		}
		d.result(t, value)
	default:
		value := d.source(from[0], t.bits())
		for i, o := range to {
			d.assign(o, ptxType{Type: part}, d.slice(value, t.bits(), i*int(part), part))
		}
	}
}

var cacheHint = lazy.Regexp(`^L[12]::`)

// ignoreHints removes cache operators, and returns how many trailing operands they bring.
func (d *decoder) ignoreHints() int {
	policies := term.Truth(d.has("L2::cache_hint"))
	d.ignore("ca", "cg", "cs", "lu", "cv", "wb", "wt", "nc", "weak", "volatile")
	d.modifiers = slices.DeleteFunc(d.modifiers, cacheHint().MatchString)
	return policies
}

// access decodes [base+offset], for elements of the given size.
func (d *decoder) access(space Space, o ptx.Operand, size int64) Access {
	if o.Kind != ptx.MemoryOperand || len(o.Elements) != 1 {
		d.refuse("with this address")
	}
	base, at := o.Elements[0], Access{Space: space, Width: term.B64, Offset: o.Offset, Size: size}
	switch {
	case base.Kind == ptx.RegisterOperand:
		at.Width = d.Widths[base.Index]
	case base.Kind == ptx.VariableOperand && SpaceOf(base.Variable) >= Shared && (space == Generic || SpaceOf(base.Variable) == Shared):
		at.Space = SpaceOf(base.Variable)
	}
	at.ReachesCluster = slices.Contains(d.in.Modifiers, "shared::cluster")
	if at.Width < term.B32 || at.Width < term.B64 && at.Space < Shared {
		d.refuse("with a short address")
	}
	if slices.Contains(d.in.Modifiers, "volatile") {
		at.Order, at.Scope = Volatile, SystemScope
	}
	at.Base = d.source(base, at.Width)
	return at
}

// vector returns the elements of an operand, of which there must be as many as .vN says.
func (d *decoder) vector(o ptx.Operand) []ptx.Operand {
	if count := map[string]int{"": 1, "v2": 2, "v4": 4, "v8": 8}[d.take("v2", "v4", "v8")]; len(elements(o)) != count {
		d.refuse("with a vector of another length")
	}
	return elements(o)
}

// plainAccess is access for a load, which may acquire, or a store, which may release. One that is relaxed is as strong
// as a volatile one, within its scope.
func (d *decoder) plainAccess(o ptx.Operand, size int64, ordering string) Access {
	at := d.access(d.takeSpace(), o, size)
	switch d.take("relaxed", ordering) {
	case "relaxed":
		at.Order, at.Scope = Volatile, takeFrom(d, scopes, SystemScope)
	case ordering:
		at.Order, at.Scope = orders[ordering], takeFrom(d, scopes, SystemScope)
	}
	return at
}

func (d *decoder) takeMemoryType() ptxType {
	t := d.takeType()
	if t.size() == 0 {
		d.refuse("for this type")
	}
	return t
}

func decodeLd(d *decoder) {
	o := d.operands(2 + d.ignoreHints())
	t := d.takeMemoryType()
	at, isUniform := d.plainAccess(o[1], t.size(), "acquire"), d.in.Opcode == "ldu"
	to, finish := d.destinations(d.vector(o[0]), t, at.Base)
	d.emit(&Load{at, to, isUniform || slices.Contains(d.in.Modifiers, "nc"), isUniform})
	finish()
}

func decodeSt(d *decoder) {
	isAsync := d.has("async")
	o := d.operands(2 + term.Truth(isAsync) + d.ignoreHints())
	t := d.takeMemoryType()
	op := &Store{Access: d.plainAccess(o[0], t.size(), "release")}
	if isAsync && op.Order == Release {
		d.refuse("with .release")
	}
	for _, element := range d.vector(o[1]) {
		if element.Kind == ptx.IntegerOperand {
			op.Values = append(op.Values, d.source(element, t.bits()))
		} else {
			op.Values = append(op.Values, d.source(element, t.whole()))
		}
	}
	if isAsync {
		d.emit(&StoreAsync{*op, *d.signal(op.Space, o[2])})
	} else {
		d.emit(op)
	}
}

func decodeCvta(d *decoder) {
	toSpace, space, t := d.has("to"), d.takeSpace(), d.takeType()
	if t.Type != term.B64 {
		d.refuse("for this type")
	}
	switch from := d.operands(2)[1]; {
	case space < Shared:
		d.result(t, d.source(from, term.B64))
	case !toSpace && from.Kind == ptx.VariableOperand && SpaceOf(from.Variable) == Local:
		op := d.addressOf(from.Variable, from.Offset)
		op.IsGeneric = true
		d.result(t, d.produce(op))
	default:
		d.result(t, d.produce(&ConvertAddress{Move{From: d.source(from, term.B64)}, space, toSpace}))
	}
}

func decodeIsspacep(d *decoder) {
	address, name := d.sources(1, term.B64)[0], d.need("shared", "shared::cta", "shared::cluster", "local", "global")
	d.result(ptxTypes["pred"], d.produce(&InSpace{Move{From: address}, spaces[name], name == "shared::cluster"}))
}

var _ = define(Plain, map[string]func(*decoder){"cp": decodeCp})

func decodeCp(d *decoder) {
	if slices.Contains(d.modifiers, "bulk") {
		d.bulk()
		return
	}
	d.need("async")
	switch d.take("commit_group", "wait_group", "wait_all", "mbarrier") {
	case "mbarrier":
		d.need("arrive")
		d.need("b64")
		d.emit(&TrackCopies{Mbarrier{At: d.access(d.takeSpace(), d.operands(1)[0], 8)}, d.has("noinc")})
	case "commit_group":
		d.emit(&CommitCopies{})
	case "wait_all":
		d.emit(&CommitCopies{})
		d.emit(&AwaitCopies{})
	case "wait_group":
		d.emit(&AwaitCopies{Pending: d.immediate(d.operands(1)[0])})
	default:
		d.copyAsync()
	}
}

func (d *decoder) immediate(o ptx.Operand) int64 {
	if o.Kind != ptx.IntegerOperand {
		d.refuse("with a register for a constant")
	}
	return int64(o.Bits)
}

func (d *decoder) copyAsync() {
	policies := d.ignoreHints()
	d.need("shared", "shared::cta")
	d.need("global")
	o := d.operands(3+policies, 4+policies)
	size := d.immediate(o[2])
	if size != 16 && (size != 4 && size != 8 || slices.Contains(d.in.Modifiers, "cg")) {
		d.refuse("for %d bytes", size)
	}
	valid := d.constant(uint64(size))
	if len(o) == 4+policies {
		if o[3].Kind == ptx.RegisterOperand && d.Widths[o[3].Index] == term.Pred {
			valid = d.choose(term.B32, d.source(o[3], term.Pred), Zero, valid)
		} else {
			valid = d.source(o[3], term.B32)
		}
	}
	from := d.access(Global, o[1], size)
	source := d.op(term.Add, term.B64, from.Base, d.constant(uint64(from.Offset)))
	d.emit(&CopyAsync{d.access(Shared, o[0], size), source, valid})
}

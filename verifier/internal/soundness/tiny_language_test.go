package soundness

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A tinyKernel is small enough to run under every schedule. Its text has a step on each line, or between semicolons:
//
//	global flag[B]                     an array of zeros. An "output" is one that is compared
//	scratch part[2]                    an array that nothing has written, as a "shared" one is too
//	r0 = r1 + x                        the registers r0 to r3 start at 0, and x is the one input
//	r0 = ld part[b]                    also st, atom and red, with PTX's operations, orders and scopes
//	r0 = ld.volatile flag[0] until r0  repeats the access until the condition holds
//	fence.acq_rel.gpu, membar.cta, bar
//	if t == 0, else, while r0 < B, end, assert r0 == 1
//
// Expressions mean the same in C and in Go. They may use the block b of B, and the thread t of T.
type tinyKernel struct {
	text            string
	blocks, threads int
	spacing         int // on the GPU, thread t is thread t*spacing, and those between exit at once
	arrays          []*tinyArray
	steps           []tinyStep
}

type tinyArray struct {
	name, space string
	length      int
}

type tinyStep struct {
	line     string
	verb     string // "set", or the first word: ld, st, atom, red, fence, bar, if, else, while, end or assert
	update   string // add, exch, cas, inc or max
	order    string // empty for a weak access
	scope    string
	isPTX    bool // it is spelt in PTX, and not with one of CUDA's functions
	register int  // that it sets, or -1
	array    *tinyArray
	index    ast.Expr
	operands []ast.Expr
	until    ast.Expr
	target   int // the step to which control may jump
}

func (s *tinyStep) isStrong() bool { return s.order != "" }
func (s *tinyStep) isWide() bool   { return s.scope == "gpu" || s.scope == "sys" }
func (s *tinyStep) acquires() bool {
	return s.order == "acquire" || s.order == "acq_rel" || s.order == "sc"
}
func (s *tinyStep) releases() bool {
	return s.order == "release" || s.order == "acq_rel" || s.order == "sc"
}

var (
	tinyDeclaration = regexp.MustCompile(`^(global|output|scratch|shared) (\w+)\[(.*)\]$`)
	tinyStatement   = regexp.MustCompile(`^(?:r(\d) = )?(?:(ld|st|atom|red|fence|membar|bar|if|else|while|end|assert)\b([\w.]*) ?)?` +
		`(?:(\w+)\[(.*)\],? ?)?(.*?)(?: ?until (.*))?$`)
)

func tinyLines(text string) (lines []string) {
	for line := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == '\n' || c == ';' }) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

// parseTiny panics on a malformed text, which only a mistake in these tests can make.
func parseTiny(text string, blocks, threads, spacing int) *tinyKernel {
	k := &tinyKernel{text: text, blocks: blocks, threads: threads, spacing: spacing}
	for _, line := range tinyLines(text) {
		if m := tinyDeclaration.FindStringSubmatch(line); m != nil {
			length := k.evaluate(parseExpression(m[3]), 0, nil)
			k.arrays = append(k.arrays, &tinyArray{name: m[2], space: m[1], length: int(length.constant)})
		} else {
			k.steps = append(k.steps, k.parseStep(line))
		}
	}
	k.linkJumps()
	return k
}

func (k *tinyKernel) parseStep(line string) tinyStep {
	m := tinyStatement.FindStringSubmatch(line)
	s := tinyStep{line: line, verb: m[2], register: -1, index: parseExpression(m[5]), until: parseExpression(m[7])}
	if m[1] != "" {
		s.register = int(m[1][0] - '0')
	}
	if m[4] != "" {
		s.array = k.arrays[slices.IndexFunc(k.arrays, func(a *tinyArray) bool { return a.name == m[4] })]
	}
	for operand := range strings.FieldsFuncSeq(m[6], func(c rune) bool { return c == ',' }) {
		s.operands = append(s.operands, parseExpression(operand))
	}
	switch s.verb {
	case "":
		s.verb = "set"
	case "membar":
		s.verb, s.order = "fence", "sc"
	case "atom", "red":
		s.order, s.scope, s.isPTX = "relaxed", "gpu", s.verb == "red"
	}
	for _, word := range strings.Split(m[3], ".")[1:] {
		switch word {
		case "cta", "gpu", "sys":
			s.scope = word
		case "relaxed", "acquire", "release", "acq_rel", "sc":
			s.order, s.isPTX = word, true
		case "volatile":
			s.order, s.scope = "relaxed", "sys"
		default:
			s.update = word
		}
	}
	return s
}

func (k *tinyKernel) linkJumps() {
	var open []int
	for i := range k.steps {
		s := &k.steps[i]
		if s.verb == "else" || s.verb == "end" {
			start := open[len(open)-1]
			open = open[:len(open)-1]
			k.steps[start].target, s.target = i+1, i+1
			if k.steps[start].verb == "while" {
				s.target = start
			}
		}
		if s.verb == "if" || s.verb == "else" || s.verb == "while" {
			open = append(open, i)
		}
	}
}

func parseExpression(text string) ast.Expr {
	if text == "" {
		return nil
	}
	e, err := parser.ParseExpr(text)
	if err != nil {
		panic(fmt.Errorf("%q: %w", text, err))
	}
	return e
}

// A tinyValue is constant + perInput*x, so one run speaks for every input.
type tinyValue struct {
	constant, perInput     int32
	isUnwritten, isUnknown bool // it comes from memory that nothing wrote; it is not linear in x
}

func (v tinyValue) isNumber() bool { return v == tinyValue{constant: v.constant} }

func (k *tinyKernel) evaluate(e ast.Expr, thread int, registers *[4]tinyValue) tinyValue {
	number := func(n int) tinyValue { return tinyValue{constant: int32(n)} }
	switch e := e.(type) {
	case *ast.ParenExpr:
		return k.evaluate(e.X, thread, registers)
	case *ast.BinaryExpr:
		return combine(e.Op, k.evaluate(e.X, thread, registers), k.evaluate(e.Y, thread, registers))
	case *ast.BasicLit:
		n, _ := strconv.Atoi(e.Value)
		return number(n)
	case *ast.Ident:
		if i := strings.Index("btBT", e.Name); i >= 0 {
			return number([]int{thread / k.threads, thread % k.threads, k.blocks, k.threads}[i])
		} else if e.Name == "x" {
			return tinyValue{perInput: 1}
		}
		return registers[e.Name[1]-'0']
	}
	panic("cannot evaluate " + types.ExprString(e))
}

func combine(op token.Token, u, v tinyValue) tinyValue {
	a, b := u.constant, v.constant
	switch {
	case (u.isUnwritten || v.isUnwritten) && op == token.ADD:
		return tinyValue{isUnwritten: true}
	case u.isUnwritten || v.isUnwritten || u.isUnknown || v.isUnknown:
		return tinyValue{isUnknown: true}
	case op == token.ADD:
		return tinyValue{constant: a + b, perInput: u.perInput + v.perInput}
	case op == token.SUB:
		return tinyValue{constant: a - b, perInput: u.perInput - v.perInput}
	case op == token.MUL && (u.isNumber() || v.isNumber()):
		return tinyValue{constant: a * b, perInput: a*v.perInput + b*u.perInput}
	case !u.isNumber() || !v.isNumber() || op == token.REM && b == 0:
		return tinyValue{isUnknown: true}
	case op == token.REM:
		return tinyValue{constant: a % b}
	}
	truths := [...]bool{
		token.EQL: a == b, token.NEQ: a != b, token.LSS: a < b, token.GTR: a > b, token.LEQ: a <= b, token.GEQ: a >= b,
		token.LAND: a != 0 && b != 0, token.LOR: a != 0 || b != 0,
	}
	return tinyValue{constant: int32(holds(truths[op]))}
}

// updated is what a store or an atomic leaves in place of old.
func (s *tinyStep) updated(old tinyValue, operands []tinyValue) tinyValue {
	v := operands[0]
	switch {
	case s.update == "" || s.update == "exch":
		return v
	case s.update == "add":
		return combine(token.ADD, old, v)
	case !old.isNumber() || !v.isNumber():
		return tinyValue{isUnknown: true}
	case s.update == "cas" && old == v:
		return operands[1]
	case s.update == "cas":
		return old
	case s.update == "max":
		return tinyValue{constant: max(old.constant, v.constant)}
	case uint32(old.constant) >= uint32(v.constant): // inc
		return tinyValue{}
	}
	return tinyValue{constant: old.constant + 1}
}

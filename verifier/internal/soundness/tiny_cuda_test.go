package soundness

import (
	"fmt"
	"go/types"
	"strings"
	"testing"

	"warpproof/cudaparse"
	"warpproof/verifier"
)

// A tinyQuestion is a tiny kernel as the verifier sees it.
type tinyQuestion struct {
	shapes, source, launch     string
	reference, referenceLaunch string // empty for %check
}

func (k *tinyKernel) question() (q tinyQuestion) {
	var outputs, scratch, parameters, arguments, shared string
	for _, a := range k.arrays {
		tensor := fmt.Sprintf("%s:i32[%d]", a.name, a.length)
		switch a.space {
		case "shared":
			shared += fmt.Sprintf("  __shared__ int %s[%d];\n", a.name, a.length)
			continue
		case "output":
			outputs += " " + tensor + "=0"
		case "global":
			scratch += tensor + "=0; "
		case "scratch":
			scratch += tensor + "; "
		}
		parameters += ", int* " + a.name
		arguments += ", " + a.name
	}
	q.shapes = "in:i32[1]=0..1000"
	if outputs != "" {
		q.shapes += " ->" + outputs
	}
	q.launch = fmt.Sprintf("%sk<<<%d, %d>>>(in%s)", scratch, k.blocks, k.threads*k.spacing, arguments)
	q.source = fmt.Sprintf(`__global__ void k(const int* in%s) {
%s  if (threadIdx.x %% %d) return;
  const int b = blockIdx.x, t = threadIdx.x / %[3]d, B = gridDim.x, T = %d, x = *in;
  int r0 = 0, r1 = 0, r2 = 0, r3 = 0;
`, parameters, shared, k.spacing, k.threads)
	depth := 1
	for _, s := range k.steps {
		line := s.inCUDA()
		depth -= holds(strings.HasPrefix(line, "}"))
		q.source += strings.Repeat("  ", depth) + line + "\n"
		depth += holds(strings.HasSuffix(line, "{"))
	}
	q.source += "}\n"
	return q
}

// against returns the question whether the kernel always leaves these values in its outputs.
func (k *tinyKernel) against(result []tinyValue) tinyQuestion {
	q := k.question()
	var parameters, arguments, body string
	for _, a := range k.arrays {
		if a.space != "output" {
			continue
		}
		parameters += ", int* " + a.name
		arguments += ", " + a.name
		for i, v := range result[:a.length] {
			body += fmt.Sprintf("  %s[%d] = %d * *in + %d;\n", a.name, i, v.perInput, v.constant)
		}
		result = result[a.length:]
	}
	q.reference = fmt.Sprintf("__global__ void k(const int* in%s) {\n%s}\n", parameters, body)
	q.referenceLaunch = "k<<<1, 1>>>(in" + arguments + ")"
	return q
}

func (s *tinyStep) inCUDA() string {
	var operands []string
	for _, e := range s.operands {
		operands = append(operands, types.ExprString(e))
	}
	switch s.verb {
	case "set":
		return fmt.Sprintf("r%d = %s;", s.register, operands[0])
	case "if", "while":
		return fmt.Sprintf("%s (%s) {", s.verb, operands[0])
	case "else":
		return "} else {"
	case "end":
		return "}"
	case "assert":
		return fmt.Sprintf("if (!(%s)) __trap();", operands[0])
	case "bar":
		return "__syncthreads();"
	case "fence":
		if s.isPTX {
			return fmt.Sprintf(`asm volatile("fence.%s.%s;" ::: "memory");`, s.order, s.scope)
		}
		return "__threadfence" + scopeSuffixes[s.scope] + "();"
	}
	spell := s.accessInC
	if s.isPTX {
		spell = s.accessInPTX
	}
	access := spell(fmt.Sprintf("%s[%s]", s.array.name, types.ExprString(s.index)), operands)
	if s.until != nil {
		return fmt.Sprintf("do %s while (!(%s));", access, types.ExprString(s.until))
	}
	return access
}

var (
	scopeSuffixes = map[string]string{"cta": "_block", "sys": "_system"}
	atomicNames   = map[string]string{"add": "Add", "exch": "Exch", "cas": "CAS", "inc": "Inc", "max": "Max"}
	atomicTypes   = map[string]string{"add": "s32", "exch": "b32", "cas": "b32", "inc": "u32", "max": "s32"}
)

func (s *tinyStep) accessInC(place string, operands []string) string {
	if s.verb == "atom" {
		pointer := "&" + place
		if s.update == "inc" {
			pointer = "(unsigned*)" + pointer
		}
		return fmt.Sprintf("r%d = atomic%s%s(%s, %s);",
			s.register, atomicNames[s.update], scopeSuffixes[s.scope], pointer, strings.Join(operands, ", "))
	}
	if s.isStrong() {
		place = "*(volatile int*)&" + place
	}
	if s.verb == "ld" {
		return fmt.Sprintf("r%d = %s;", s.register, place)
	}
	return fmt.Sprintf("%s = %s;", place, operands[0])
}

func (s *tinyStep) accessInPTX(place string, operands []string) string {
	text, output, inputs := fmt.Sprintf("%s.%s.%s.b32 ", s.verb, s.order, s.scope), "", fmt.Sprintf(`"l"(&%s)`, place)
	if s.update != "" {
		text = fmt.Sprintf("%s.%s.%s.%s.%s ", s.verb, s.order, s.scope, s.update, atomicTypes[s.update])
	}
	if s.register >= 0 {
		text, output = text+"%0, ", fmt.Sprintf(`"=r"(r%d)`, s.register)
	}
	address := holds(s.register >= 0)
	text += fmt.Sprintf("[%%%d]", address)
	for i, operand := range operands {
		text += fmt.Sprintf(", %%%d", address+1+i)
		inputs += fmt.Sprintf(`, "r"(int(%s))`, operand)
	}
	return fmt.Sprintf(`asm volatile("%s;" : %s : %s : "memory");`, text, output, inputs)
}

// String is the question as a script, for `warpproof run`.
func (q tinyQuestion) String() string {
	script := fmt.Sprintf("%%shapes %s\n%%%%cuda opt\n%s%%launch opt %s\n", q.shapes, q.source, q.launch)
	if q.reference == "" {
		return script + "%check opt\n"
	}
	return script + fmt.Sprintf("%%%%cuda ref\n%s%%launch ref %s\n%%equiv ref opt\n", q.reference, q.referenceLaunch)
}

func (q tinyQuestion) ask(t *testing.T, options verifier.Options) (report *verifier.Report) {
	t.Helper()
	spec, _ := specOf(t, q.shapes)
	p := programOf(t, cudaparse.CUDA, q.source, q.launch)
	var err error
	if q.reference == "" {
		report, err = verifier.Check(t.Context(), spec, p, options)
	} else {
		reference := programOf(t, cudaparse.CUDA, q.reference, q.referenceLaunch)
		reference.Source.Name = "ref"
		report, err = verifier.Equiv(t.Context(), spec, reference, p, options)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, q)
	}
	return report
}

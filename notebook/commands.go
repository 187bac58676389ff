package notebook

import (
	"context"
	"strings"

	"warpproof/cudaparse"
	"warpproof/internal/lists"
	"warpproof/notebook/internal/cell"
	"warpproof/notebook/internal/paste"
	"warpproof/shapes"
	"warpproof/verifier"
)

// A command is one row of the table that scanning, running, help and completion all read.
type command struct {
	name     string // with its percent signs; two mean that it has a body
	operands string // for help
	summary  string
	details  string
	options  []option // nil if the command reads its own arguments

	run func(*session, context.Context, *call) (*output, error)
	// compiles marks a command that only defines something and validates it.
	compiles bool
	// defines tells what a command is to define, even if it cannot run. It is nil if nothing.
	defines func(*cell.Command) subject
	// isQuestion marks a command that gives a verdict.
	isQuestion bool
	// suggest completes an operand, given those before it and what is typed of it.
	suggest func(s *session, before []string, typed string) []string
}

type option struct {
	name    string
	value   string // what follows it, for help; empty for a switch
	summary string
	choices []string
	// suggest completes a value that is not one of some fixed choices.
	suggest func(s *session, typed string) []string
}

var commands []*command

// The table is filled here, because %help both is in it and reads it.
func init() {
	arch := option{name: "--arch", value: "sm_90", summary: "the target; sm_80 by default"}
	ptxOptions := []option{arch}
	cudaOptions := []option{
		{name: "-D", value: "X=1", summary: "define a macro"},
		{name: "-I", value: "DIR", summary: "look for headers in DIR", suggest: (*session).files},
		arch,
	}
	const redefinition = "Defining a name again replaces its source and keeps its %launch.\n" +
		"If that fails, questions refuse the name until it is defined again. The source may be a pasted Markdown answer."
	const outdated = "It is refused once its programs, launches or shapes change, or a later question about them has another outcome."
	const fromFile = "$VARIABLES in FILE are expanded, and a relative path starts at the notebook or script."
	source := func(name string, language cudaparse.Language, options []option, note string) *command {
		cmd := &command{name: name, options: options, run: define(language), compiles: true, defines: definesSource}
		if strings.HasPrefix(name, "%%") {
			text := strings.Replace(paste.LanguageName(language), "CUDA", "CUDA C++", 1)
			cmd.operands, cmd.suggest = "NAME", suggestPrograms(1, nil)
			cmd.summary, cmd.details = "Define a program from the "+text+" on the lines below.", note+redefinition
			return cmd
		}
		cmd.operands, cmd.suggest = "NAME FILE", suggestPrograms(1, (*session).files)
		cmd.summary, cmd.details = "Define a program from a "+paste.LanguageName(language)+" file.", fromFile+"\n"+redefinition
		if note != "" {
			cmd.details = note + redefinition + "\n" + fromFile
		}
		return cmd
	}
	python := func(name string) *command {
		return source(name, cudaparse.Python, ptxOptions, "It may mix PyTorch operations, Triton kernels and load_inline extensions,\n"+
			"or be a file that torch.compile wrote. A branch on data is followed each way that the declared ranges allow.\n")
	}

	commands = []*command{
		{
			name: "%shapes", operands: "SIZES INPUTS [-> OUTPUTS]", run: (*session).declareShapes, defines: definesShapes,
			summary: "Declare sizes, inputs and outputs, in place of the last %shapes.",
			details: `  %shapes M=64 K=1,33 A:f32[M,K] x:f32[K] -> y:f32[M]

  N=1000  G=cdiv(N,64)       an integer size
  N=1,33  N=32..512:32       each of a list; a range, with an optional step
  where K % 32 == 0          only the sizes that meet a condition, such as R*C < 1<<31
  eps=1e-5                   a real constant
  alpha:f32                  a scalar with any value
  x:f32[M,N]                 a row-major tensor with any values
  i:i64[N]=0..99 distinct    no two alike; or sorted, or offsets, which rise from 0 to 99
  a:f32[N,N] lower           0 above the diagonal; or upper, or symmetric
  x:f32[M,N] strides[1,M]+4  an input that is a view, with its offset if it has one
  y:f32[N]=0                 one that starts filled
  i:i32[N]=0..V-1            one whose elements lie in a range
  i:i32[N]=iota  =[3,1,2]    one with these contents

Types: ` + shapes.TypeList() + `.

  %shapes --from NAME [SIZE=VALUE ...] [--shrink]

takes them from the get_inputs of a Python program. --shrink makes its other sizes small,
and follows a proof with the question at the original ones. A VALUE may be a range, for --forall.`,
			suggest: suggestShapes,
		},
		source("%%cuda", cudaparse.CUDA, cudaOptions, ""), source("%%ptx", cudaparse.PTX, ptxOptions, ""),
		source("%cuda", cudaparse.CUDA, cudaOptions, ""), source("%ptx", cudaparse.PTX, ptxOptions, ""),
		python("%%torch"), python("%%triton"), python("%torch"), python("%triton"),
		{
			name: "%launch", operands: "NAME STATEMENT; ...", run: (*session).declareLaunch, compiles: true,
			summary: "Say how a program runs.",
			details: `  k<<<grid, block>>>(x, y+4, N)         a launch; grid and block may be dim3(...)
  k<float,16><<<grid, block, 4096>>>()  with template arguments and dynamic shared bytes
  k[(g0, g1)](x, y, BLOCK=128)          a Triton launch
  f(x, y, N)   y, z = f(x, [2, N])      a call of a host function or of Python
  tmp:f32[64]  tmp:f32[64]=0            scratch memory, which is not compared

Statements run in order. A line that ends in \ continues on the next.
A kernel that calls grid.sync() is launched cooperatively.
With no %launch, ModelNew, Model or the outermost function is called with the names of %shapes.`,
			defines: definesLaunch, suggest: suggestLaunch,
		},
		{
			name: "%equiv", operands: "A B [SIZE=VALUE ...]", run: (*session).equiv, isQuestion: true,
			options: questionOptions("equiv", verifier.Equivalent, verifier.Different, verifier.Unsafe, verifier.Unknown),
			summary: "Ask whether two programs leave the same values, for all inputs.",
			details: `equivalent is a proof, over the real numbers, at the sizes that the report lists.
Infinities, NaN and -0 follow IEEE 754. Declare a range, as in x:f32[N]=-100..100, to have it searched
for an input on which only one program overflows.
With --atol or --rtol, it is a proof that torch.allclose holds in IEEE arithmetic, and the report
ranks the lines by their share of the error. Every float input then needs a range, from %shapes or --range.
different and unsafe come with inputs that were replayed. unknown says what to try.`,
			suggest: suggestPrograms(2, suggestShapeNames),
		},
		{
			name: "%check", operands: "A [SIZE=VALUE ...]", run: (*session).check, isQuestion: true,
			options: questionOptions("check", verifier.Safe, verifier.Unsafe, verifier.Unknown),
			summary: "Ask whether a program is free of races, deadlocks and bad accesses.",
			details: `safe is a proof, at the sizes that the report lists.
unsafe comes with the lines and threads at fault. unknown says what to try.`,
			suggest: suggestPrograms(1, suggestShapeNames),
		},
		{
			name: "%cost", operands: "A [B] [SIZE=VALUE ...]", run: (*session).cost, isQuestion: true,
			options: questionOptions("cost", verifier.Measured, verifier.Unknown),
			summary: "Count memory traffic, bank conflicts, divergence and work, by line.",
			details: "The counts are exact, or bounds where the data decide. The time is a model.",
			suggest: suggestPrograms(2, suggestShapeNames),
		},
		{
			name: "%fix", operands: "A [SIZE=VALUE ...]", run: (*session).fix, isQuestion: true, defines: definesRepair,
			options: append(questionOptions("fix", verifier.Fixed, verifier.NothingToFix, verifier.Unknown),
				option{name: "--as", value: "NAME", summary: "the name of the result; A_fixed by default"},
				option{name: "--against", value: "REF",
					summary: "the program that the result must be equivalent to", suggest: suggestProgramNames}),
			summary: "Find small edits that remove the findings and bank conflicts of a program.",
			details: "It edits CUDA and Triton: barriers, fences, guards and masks. With --against, wrong values are corrected too.\n" +
				"The result is proved, and stored as a new program. One that still has a fault is stored as A_partial.",
			suggest: suggestPrograms(1, suggestShapeNames),
		},
		{
			name: "%witness", operands: "[save FILE.npz]", run: (*session).showWitness,
			summary: "Show the last counterexample, or save it for NumPy.",
			details: `The file has each input under its own name, and what program P left in tensor y as "P.y".` + "\n" +
				`If the order of blocks matters, that of P's second launch is "P.launch-2.blocks".` + "\n" + outdated,
			suggest: suggestWitness,
		},
		{
			name: "%proof", operands: "[save FILE] [ELEMENT]", run: (*session).showProof,
			summary: "Show the last proof for one element, such as y[3], or save it for Coq or Z3.",
			details: `  save FILE.v     a certificate for Coq. Writing it needs no Coq. If coqc is installed,
                  it checks the file, within the question's --timeout. A long loop gets an
                  induction, and after --forall the theorem is for every count of rounds
  save FILE.smt2  an SMT-LIB query whose answer is unsat, written only if Z3 confirms it.
                  Its comments say which tensor element each variable is

` + outdated,
			suggest: suggestProof,
		},
		{name: "%programs", run: (*session).listPrograms, summary: "List what is defined."},
		{name: "%help", operands: "[COMMAND]", run: (*session).help, summary: "Explain a command.", suggest: suggestHelp},
	}
}

// findCommand returns nil if none has the name.
func findCommand(name string) *command {
	cmd, _ := lists.Find(commands, func(cmd *command) bool { return cmd.name == name })
	return cmd
}

func commandNames() []string {
	return lists.Map(commands, func(cmd *command) string { return cmd.name })
}

func scan(text *cell.Text) ([]*cell.Command, error) { return cell.Scan(text, commandNames()) }

func (cmd *command) usage() string { return strings.TrimSpace(cmd.name + " " + cmd.operands) }

func (cmd *command) option(name string) (option, bool) {
	return lists.Find(cmd.options, func(o option) bool { return o.name == name })
}

func (cmd *command) optionNames() []string {
	return lists.Map(cmd.options, func(o option) string { return o.name })
}

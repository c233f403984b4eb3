import Bestfirst.Core.Compat

/-!
Finds the syntax that runs code, or reads a file, while Lean elaborates it.

Generated text may have none, since the user's Lean will elaborate it with no sandbox. Macros are
not expanded: what one of them runs is its author's code.
-/

open Lean

namespace Bestfirst

private def codeKinds : List Name :=
  [``Parser.Tactic.runTac, ``byElab, ``includeStr, ``Parser.Term.unsafe]

/-- The syntax of a library has no kind that we can name, so it is known by its keyword. -/
private def codeKeywords : List String :=
  ["run_conv", "run_cmd", "run_elab", "run_meta", "eval%", "#eval", "#eval!", "#guard", "idbg", "bv_check",
   "polyrith", "#leansearch", "#loogle", "#search", "#statesearch"]

/-- They name a program to start, or a file to write. -/
private def codeOptions : List Name := [`sat.solver, `trace.profiler.output]

private def hasKeyword (keywords : List String) (stx : Syntax) : Bool :=
  stx.getArgs.any fun child => child.isAtom && keywords.contains (trim child.getAtomVal)

private def isCode (stx : Syntax) : Bool :=
  codeKinds.contains stx.getKind || hasKeyword codeKeywords stx ||
    (hasKeyword ["set_option"] stx && codeOptions.contains stx[1].getId)

/-- A tactic may compile its configuration and run it, and `native_decide` does so with its goal. -/
private def evaluatesTerms (stx : Syntax) : Bool :=
  stx.getKind matches .str _ "valConfigItem" || stx.getId == `native || hasKeyword ["config", "native_decide"] stx

/-- Evaluating a term has no effect, unless it has one of these. -/
private def namesEffect (env : Environment) (stx : Syntax) : Bool :=
  stx.isIdent && ((env.find? stx.getId).any (·.isUnsafe) ||
    stx.getId.components.any [`IO, `EIO, `BaseIO, `unsafeIO, `unsafeEIO, `unsafeBaseIO, `unsafeCast].contains)

private def words (text : String) : String :=
  " ".intercalate (((text.map fun c => if c.isWhitespace then ' ' else c).splitOn " ").filter (!·.isEmpty))

private partial def allNodes (stx : Syntax) (found : Array Syntax := #[]) : Array Syntax :=
  stx.getArgs.foldl (fun found child => allNodes child found) (found.push stx)

/-- The code in this syntax of `text`, except for what the user wrote in one of their `own` texts. -/
def generatedCode (env : Environment) (text : String) (own : Array String) (stx : Syntax) : Array Syntax :=
  let nodes := allNodes stx
  let evaluates := nodes.any evaluatesTerms
  let isOwn (node : Syntax) := node.getRange?.any fun range =>
    own.any fun each => (words each).contains (words (slice text range.start range.stop))
  nodes.filter fun node => (isCode node || (evaluates && namesEffect env node)) && !isOwn node

def codeRefusal (code : Syntax) : String :=
  let first := (code.find? fun node => node.isAtom || node.isIdent).getD code
  s!"`{if first.isIdent then first.getId.toString else trim first.getAtomVal}` runs code, which a generated proof may not do"

end Bestfirst

import Bestfirst.Core.Compat

/-!
Declarations as JSON, on their way from the compiler to the checker.

The checker never maps an `.olean` that submitted code could have written: such a file is trusted
memory. Here names, levels and terms are rows of three tables, and a row refers to earlier rows only.
-/

open Lean

namespace Bestfirst.Export

/-- What one command declares. -/
structure Command where
  index : Nat
  /-- The names that stand in its text. -/
  written : List Name
  /-- All its constants, with those that Lean generated. -/
  constants : List Name

/-- The binders that a proof may add to a declaration. -/
inductive AllowedBinders where
  /-- A `where` or `let rec` helper takes what it uses of the outer declaration. -/
  | helper
  /-- Those of `∀ …, True`: the variables of its section. -/
  | «section» (variables : Expr)

/-- The declarations of one environment. -/
structure Group where
  /-- In the order that the kernel needs. -/
  declarations : Array (Name × Declaration)
  commands : Array Command
  allowedBinders : NameMap AllowedBinders
  /-- The axioms that an `axiom` command declares. -/
  writtenAxioms : List Name

/-- An unused section variable can keep a universe metavariable, so sections are compared without universes. -/
def withoutLevels (e : Expr) : Expr :=
  e.replaceLevel fun _ => some .zero

structure Writer where
  names : Std.HashMap Name Nat := {}
  levels : Std.HashMap Level Nat := {}
  terms : Std.HashMap ExprStructEq Nat := {}
  nameRows : Array Json := #[]
  levelRows : Array Json := #[]
  termRows : Array Json := #[]
  visited : NameSet := {}
  declarations : Array Json := #[]

private abbrev WriteM := StateRefT Writer IO

private def row (tag : String) (fields : List Json) : Json := .arr (.str tag :: fields).toArray

private def name (n : Name) : WriteM Json := do
  if let some index := (← get).names[n]? then return index
  let made ← match n with
    | .anonymous => pure (row "anonymous" [])
    | .str p s => pure (row "str" [← name p, s])
    | .num p i => pure (row "num" [← name p, i])
  modifyGet fun w => let i : Nat := w.nameRows.size
    (i, { w with names := w.names.insert n i, nameRows := w.nameRows.push made })

private def level (l : Level) : WriteM Json := do
  if let some index := (← get).levels[l]? then return index
  let made ← match l with
    | .zero => pure (row "zero" [])
    | .succ a => pure (row "succ" [← level a])
    | .max a b => pure (row "max" [← level a, ← level b])
    | .imax a b => pure (row "imax" [← level a, ← level b])
    | .param n => pure (row "param" [← name n])
    | .mvar _ => throw <| .userError "a declaration contains a universe metavariable"
  modifyGet fun w => let i : Nat := w.levelRows.size
    (i, { w with levels := w.levels.insert l i, levelRows := w.levelRows.push made })

private def term (e : Expr) : WriteM Json := do
  if let some index := (← get).terms[ExprStructEq.mk e]? then return index
  let made ← match e with
    | .mdata _ inner => return ← term inner
    | .bvar i => pure (row "bvar" [i])
    | .sort l => pure (row "sort" [← level l])
    | .const n ls => pure (row "const" [← name n, toJson (← ls.mapM level)])
    | .app f a => pure (row "app" [← term f, ← term a])
    | .lam n t b i => pure (row "lam" [← name n, ← term t, ← term b, i.isInstImplicit])
    | .forallE n t b i => pure (row "pi" [← name n, ← term t, ← term b, i.isInstImplicit])
    | .letE n t v b _ => pure (row "let" [← name n, ← term t, ← term v, ← term b])
    | .lit (.natVal n) => pure (row "nat" [toString n])
    | .lit (.strVal s) => pure (row "string" [s])
    | .proj n i s => pure (row "proj" [← name n, i, ← term s])
    | .fvar _ | .mvar _ => throw <| .userError "a declaration is not closed"
  modifyGet fun w => let i : Nat := w.termRows.size
    (i, { w with terms := w.terms.insert ⟨e⟩ i, termRows := w.termRows.push made })

/-- Write a constant of the file, after the file's other constants that it needs. -/
private partial def constant (env : Kernel.Environment) (n : Name) : WriteM Unit := do
  if (← get).visited.contains n then return
  let some info := env.constants.map₂.find? n | return
  modify fun w => { w with visited := w.visited.insert n }
  let needed (e : Expr) := do e.getUsedConstants.forM (constant env); term e
  let headOf (info : ConstantVal) : WriteM (List Json) :=
    return [← name info.name, toJson (← info.levelParams.mapM name), ← needed info.type]
  let head := headOf info.toConstantVal
  let made ← match info with
    | .axiomInfo _ => pure (row "axiom" ((← head) ++ [toJson info.isUnsafe]))
    | .thmInfo v =>
      let skipped := v.value.getLambdaBody.isAppOf ``lcProof  -- see `Skip.lean`
      let value := if skipped then mkApp2 (.const ``sorryAx [.zero]) v.type (toExpr false) else v.value
      pure (row "theorem" ((← head) ++ [← needed value]))
    | .opaqueInfo v => pure (row "opaque" ((← head) ++ [← needed v.value, info.isUnsafe]))
    | .defnInfo v@{ safety := .unsafe, .. } | .defnInfo v@{ safety := .partial, .. } =>
      let block := (n :: v.all).eraseDups.filterMap fun n => if let some (.defnInfo v) := env.find? n then some v else none
      modify fun w => { w with visited := w.visited.insertMany (block.map (·.name)) }
      let members ← block.mapM fun v => return toJson ((← headOf v.toConstantVal) ++ [← needed v.value])
      pure (row "unchecked recursion" [← name n, info.isUnsafe, toJson members])
    | .defnInfo v =>
      let hints : Json := match v.hints with
        | .regular height => height.toNat
        | .abbrev => "abbrev"
        | .opaque => "opaque"
      pure (row "def" ((← head) ++ [← needed v.value, hints]))
    | .quotInfo _ => pure (row "quot" [← name n])
    | .ctorInfo v => return ← constant env v.induct
    | .recInfo v => return ← v.all.forM (constant env)
    | .inductInfo v =>
      let types := v.all.filterMap fun n => (env.find? n).map (·.inductiveVal!)
      modify fun w => { w with visited := w.visited.insertMany (v.all ++ types.flatMap (·.ctors)) }
      let block ← types.mapM fun type => do
        let constructors ← (type.ctors.filterMap env.find?).mapM fun c =>
          return Json.arr #[← name c.name, ← needed c.type]
        return Json.arr #[← name type.name, ← needed type.type, toJson constructors]
      pure (row "inductive" [← name n, toJson (← v.levelParams.mapM name), v.numParams, toJson block, v.isUnsafe])
  modify fun w => { w with declarations := w.declarations.push made }

/-- The commands' constants, with everything of the file that they rest on. -/
def write (env : Kernel.Environment) (commands : Array Command) (allowedBinders : List (Name × AllowedBinders))
    (writtenAxioms : List Name) : IO Json := do
  let names (all : List Name) : WriteM Json := toJson <$> all.mapM name
  let fields : WriteM Json := do
    let commands ← commands.mapM fun command => do
      command.constants.forM (constant env)
      return Json.arr #[command.index, ← names command.written, ← names command.constants]
    let visited := (← get).visited
    let allowedBinders ← (allowedBinders.filter (visited.contains ·.1)).mapM fun
      | (n, .helper) => return Json.arr #[← name n]
      | (n, .section variables) => return Json.arr #[← name n, ← term (withoutLevels variables)]
    return json% { commands: $commands, allowedBinders: $allowedBinders, axioms: $(← names writtenAxioms) }
  let (fields, w) ← fields.run {}
  return fields.mergeObj <| json% { names: $(w.nameRows), levels: $(w.levelRows), terms: $(w.termRows),
                                    declarations: $(w.declarations) }

structure Tables where
  names : Array Name := #[]
  levels : Array Level := #[]
  terms : Array Expr := #[]

private def pick (table : Array α) (index : Json) : Except String α := do
  let some value := table[← index.getNat?]? | throw "a row refers to no earlier row"
  return value

private def picks (table : Array α) (indices : Json) : Except String (List α) := do
  (← indices.getArr?).toList.mapM (pick table)

private def readName (names : Array Name) : List Json → Except String Name
  | [.str "anonymous"] => return .anonymous
  | [.str "str", p, .str s] => return .str (← pick names p) s
  | [.str "num", p, i] => return .num (← pick names p) (← i.getNat?)
  | _ => throw "bad name"

private def readLevel (names : Array Name) (levels : Array Level) : List Json → Except String Level
  | [.str "zero"] => return .zero
  | [.str "succ", a] => return .succ (← pick levels a)
  | [.str "max", a, b] => return .max (← pick levels a) (← pick levels b)
  | [.str "imax", a, b] => return .imax (← pick levels a) (← pick levels b)
  | [.str "param", n] => return .param (← pick names n)
  | _ => throw "bad level"

private def readTerm (t : Tables) : List Json → Except String Expr
  | [.str "app", f, a] => return .app (← pick t.terms f) (← pick t.terms a)
  | [.str "bvar", i] => return .bvar (← i.getNat?)
  | [.str "sort", l] => return .sort (← pick t.levels l)
  | [.str "const", n, ls] => return .const (← pick t.names n) (← picks t.levels ls)
  | [.str "let", n, a, v, b] =>
    return .letE (← pick t.names n) (← pick t.terms a) (← pick t.terms v) (← pick t.terms b) false
  | [.str binder, n, a, b, .bool isInstance] =>
    return (if binder == "lam" then Expr.lam else Expr.forallE) (← pick t.names n)
      (← pick t.terms a) (← pick t.terms b) (if isInstance then .instImplicit else .default)
  | [.str "nat", .str n] => n.toNat?.elim (throw "bad numeral") (pure <| mkRawNatLit ·)
  | [.str "string", .str s] => return mkStrLit s
  | [.str "proj", n, i, s] => return .proj (← pick t.names n) (← i.getNat?) (← pick t.terms s)
  | _ => throw "bad term"

private def readDeclaration (t : Tables) : List Json → Except String (Name × Declaration)
  | [.str "quot", n] => return (← pick t.names n, .quotDecl)
  | [.str "unchecked recursion", n, .bool isUnsafe, .arr block] => do
    let members ← block.toList.mapM fun
      | .arr #[n, ls, type, value] => return {
          name := ← pick t.names n, levelParams := ← picks t.names ls, type := ← pick t.terms type, value := ← pick t.terms value
          hints := .opaque, safety := if isUnsafe then .unsafe else .partial : DefinitionVal }
      | _ => throw "bad definition"
    return (← pick t.names n, .mutualDefnDecl (members.map ({ · with all := members.map (·.name) })))
  | [.str "inductive", n, ls, count, .arr block, .bool isUnsafe] => do
    let types ← block.toList.mapM fun
      | .arr #[n, type, .arr constructors] => do
        let ctors ← constructors.toList.mapM fun
          | .arr #[n, type] => return { name := ← pick t.names n, type := ← pick t.terms type }
          | _ => throw "bad constructor"
        return { name := ← pick t.names n, type := ← pick t.terms type, ctors : InductiveType }
      | _ => throw "bad inductive type"
    return (← pick t.names n, .inductDecl (← picks t.names ls) (← count.getNat?) types isUnsafe)
  | .str kind :: n :: ls :: type :: rest => do
    let head : ConstantVal := ⟨← pick t.names n, ← picks t.names ls, ← pick t.terms type⟩
    Prod.mk head.name <$> match kind, rest with
    | "axiom", [.bool isUnsafe] => return .axiomDecl { head with isUnsafe }
    | "theorem", [v] => return .thmDecl { head with value := ← pick t.terms v }
    | "opaque", [v, .bool isUnsafe] => return .opaqueDecl { head with value := ← pick t.terms v, isUnsafe }
    | "def", [v, hints] => do
      let hints := match hints.getNat? with
        | .ok height => .regular height.toUInt32
        | .error _ => if hints == "abbrev" then .abbrev else .opaque
      return .defnDecl { head with value := ← pick t.terms v, hints, safety := .safe }
    | _, _ => throw "bad declaration"
  | _ => throw "bad declaration"

def read (json : Json) : Except String Group := do
  let rows (field : String) := json.getObjValAs? (Array (List Json)) field
  let mut names : Array Name := #[]
  for fields in ← rows "names" do
    names := names.push (← readName names fields)
  let mut levels : Array Level := #[]
  for fields in ← rows "levels" do
    levels := levels.push (← readLevel names levels fields)
  let mut terms : Array Expr := #[]
  for fields in ← rows "terms" do
    terms := terms.push (← readTerm { names, levels, terms } fields)
  let commands ← (← rows "commands").mapM fun
    | [index, written, constants] =>
      return { index := ← index.getNat?, written := ← picks names written, constants := ← picks names constants }
    | _ => throw "bad command"
  let allowedBinders ← (← rows "allowedBinders").foldlM (init := {}) fun found fields => match fields with
    | [n] => return found.insert (← pick names n) .helper
    | [n, variables] => return found.insert (← pick names n) (.section (← pick terms variables))
    | _ => throw "bad allowedBinders"
  return { declarations := ← (← rows "declarations").mapM (readDeclaration { names, levels, terms })
           commands, allowedBinders, writtenAxioms := ← picks names (← json.getObjVal? "axioms") }

end Bestfirst.Export

import Bestfirst.Shared.Terms

/-!
An index of theorems: a discrimination tree of their statements, and the theorems that each rare symbol suggests.

It is plain data. That of the imports is written to disk once, and every worker maps the same file.
-/

open Lean Meta

namespace Bestfirst.Premises

inductive Use where
  | apply | mp | mpr | rewrite | backward
  /-- Its last hypothesis matches a fact. -/
  | forward
  deriving BEq, Hashable, Inhabited, ToJson

structure Theorem where
  name : Name
  symbols : Array Name
  deriving Inhabited

def symbols (env : Environment) (e : Expr) : Array Name :=
  e.getUsedConstants.filter (!isInstanceCore env ·)

/-- The hashes of a pattern's keys, in preorder. -/
abbrev Path := List UInt64

/-- A theorem, with the pattern for each way to use it. -/
abbrev Row := Theorem × Array (Path × Use)

inductive Trie where
  /-- The rest of the only path that leads here. -/
  | leaf (rest : Path) (entry : Theorem × Use)
  /-- The children are sorted by their keys. -/
  | node (entries : Array (Theorem × Use)) (children : Array (UInt64 × Trie))
  deriving Inhabited

private partial def Trie.of (rows : Array (Path × Theorem × Use)) : Trie :=
  if let #[(rest, entry)] := rows then .leaf rest entry else
    let (ended, going) := rows.partition (·.1.isEmpty)
    let children := (going.groupByKey (·.1.head!)).toArray.qsort (·.1 < ·.1)
    .node (ended.map (·.2)) (children.map fun (key, rows) => (key, .of (rows.map fun (path, entry) => (path.tail, entry))))

private def Trie.child? : Trie → UInt64 → Option Trie
  | .leaf (next :: rest) entry, key => if next == key then some (.leaf rest entry) else none
  | .leaf [] _, _ => none
  | .node _ children, key => (children.binSearch (key, default) (·.1 < ·.1)).map (·.2)

private def Trie.entries : Trie → Array (Theorem × Use)
  | .leaf rest entry => if rest.isEmpty then #[entry] else #[]
  | .node entries _ => entries

/-- The keys of the subterms that have been looked at. -/
abbrev MatchM := StateRefT (Std.HashMap (Expr × Bool) (UInt64 × List Expr)) MetaM

private def keyOf (e : Expr) (root : Bool) : MatchM (UInt64 × List Expr) := do
  if let some known := (← get)[(e, root)]? then return known
  let (key, args) ← withReducible (LazyDiscrTree.MatchClone.getMatchKeyArgs e root)
  let found := (hash key, args.toList.reverse)
  modify (·.insert (e, root) found)
  return found

/-- The theorems whose pattern the terms match. -/
partial def Trie.matching (trie : Trie) (terms : List Expr) (root := true) (found : Array (Theorem × Use) := #[]) :
    MatchM (Array (Theorem × Use)) := do
  let mut found := found ++ trie.entries
  let e :: rest := terms | return found
  let (key, args) ← keyOf e root
  let dependent := if key == hash LazyDiscrTree.Key.arrow then [(hash LazyDiscrTree.Key.other, rest)] else []
  for (key, terms) in (hash LazyDiscrTree.Key.star, rest) :: (key, args ++ rest) :: dependent do
    if let some child := trie.child? key then
      found ← child.matching terms false found
  return found

def isPremise (env : Environment) (name : Name) : Bool :=
  isWrittenTheorem env name && !LibrarySuggestions.isDeniedPremise env name (allowPrivate := isOwn env name)

/-- Deeper keys seldom tell two theorems apart. -/
private def longestPath := 40

/-- A pattern that nearly every goal matches, such as `a = b`, is left out. -/
def rowOf (info : ConstantVal) : MetaM Row := withReducible do
  let theorem' : Theorem := { name := info.name, symbols := symbols (← getEnv) info.type }
  if LazyDiscrTree.blacklistInsertion (← getEnv) info.name then return (theorem', #[])
  forallTelescope info.type fun xs conclusion => do
    let mut patterns := #[(conclusion, Use.apply)]
    if let some (left, right) := conclusion.iff? then
      patterns := patterns ++ #[(right, .mp), (left, .mpr), (left, .rewrite), (right, .backward)]
    else if let some (_, left, right) := conclusion.eq? then
      patterns := patterns ++ #[(left, .rewrite), (right, .backward)]
    if let some last := xs.back? then
      if ← isProof last then patterns := patterns.push (← inferType last, .forward)
    let paths ← patterns.filterMapM fun (pattern, use) => do
      let some keys ← observing? (LazyDiscrTree.patternPath pattern) | return none
      if LibrarySearch.droppedKeys.contains keys.toList then return none
      return some (((keys.take longestPath).map hash).toList, use)
    return (theorem', paths)

structure Index where
  trie : Trie
  /-- How many theorems mention each symbol. -/
  frequencies : Std.HashMap Name Nat
  /-- For a symbol, the theorems that have no much rarer one. -/
  triggers : Std.HashMap Name (Array Theorem)
  deriving Inhabited

def Index.of (rows : Array Row) : Index := Id.run do
  let mut frequencies : Std.HashMap Name Nat := {}
  for (found, _) in rows do
    for symbol in found.symbols do
      frequencies := frequencies.alter symbol fun count => some (count.getD 0 + 1)
  let mut triggers : Std.HashMap Name (Array Theorem) := {}
  for (found, _) in rows do
    let rarest := ((found.symbols.map frequencies.get!).toList.min?).getD 0
    for symbol in found.symbols do
      if frequencies.get! symbol ≤ 3 * rarest then
        triggers := triggers.alter symbol fun known => (known.getD #[]).push found
  return { frequencies, triggers, trie := .of (rows.flatMap fun (found, paths) => paths.map fun (path, use) => (path, found, use)) }

/-- Write a value that holds no closure, in the format of an `.olean` file. -/
def saveData (file : System.FilePath) (data : α) : IO Unit :=
  discard <| unsafe CompactedRegion.save file (.mkSimple file.toString) data #[] none

/-- Map what `saveData` wrote. The file is trusted to hold an `α`. -/
def mapData (α : Type) (file : System.FilePath) : IO α :=
  Prod.fst <$> unsafe CompactedRegion.read (α := α) file #[]

/-- Index these modules of the imports, on all cores, and write the result. -/
def writeIndex (imports : Environment) (modules : Array Name) (file : System.FilePath) : IO Unit := do
  let context : Core.Context := { fileName := "<index>", fileMap := default, maxHeartbeats := 0 }
  let wanted := NameSet.ofArray modules
  let tasks ← (imports.header.modules.zip imports.header.moduleData).filterMapM fun (imported, data) => do
    unless wanted.contains imported.module do return none
    let rows : MetaM (Array Row) := (data.constants.filter (isPremise imports ·.name)).filterMapM fun info =>
      tryCatchRuntimeEx (some <$> rowOf info.toConstantVal) fun _ => pure none
    some <$> IO.asTask (Prod.fst <$> rows.run'.toIO context { env := imports })
  saveData file (Index.of (← tasks.flatMapM fun task => IO.ofExcept task.get))

end Bestfirst.Premises

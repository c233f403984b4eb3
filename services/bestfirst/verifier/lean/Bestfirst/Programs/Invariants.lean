import Bestfirst.Programs.Clauses
import Bestfirst.Programs.Inputs

/-!
Chooses a loop invariant among the proposed clauses, by running the loop.

A clause must hold in every state that the loop reaches. Changed copies of those states then show
which clauses are needed: a state that meets the invariant must lead to a right result, and its
next state must meet the invariant too.
-/

open Lean Meta Bestfirst.Evaluate

namespace Bestfirst.Programs

private def runs := 40
private def longestRun := 8
private def changedStates := 320

private structure Trial where
  material : Material
  claim : Formula
  inputs : Array Expr
  facts : Array Formula
  clauses : Array Expr

/-- A state of the loop, with the inputs. -/
private structure Point where
  values : Values
  /-- These are computed on demand. -/
  next : Option (Option Nat) := none
  isRight : Option Bool := none
  deriving Inhabited

private structure Knowledge where
  points : Array Point := #[]
  formulas : Std.HashMap Nat Formula := {}
  /-- By clause and point. -/
  verdicts : Std.HashMap (Nat × Nat) (Option Bool) := {}

private abbrev TrialM := ReaderT Trial (StateRefT Knowledge TestM)

private def add (values : Values) : TrialM Nat :=
  modifyGet fun known => (known.points.size, { known with points := known.points.push { values } })

private def valuesAt (point : Nat) : TrialM Values := return (← get).points[point]!.values

private def next? (point : Nat) : TrialM (Option Nat) := do
  if let some known := (← get).points[point]!.next then return known
  let (m, values) := ((← read).material, ← valuesAt point)
  let found ← ((← value? values m.loop.step).bind nextState?).mapM fun state => do
    let mut new := values.with m.loop.stepped state
    if let some (passed, rest, _) := m.along then
      let longer ← value? values (← mkAppM ``List.append #[passed, ← mkAppM ``List.take #[mkNatLit 1, rest]])
      new := new.with #[passed] longer.toArray
    add new
  modify fun known => { known with points := known.points.modify point ({ · with next := found }) }
  return found

/-- Whether the goal holds of what the loop returns from here. What cannot be run counts as right. -/
private def isRight (point : Nat) : TrialM Bool := do
  if let some known := (← get).points[point]!.isRight then return known
  let (trial, values) := (← read, ← valuesAt point)
  let result ← value? values trial.material.loop.general (steps := 20000)
  let right := (← result.bindM fun value => trial.claim.holds? (values.with #[trial.material.result] #[value])) != some false
  modify fun known => { known with points := known.points.modify point ({ · with isRight := right }) }
  return right

private def canRun (point : Nat) : TrialM Bool := do
  (·.isSome) <$> value? (← valuesAt point) (← read).material.loop.general (steps := 20000)

private def holds? (clause point : Nat) : TrialM (Option Bool) := do
  if let some known := (← get).verdicts[(clause, point)]? then return known
  checkTime
  let formula ← match (← get).formulas[clause]? with
    | some known => pure known
    | none => do try formulaOf (← read).clauses[clause]! catch _ => pure (.decided (.sort 0))
  let verdict ← formula.holds? (← valuesAt point)
  modify fun known => { known with formulas := known.formulas.insert clause formula, verdicts := known.verdicts.insert (clause, point) verdict }
  return verdict

private def meets (invariant : Array Nat) (point : Nat) : TrialM Bool :=
  invariant.allM fun clause => return (← holds? clause point) != some false

/-- Whether the point shows that the invariant is too weak. -/
private def refutes (invariant : Array Nat) (point : Nat) : TrialM Bool :=
  meets invariant point <&&> (not <$> isRight point <||> do (← next? point).elim (pure false) (not <$> meets invariant ·))

/-- The states of each run, in order. -/
private def reached (all : Array Values) : TrialM (Array (Array Nat)) := do
  let m := (← read).material
  all.filterMapM fun input => do
    let some start := (← m.loop.start.mapM (value? input ·)).mapM id | return none
    let passed := m.along.toArray.map (·.1)
    let mut run := #[← add (Values.with (Values.with input m.loop.state start) passed #[.app (.const ``List.nil []) (.sort 0)])]
    while run.size < longestRun do
      let some point ← next? run.back! | break
      run := run.push point
    return run

private partial def numerals (value : Expr) : Nat := if value.isRawNatLit then 1 else (value.getAppArgs.map numerals).sum

/-- The value with its numeral at this position changed. -/
private partial def bumped (value : Expr) (change : Nat → Nat) : StateM (Option Nat) Expr := do
  let .lit (.natVal n) := value | return mkAppN value.getAppFn (← value.getAppArgs.mapM (bumped · change))
  modifyGet fun position => (if position == some 0 then mkRawNatLit (change n) else value, position.filter (· > 0) |>.map (· - 1))

/-- A list, an array or a string with its last element dropped, or doubled. -/
private partial def resized (value : Expr) (grows : Bool) : Expr :=
  if value.isAppOfArity ``List.cons 3 && !value.appArg!.isAppOf ``List.cons then (if grows then value.appFn!.app value else value.appArg!)
  else if value.isApp then value.appFn!.app (resized value.appArg! grows) else value

/-- A reached state with one or two of its variables changed, or with a changed input that meets the hypotheses. -/
private def changed (points : Array Nat) : TrialM Nat := do
  let trial ← read
  let first ← valuesAt points[← below points.size]!
  let mut values := first
  for _ in [:1 + (← below 4) / 3] do
    let variables := if (← below 3) == 0 && !trial.inputs.isEmpty then trial.inputs else trial.material.loop.state
    let x := variables[← below variables.size]!
    let (some old, small) := (← value? values x, ← pool (← inferType x)) | continue
    let new ← match ← below 7 with
      | 0 => pure ((← valuesAt points[← below points.size]!).get! x.fvarId!)
      | 1 => (·.getD old) <$> value? {} (small.getD (← skewed (min small.size 40)) old)
      | way =>
        if way ≥ 5 && resized old (way == 5) != old then pure (resized old (way == 5))
        else pure ((bumped old (if way % 2 == 0 then (· - 1) else (· + way / 2))).run' (some (← below (max (numerals old) 1))))
    values := values.with #[x] #[new]
  let isAdmitted ← pure (trial.inputs.all fun x => values.get! x.fvarId! == first.get! x.fvarId!) <||>
    trial.facts.allM fun fact => return (← fact.holds? values) == some true
  add (if isAdmitted then values else first)

/-- The clauses that are needed, and those with the bounds that hold too. Empty if the loop is no tail recursion. -/
private def choose (found : Array (Array Nat)) : TrialM (Array (Array Nat)) := do
  -- Late states tell most clauses apart.
  let points := found.filterMap (·.back?) ++ found.flatMap (·.pop)
  if !(← (points.take 16).allM isRight) then return #[]
  let holdsAt (points : Array Nat) (clause : Nat) : TrialM Bool := points.allM fun point => return (← holds? clause point) == some true
  let isValid := holdsAt points
  let screen := ((found.qsort (·.size > ·.size)).take 3).flatMap fun run => #[run[run.size / 2]!, run.back!]
  let clauses := (← read).clauses
  let along := (← read).material.along
  let hasOrder ← pure along.isSome <&&> isValid 0
  let usesPassed (clause : Nat) := along.any (·.1.occurs clauses[clause]!)
  let mut candidates := (Array.range clauses.size).filter fun clause => hasOrder || !usesPassed clause
  let others ← (Array.range changedStates).mapM fun _ => changed points
  let mut (invariant, hopeless) := ((#[] : Array Nat), ({} : Std.HashSet Nat))
  repeat
    let before := invariant.size
    for point in others do
      if hopeless.contains point || !(← refutes invariant point) then continue
      let mut chosen := none
      for clause in candidates do
        if !(← holdsAt screen clause) then candidates := candidates.erase clause
        else if (← holds? clause point) == some false then
          if ← isValid clause then chosen := some clause; break
          candidates := candidates.erase clause
      match chosen with
      | some clause => invariant := invariant.push clause
      | none => hopeless := hopeless.insert point
    if invariant.size == before then break
  let mut needed := invariant
  for clause in invariant ++ invariant do
    let without := needed.erase clause
    if without.size < needed.size then
      unless ← others.anyM (fun point => pure (!hopeless.contains point) <&&> refutes without point) do needed := without
  if (← hopeless.toArray.filterM (refutes needed)).size > changedStates / 20 then return #[]
  let isBound (clause : Nat) := (clauses[clause]!.isAppOf ``LE.le || clauses[clause]!.eq?.any (·.1.isConstOf ``Nat)) && !usesPassed clause
  let loop := (← read).material.loop
  -- Tests seldom need "nothing was found so far", even where a proof does.
  let isFrame (clause : Nat) := clauses[clause]!.isForall &&
    loop.state.any fun i => loop.conditions.contains (clauses[clause]!.bindingBody!.instantiate1 i).getForallBody
  let bounds ← ((candidates.filter isFrame ++ candidates.filter isBound).filter fun c => !invariant.contains c).filterM fun clause =>
    isValid clause <&&> (pure (isFrame clause) <||> others.anyM fun point => meets invariant point <&&> return (← holds? clause point) == some false)
  let ordered (chosen : Array Nat) := (if chosen.any usesPassed && !chosen.contains 0 then chosen.push 0 else chosen).qsort
  return [ordered needed, ordered (invariant ++ bounds.take 3)].eraseDups.toArray

/-- A number that each turn of a `while` loop lowers. -/
private def measure? (found : Array (Array Nat)) : TrialM (Option Expr) := do
  let loop := (← read).material.loop
  let compared := (loop.conditions.flatMap (applications ·)).filter fun e => [``LT.lt, ``LE.le, ``GE.ge, ``GT.gt, ``Ne].any e.isAppOf
  let sides := compared.flatMap fun e => let (a, b) := (e.appFn!.appArg!, e.appArg!); #[(a, b), (b, a)]
  -- A distance to one variable is linear, where that to a whole side may not be.
  let sides := (sides.flatMap fun (a, b) => if b.isFVar then #[] else (loop.state.filter (·.occurs b)).map (a, ·)) ++ sides
  let distances ← sides.flatMapM fun (a, b) => do
    (← #[mkSub a b, do mkSub (← mkAdd a (← mkNumeral (← inferType a) 1)) b].filterMapM (observing? (m := MetaM) ·)).mapM fun e => do
      if (← inferType e).isConstOf ``Int then mkAppM ``Int.toNat #[e] else pure e
  let lengths ← loop.state.filterMapM fun x => observing? (m := MetaM) (mkAppM ``List.length #[x] <|> mkAppM ``Array.size #[x])
  (loop.state ++ distances ++ lengths).findM? fun e => do
    unless (← whnfR (← inferType e)).isConstOf ``Nat do return false
    found.allM fun run => do
      let numbers ← run.mapM fun point => do return (← value? (← valuesAt point) e).bind (·.rawNatLit?)
      return (numbers.zip (numbers.extract 1)).all fun | (some a, some b) => b < a | _ => false

private def lemmaOf (m : Material) (call : Expr) (invariant : Array Expr) (measure : Option Expr) : MetaM Lemma := do
  let loop := m.loop
  let name ← lemmaName call "invariant"
  let conclusion := m.claim.replaceFVar m.result loop.general
  let written (values : Array Expr) : MetaM String := return " ".intercalate (← values.mapM fun value => do
    if ← isProof value then pure "_" else parenthesize <$> quote value).toList
  let (x, ih) ← (do return (← freshName "x", ← freshName "ih") : NamingM _).run' []
  let general (xs : Array Expr) : MetaM String := do if xs.isEmpty then pure "" else return s!" generalizing {← nameList xs}"
  let unfolded ← if loop.kind == .function then printName call.getAppFn.constName! else pure (if call.isAppOf ``List.foldl then "List.foldl_cons" else "List.forIn_cons")
  let isNested := (call.appArg!.find? (·.isConstOf ``ForIn.forIn)).isSome && call.isAppOf ``ForIn.forIn
  let unfolded := if isNested then s!"{unfolded}, Id.run_bind" else unfolded
  let plain : Lemma := { name, signature := ← signatureOf loop.binders invariant conclusion, use := s!"apply {name} {← written loop.arguments}"
                         induction := s!"fun_induction {← print loop.general}" }
  if let some measure := measure then
    return ← withFresh "fuel" Nat.mkType fun fuel => return { plain with
      signature := ← signatureOf (#[fuel] ++ loop.binders) (#[← mkLT measure fuel] ++ invariant) conclusion
      induction := s!"induction {← print fuel}{← general loop.state} with\n| zero => ?_\n| succ {← print fuel} {ih} => ?_"
      turn := s!"simp only [forIn] at {ih} ⊢\nrw [Lean.Loop.forIn_eq_of_monadTail]"
      use := s!"apply {name} {← written (#[mkNatAdd (measure.replaceFVars loop.state loop.start) (mkNatLit 1)] ++ loop.arguments)}" }
  if loop.kind == .range then
    let left ← print loop.state[1]!
    return { plain with induction := s!"induction {left}{← general (loop.state.eraseIdx! 1)} with\n| zero => ?_\n| succ {left} {ih} => ?_"
                        turn := s!"simp only [List.range'_succ, {unfolded}]" }
  let some (passed, rest, whole) := m.along | return plain
  let ghost := if invariant.any (passed.occurs ·) then #[passed] else #[]
  if ghost.isEmpty && loop.kind == .function then return plain
  let specialized ← if ghost.isEmpty then pure "" else pure s!"specialize {ih} ({← print passed} ++ [{x}])\n"
  let seen ← print passed
  let isIndexed := invariant.any fun clause => passed.occurs clause && (clause.find? fun e => e.isConstOf ``GetElem?.getElem! || e.isConstOf ``GetElem.getElem).isSome
  let specialized ← if !isIndexed then pure specialized else
    pure s!"have : {parenthesize (← quote whole)}[{seen}.length]? = some {x} := by simp [← ‹{seen} ++ _ = _›]\n{specialized}"
  let array := whole.getAppArgs.back?.getD whole
  let isMember (e : Expr) := whole.isAppOfArity ``Array.toList 2 && e.isAppOfArity ``Membership.mem 5 && e.getArg! 3 == array
  let specialized ← if ghost.isEmpty || !invariant.any fun clause => (clause.find? isMember).isSome then pure specialized else
    pure s!"have : {x} ∈ {← quote array} := by simp [← Array.mem_toList_iff, ← ‹{seen} ++ _ = _›]\n{specialized}"
  return { plain with
    signature := ← signatureOf (ghost ++ loop.binders) invariant conclusion
    induction := s!"induction {← print rest}{← general (ghost ++ loop.state.erase rest)} with\n| nil => ?_\n| cons {x} {← print rest} {ih} => ?_"
    turn := s!"{specialized}simp only [{unfolded}]"
    use := s!"apply {name} {if ghost.isEmpty then "" else "[] "}{← written loop.arguments}" }

private def withPassed (loop : Loop) (k : Option (Expr × Expr × Expr) → MetaM α) : MetaM α := do
  let lists ← (loop.state.zip loop.start).filterM fun (x, start) => return start.hasFVar && (← whnfR (← inferType x)).isAppOf ``List
  let some (rest, whole) := if loop.kind == .function || loop.kind == .list then lists[0]? else none | k none
  withFresh "seen" (← inferType rest) fun passed => k (passed, rest, whole)

/-- The loop without the variables that keep their values, such as the slot for an early `return`. -/
private def withoutConstants (found : Array (Array Nat)) : TrialM Loop := do
  let m := (← read).material
  if m.loop.binders.size > m.loop.state.size then return m.loop
  (m.loop.state.zip m.loop.start).foldlM (init := m.loop) fun loop (x, start) => do
    let stays ← found.allM fun run => run.allM fun point => return (← valuesAt point).get! x.fvarId! == (← valuesAt run[0]!).get! x.fvarId!
    return if stays && (start.isFVar || m.loop.kind != .function) && m.along.all (·.2.1 != x) then loop.without x start else loop

/-- The clause that ties a loop's place to where it began. -/
private def position (m : Material) : MetaM (Array Expr) := do
  if let some (passed, rest, whole) := m.along then return #[← mkEq (← mkAppM ``HAppend.hAppend #[passed, rest]) whole]
  if m.loop.kind != .range then return #[]
  return #[← (← tidier) (← mkEq (mkNatAdd m.loop.state[0]! m.loop.state[1]!) (mkNatAdd m.loop.start[0]! m.loop.start[1]!))]

private def lemmasOf (call : Expr) (all : Array Values) : TrialM (Array Lemma) := do
  let (m, found) := ((← read).material, ← reached all)
  let first ← position m
  unless ← found.anyM fun run => pure (run.size > 1) <&&> canRun run[0]! do
    -- With no tests, the best guess is the goal itself, said of the part that is done.
    let (some (passed, _, whole), .list) := (m.along, m.loop.kind) | return #[]
    let said := (withResult m m.loop.results[0]!).replace fun e => if e == whole then passed else none
    return #[← lemmaOf m call (first.push (← (← tidier) said)) none]
  let measure ← if m.loop.kind == .while then measure? found else pure none
  if m.loop.kind == .while && measure.isNone then return #[]
  let material := { m with loop := ← withoutConstants found }
  let clauses := first ++ (← clauses material).filter (!first.contains ·)
  let chosen ← withReader ({ · with material, clauses }) (choose found)
  chosen.mapM fun invariant => lemmaOf material call (invariant.map (clauses[·]!)) measure

/-- Lemmas that give the goal from any state of a loop that meets an invariant. The likeliest comes first. -/
def invariants (goal : MVarId) (index : Nat) (seconds : Float) : MetaM (Array Lemma) := do
  let statements ← statementsOf goal
  let some call := (← callsIn statements)[index]? | return #[]
  let (about, facts) := (statements.extract 1).partition (call.occurs ·)
  -- An induction hypothesis holds anyway, and would be slow to test.
  let facts ← facts.filterM fun fact => do pure !fact.isForall <||> Array.isEmpty <$> callsIn #[fact.getForallBody]
  let variables ← (← visibleLocals).filterM fun decl => return !decl.isLet && !(← isProp decl.type)
  -- The count of an outer loop's turns has no bearing on an inner one.
  let isCount (x : Expr) := !x.occurs statements[0]! && !about.any (x.occurs ·) && facts.countP (x.occurs ·) == 1
  let facts := facts.map fun fact => match fact.eq? with
    | some (_, sum, total) =>
      if sum.isAppOfArity ``HAdd.hAdd 6 && sum.appArg!.isAppOfArity ``HAdd.hAdd 6 && sum.appArg!.appArg!.nat? == some 1 && isCount sum.appArg!.appFn!.appArg!
      then mkNatLE (mkNatAdd sum.appFn!.appArg! (mkNatLit 1)) total else fact
    | none => fact
  -- A variable that only names the result, as in `f x = some r`, belongs to the claim.
  let named ← (variables.map (·.toExpr)).filterM fun x => do
    let isResult := about.any fun fact => fact.eq?.any fun (_, left, right) => x.occurs (if call.occurs left then right else left)
    return isResult && !x.occurs call && !facts.any (x.occurs ·) && !(← isType x)
  -- So does one that only picks an element or a place, as in `x ∈ xs` or `i < a.size`.
  let picks (x fact : Expr) := (fact.isAppOf ``Membership.mem && fact.appArg! == x) || (fact.isAppOfArity ``LT.lt 4 && fact.appFn!.appArg! == x)
  let variables := variables.map (·.toExpr)
  let picked := variables.filter fun x => !x.occurs call && x.occurs statements[0]! && facts.any (picks x)
  let (chosen, facts) := facts.partition fun fact => picked.any (·.occurs fact)
  let (named, about) := (variables.filter fun x => named.contains x || picked.contains x, chosen ++ about)
  let inputs ← variables.filterM fun x =>
    pure (!named.contains x && statements.any (x.occurs ·)) <&&> not <$> (isType x <||> Option.isSome <$> (inferType x >>= isClass?))
  let found ← observing? <| withLoop call fun loop => withPassed loop fun along => do
    withLocalDeclD `result (← inferType call) fun result => do
      let claim := (← mkForallFVars named (← about.foldrM (mkArrow · ·) statements[0]!)).replace fun e => if e == call then result else none
      TestM.start seconds (numerals := ← numeralsUnder statements[0]!) do
        let trial : Trial := { material := { loop, claim, result, facts, along }, claim := ← formulaOf claim, clauses := #[], inputs, facts := ← facts.mapM formulaOf }
        ((lemmasOf call (← Programs.inputs variables facts runs)).run trial).run' {}
  return found.join.getD #[]

end Bestfirst.Programs

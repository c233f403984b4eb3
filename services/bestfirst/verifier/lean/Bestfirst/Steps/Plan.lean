import Bestfirst.Core.State

/-! Reads the statement of a `have`, apart from whatever follows it. -/

open Lean Parser

namespace Bestfirst

private def haveStep : Parser := node `step <|
  symbol "have" >> optional ident >> many (Term.bracketedBinder <|> Term.binderIdent) >> symbol ":" >> termParser

def readStep (text : String) : CoreM Json := do
  match ← parseAt haveStep.fn text with
  | .error (_, message) => return json% { error: $message }
  | .ok (stx, _) =>
    let start := (stx[1].getTailPos? <|> stx[0].getTailPos?).getD 0
    let stop := stx.getTailPos?.getD 0
    return json% { name: $(stx[1].getOptional?.map (·.getId.toString)),
                   signature: $(trim (slice text start stop)), rest: $(sliceFrom text stop) }

end Bestfirst

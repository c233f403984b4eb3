// Highlights Lean's comments, strings, numbers and keywords.

import { StreamLanguage } from "./vendor/codemirror/codemirror.js";

const KEYWORDS = new Set(
  `abbrev at attribute axiom by calc class decreasing_by def deriving do else end example for from fun have if
  import in inductive instance lemma let match module mut mutual namespace noncomputable open partial private
  protected public rec return section set_option show structure suffices termination_by then theorem variable
  where while with`.split(/\s+/),
);

function token(stream, state) {
  if (state.depth || stream.match("/-", false)) {
    do {
      if (stream.match("/-")) state.depth++;
      else if (stream.match("-/")) state.depth--;
      else stream.next();
    } while (state.depth && !stream.eol());
    return "comment";
  }
  if (stream.match(/^--.*/)) return "comment";
  if (stream.match(/^"(\\.|[^"\\])*"?/)) return "string";
  if (stream.match(/^\d+/)) return "number";
  const word = stream.match(/^[\p{L}_][\p{L}\p{N}_'!?.]*/u)?.[0];
  if (!word) stream.next();
  return word === "sorry" ? "invalid" : KEYWORDS.has(word) ? "keyword" : null;
}

export const lean = StreamLanguage.define({ token, startState: () => ({ depth: 0 }) });

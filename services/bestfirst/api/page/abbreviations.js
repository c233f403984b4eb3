// Backslash abbreviations, with the table and the timing of Lean's VS Code extension.
//
// An abbreviation is replaced when it is complete and no other begins like it, when the next character
// fits none, on Tab, or when the cursor leaves it. A part of one stands for the shortest.

import { EditorView, keymap } from "./vendor/codemirror/codemirror.js";

const SYMBOLS = new Map(Object.entries(await (await fetch("page/vendor/unicode-input/abbreviations.json")).json()));
const NAMES = [...SYMBOLS.keys()].sort((a, b) => a.length - b.length);
const CURSOR = "$CURSOR";
let typed = null; // the range of what has been typed since a backslash, and is not replaced yet

const completions = (start) => NAMES.filter((name) => name.startsWith(start));

/** With `all`, also the one that could still grow. Says whether it has replaced any. */
function expand(view, all) {
  if (!typed || (view.composing && !all)) return false;
  const [{ from, to }, changes] = [typed, []];
  const text = view.state.sliceDoc(from, to);
  let inside = null; // the cursor's place in the last symbol, from its end
  typed = null;
  for (let at = text.indexOf("\\"); at >= 0; ) {
    const rest = text.slice(at + 1);
    let fits = 0;
    while (fits < rest.length && completions(rest.slice(0, fits + 1)).length) fits++;
    if (!all && fits === rest.length && !(SYMBOLS.has(rest) && completions(rest).length === 1)) {
      typed = { from: from + at, to };
      break;
    }
    if (fits) {
      const symbol = SYMBOLS.get(completions(rest.slice(0, fits))[0]);
      changes.push({ from: from + at, to: from + at + 1 + fits, insert: symbol.replace(CURSOR, "") });
      inside = fits === rest.length && symbol.includes(CURSOR) ? symbol.split(CURSOR)[1].length : null;
    }
    at = text.indexOf("\\", at + 1 + fits);
  }
  if (!changes.length) return false;
  const head = view.state.selection.main.head;
  const anchor = view.state.changes(changes).mapPos(head, 1) - (head === to ? (inside ?? 0) : 0);
  view.dispatch({ changes, selection: { anchor }, userEvent: "input.complete" });
  return true;
}

export const finishAbbreviation = (view) => expand(view, true);

function follow(update) {
  for (const step of update.transactions) {
    const isTyped = step.isUserEvent("input.type") || step.isUserEvent("delete.backward");
    if (typed) typed = { from: step.changes.mapPos(typed.from, -1), to: step.changes.mapPos(typed.to, 1) };
    if (isTyped) {
      step.changes.iterChanges((_, __, from, to, text) => {
        if (text.toString().includes("\\")) typed ??= { from, to };
      });
    } else if (step.docChanged && !step.isUserEvent("input.complete")) {
      typed = step.isUserEvent("input") && !step.isUserEvent("input.paste") ? typed : null;
    }
  }
  const head = update.state.selection.main.head;
  if (typed) expand(update.view, head < typed.from || head > typed.to || (update.focusChanged && !update.view.hasFocus));
}

export const abbreviations = [
  EditorView.updateListener.of(follow),
  EditorView.domEventHandlers({ compositionend: (_, view) => void setTimeout(() => expand(view, false)) }),
  keymap.of([{ key: "Tab", run: finishAbbreviation }]),
];

// The editor: CodeMirror, with abbreviations and Lean's messages in its margin.

import { abbreviations, finishAbbreviation } from "./abbreviations.js";
import { button, byId, make } from "./dom.js";
import { lean } from "./lean.js";
import {
  bracketMatching,
  classHighlighter,
  defaultKeymap,
  EditorState,
  EditorView,
  history,
  historyKeymap,
  isolateHistory,
  keymap,
  lineNumbers,
  lintGutter,
  setDiagnostics,
  syntaxHighlighting,
} from "./vendor/codemirror/codemirror.js";
import { plainly } from "./wording.js";

const MOST_MESSAGES = 100;
let marked = "[]";

function submit() {
  finishAbbreviation(view);
  byId("ask").requestSubmit();
  return true;
}

/** Tells the form, as a text area would. `detail` says whether the user has made the change. */
function announce(update) {
  if (!update.docChanged) return;
  const detail = !update.transactions.some((step) => step.isUserEvent("set"));
  queueMicrotask(() => {
    showMessages([]);
    byId("editor").dispatchEvent(new CustomEvent("input", { bubbles: true, detail }));
  });
}

const extensions = [
  keymap.of([{ key: "Ctrl-Enter", run: submit }, { key: "Mod-Enter", run: submit }]),
  abbreviations,
  keymap.of([...defaultKeymap, ...historyKeymap]),
  history(),
  lineNumbers(),
  lintGutter(),
  lean,
  syntaxHighlighting(classHighlighter),
  bracketMatching(),
  EditorView.contentAttributes.of({ "aria-label": "Lean", "aria-describedby": "hint" }),
  EditorView.domEventHandlers({ input: (event) => event.stopPropagation() }),
  EditorView.updateListener.of(announce),
];
const view = new EditorView({ extensions, parent: byId("editor") });

export const getText = () => view.state.doc.toString();

/** One undo takes it back, unless the past is to be forgotten. */
export function setText(text, { forgets = false } = {}) {
  if (forgets) {
    view.setState(EditorState.create({ doc: text, extensions }));
    showMessages([]);
  } else if (text !== getText()) {
    const changes = { from: 0, to: view.state.doc.length, insert: text };
    view.dispatch({ changes, userEvent: "set", annotations: isolateHistory.of("full") });
  }
}

/** Lean counts a column in characters, and the editor in UTF-16 units. */
function offsetOf(line, column) {
  const { from, text } = view.state.doc.line(Math.max(1, Math.min(line, view.state.doc.lines)));
  return from + [...text].slice(0, column).join("").length;
}

export function showMessages(diagnostics) {
  const shown = diagnostics.slice(0, MOST_MESSAGES);
  if (marked === (marked = JSON.stringify(shown))) return;
  const marks = shown.map(({ line, column, end_line, end_column, severity, message }) => ({
    from: offsetOf(line, column),
    to: offsetOf(end_line ?? line, end_column ?? column),
    severity,
    message: plainly(message),
  }));
  view.dispatch(setDiagnostics(view.state, marks));
  byId("diagnostics").replaceChildren(
    ...shown.map(({ line, column, severity, message }) =>
      make("li", "", button(`Line ${line}: ${plainly(message)}`, () => goTo(line, column), severity)),
    ),
  );
}

export function goTo(line, column) {
  const anchor = offsetOf(line, column);
  view.focus();
  view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { x: "center", y: "center" }) });
}

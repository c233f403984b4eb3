// A text area with line numbers, abbreviations, and Lean's messages marked on their lines.

import { expandIn } from "./abbreviations.js";
import { byId, make } from "./dom.js";
import { plainly } from "./wording.js";

const LINE_PIXELS = 22;
const PADDING_PIXELS = 8;
const area = byId("source");
let marks = [];
const finishAbbreviation = expandIn(area);

export const getText = () => area.value;

export function setText(text) {
  area.value = text;
  showMessages([]);
}

export function showMessages(diagnostics) {
  marks = diagnostics;
  byId("diagnostics").replaceChildren(
    ...diagnostics.slice(0, 100).map(({ line, column, severity, message }) => {
      const button = make("button", severity, `Line ${line}: ${plainly(message)}`);
      button.type = "button";
      button.onclick = () => goTo(line, column);
      return make("li", "", button);
    }),
  );
  drawLines();
}

export function goTo(line, column) {
  const lines = area.value.split("\n");
  const before = [...lines.slice(0, line - 1), [...(lines[line - 1] ?? "")].slice(0, column).join("")];
  const offset = before.join("\n").length;
  area.focus();
  area.setSelectionRange(offset, offset);
  area.scrollTop = (line - 3) * LINE_PIXELS;
}

function drawLines() {
  const first = Math.floor(area.scrollTop / LINE_PIXELS) + 1;
  const last = Math.min(area.value.split("\n").length, first + area.clientHeight / LINE_PIXELS + 1);
  const rows = [];
  for (let line = first; line <= last; line++) {
    const here = marks.filter((mark) => mark.line === line).map((mark) => mark.severity);
    const row = make("div", ["error", "warning"].find((kind) => here.includes(kind)), `${line}`);
    row.style.top = `${PADDING_PIXELS + (line - 1) * LINE_PIXELS - area.scrollTop}px`;
    rows.push(row);
  }
  byId("lines").replaceChildren(...rows);
}

area.addEventListener("input", () => showMessages([]));
area.addEventListener("scroll", drawLines);
area.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  finishAbbreviation();
  area.form.requestSubmit();
});
new ResizeObserver(drawLines).observe(area);

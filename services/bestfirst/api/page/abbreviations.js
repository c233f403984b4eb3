// Backslash abbreviations, with the table and the timing of Lean's VS Code extension.

const SYMBOLS = new Map(Object.entries(await (await fetch("page/vendor/unicode-input/abbreviations.json")).json()));
const NAMES = [...SYMBOLS.keys()].sort((a, b) => a.length - b.length);
const CURSOR = "$CURSOR";

const completions = (typed) => NAMES.filter((name) => name.startsWith(typed));

/**
 * An abbreviation is replaced when it is complete and no other begins like it, when the next
 * character fits none, on Tab, or when the cursor leaves it. A part of one stands for the shortest.
 * Returns a function that replaces the one that is being typed.
 */
export function expandIn(area) {
  let pending = null; // the offsets of its backslash and its end
  let insertedAt = 0;
  let replacing = false;

  /** Gives the offset after the symbol. */
  function replace(start, stop) {
    pending = null;
    const [name] = stop > start + 1 ? completions(area.value.slice(start + 1, stop)) : [];
    if (!name) return stop;
    const [symbol, cursor] = [SYMBOLS.get(name), area.selectionEnd];
    const text = symbol.replace(CURSOR, "");
    const end = start + text.length;
    replacing = true;
    area.setSelectionRange(start, stop);
    // Unlike `setRangeText`, this can be undone. It works only while the area has the focus.
    if (document.activeElement === area) document.execCommand("insertText", false, text);
    else {
      area.setRangeText(text);
      area.dispatchEvent(new Event("input", { bubbles: true }));
    }
    replacing = false;
    const moved = cursor >= stop ? cursor - stop + end : Math.min(cursor, start);
    const place = cursor === stop && symbol.includes(CURSOR) ? start + symbol.indexOf(CURSOR) : moved;
    area.setSelectionRange(place, place);
    return end;
  }

  /** An input method can commit several characters at once. */
  function readTyped() {
    let start = pending?.start ?? area.value.indexOf("\\", insertedAt);
    for (pending = null; start >= 0 && start < area.selectionEnd && area.value[start] === "\\"; ) {
      const typed = area.value.slice(start + 1, area.selectionEnd);
      let fits = 0;
      while (fits < typed.length && completions(typed.slice(0, fits + 1)).length) fits++;
      if (fits === typed.length && !(SYMBOLS.has(typed) && completions(typed).length === 1)) {
        pending = { start, stop: area.selectionEnd };
        return;
      }
      const end = replace(start, start + 1 + fits);
      start = area.value.indexOf("\\", end);
    }
  }

  const finish = () => pending && replace(pending.start, pending.stop);

  function finishIfLeft() {
    if (pending && (area.selectionEnd < pending.start || area.selectionEnd > pending.stop)) finish();
  }

  area.addEventListener("beforeinput", (event) => {
    if (!event.isComposing && !replacing) insertedAt = area.selectionStart;
  });
  area.addEventListener("compositionstart", () => (insertedAt = area.selectionStart));
  area.addEventListener("compositionend", readTyped);
  area.addEventListener("input", (event) => {
    if (replacing || event.isComposing) return;
    const isTyped = ["insertText", "insertLineBreak"].includes(event.inputType);
    if (isTyped || (pending && event.inputType === "deleteContentBackward")) readTyped();
    else pending = null;
  });
  area.addEventListener("keydown", (event) => {
    if (event.key !== "Tab" || !pending) return;
    event.preventDefault();
    finish();
  });
  area.addEventListener("keyup", (event) => event.isComposing || finishIfLeft());
  area.addEventListener("click", finishIfLeft);
  area.addEventListener("blur", finish);
  return finish;
}

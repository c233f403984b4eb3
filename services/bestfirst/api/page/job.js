// Shows a job: a summary, a row for each hole, and the finished text with its changes marked.

import { button, byId, make } from "./dom.js";
import { getText, goTo } from "./editor.js";
import { counted, inWords, plainly, statusOf } from "./wording.js";

const MOST_UNFOLDED = 3; // holes. With more, each is one line until it is opened
let shown = null;
let lineIn = () => null; // where a line of the job's source is in the editor, if that is known

export function hideJob() {
  shown = null;
  lineIn = () => null;
  byId("job").hidden = true;
  for (const id of ["status", "summary", "usage", "notes", "holes", "result"]) byId(id).replaceChildren();
  byId("status").className = "";
}

export function showJob(job, source) {
  const status = statusOf(job);
  byId("job").hidden = false;
  if (byId("status").className !== status) {
    Object.assign(byId("status"), { className: status, textContent: inWords(status) });
  }
  byId("cancel").hidden = byId("stop").hidden = Boolean(job.finished_at);
  byId("mend").hidden = !job.warnings.some((warning) => warning.includes("set `repair`"));
  byId("spell").hidden = !/`[ℕℤℚ]`/.test(job.detail ?? "");
  byId("link").href = `#job=${job.id}`;
  byId("usage").textContent = usageOf(job);

  // Drawing the same again would drop the reader's selection.
  const content = JSON.stringify([job.id, job.status, job.holes, job.warnings]);
  if (content === shown) return;
  shown = content;
  byId("summary").textContent = summaryOf(job.holes);
  const notes = job.warnings.map((warning) => make("p", "warning", plainly(warning)));
  const notices = (job.setup?.notices ?? []).map((notice) => make("p", "faint", notice));
  byId("notes").replaceChildren(make("p", "", plainly(job.detail)), ...notes, ...notices);
  job.holes.forEach((hole, at) => {
    const [old, content] = [byId("holes").children[at], JSON.stringify([hole, job.detail])];
    if (old?.content === content) return;
    const row = Object.assign(holeView(hole, job, old?.open ?? job.holes.length <= MOST_UNFOLDED), { content });
    if (old) old.replaceWith(row);
    else byId("holes").append(row);
  });
  showResult(job, source);
}

function usageOf({ usage, setup }) {
  if (!setup) return "";
  const time = usage.seconds && `${usage.seconds.toFixed(1)} of ${setup.budget.seconds} s`;
  return [counted(usage.tactics, "tactic"), time].filter(Boolean).join(" · ");
}

function summaryOf(holes) {
  const counts = Map.groupBy(holes, (hole) => hole.status);
  const parts = [...counts].map(([status, alike]) => `${alike.length} ${inWords(status)}`);
  return holes.length ? `${counted(holes.length, "hole")}: ${parts.join(", ")}` : "";
}

function holeView(hole, job, open) {
  const titled = (title, text) => text && make("div", "", make("p", "faint", title), make("pre", "", text));
  const line = button(`Line ${hole.line}`, () => goTo(lineIn(hole.line) ?? hole.line, hole.column), "line");
  const heading = make("summary", "", make("b", "", hole.name), " ", make("span", hole.status, inWords(hole.status)));
  const row = make(
    "details",
    "hole",
    heading,
    titled("Goal", hole.goal),
    hole.status !== "refuted" && hole.reason !== job.detail && make("p", "", plainly(hole.reason)),
    titled("Before", hole.repair?.original),
    titled("Added above the theorem", hole.lemmas.join("\n\n")),
    titled("Proof", hole.repair?.replacement ?? hole.proof),
    titled("Counterexample", hole.counterexample),
    titled("A checked proof of the negation", hole.refutation),
    hole.plan.length && make("ol", "plan", ...hole.plan.map(stepView)),
    titled("The model's steps", hole.model_steps.join("\n")),
    titled("Stuck at", hole.open_goals[0]),
    titled("Proven so far", hole.partial_proof),
  );
  heading.prepend(line, " ");
  heading.append(make("code", "faint", (hole.proof ?? hole.counterexample ?? hole.goal.slice(hole.goal.lastIndexOf("⊢")))));
  row.open = open;
  return row;
}

function stepView(step) {
  const status = make("span", step.status, `${step.status}${step.used ? ", used" : ""} `);
  return make("li", "", status, make("code", "", step.statement), make("p", "faint", plainly(step.reason)));
}

function showResult(job, source) {
  const filled = job.holes.filter((hole) => hole.proof);
  byId("finished").hidden = !(job.finished_at && filled.length);
  if (byId("finished").hidden) return;
  const [lines, places] = markedLines(job.result, source, filled);
  byId("result").replaceChildren(...lines);
  lineIn = (line) => (getText() === job.result.replace(/\r\n/g, "\n") ? places.get(line) : null);
  byId("download").download = job.status === "proved" ? "Proved.lean" : "Partial.lean";
  byId("result").scrollTop = (byId("result").querySelector("ins")?.offsetTop ?? 0) - 44;
  Object.assign(byId("copy"), { textContent: "Copy", onclick: () => copy(job.result) });
  URL.revokeObjectURL(byId("download").href);
  byId("download").href = URL.createObjectURL(new Blob([job.result]));
}

/**
 * The source's lines outside the filled holes are in the result, in order. The rest are new.
 * Also gives the result's line for each of the source's.
 */
function markedLines(result, source, holes) {
  const isHole = (number) => holes.some((hole) => hole.line <= number && number <= hole.end_line);
  const [lines, places] = [source.split("\n"), new Map()];
  let next = 0;
  const marked = result.split("\n").map((line, at, all) => {
    const text = at + 1 < all.length ? `${line}\n` : line;
    const isAdded = holes.some((hole) => hole.lemmas.some((lemma) => lemma.split("\n").includes(line.trimEnd())));
    let ahead = next;
    while (ahead < lines.length && lines[ahead] !== line && isHole(ahead + 1)) ahead++;
    const isSpacer = !line.trim() && ahead > next && !places.has(next + 1);
    if (!(isAdded || isSpacer || places.has(next + 1))) places.set(next + 1, at + 1);
    if (lines[ahead] !== line || isSpacer) return make("ins", "", text);
    places.set(ahead + 1, at + 1);
    next = ahead + 1;
    return text;
  });
  return [marked, places];
}

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    byId("copy").textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(byId("result"));
    byId("copy").textContent = "Selected: press Ctrl+C"; // plain HTTP has no clipboard
  }
}

// Shows a job: its status, what it spent, each hole with its plan, and the finished text.

import { byId, counted, inWords, make } from "./dom.js";

let shown = null;

export function showJob(job) {
  const { usage, setup } = job;
  const searched = job.holes.filter((hole) => hole.status !== "skipped");
  const refuted = job.status === "not_proved" && searched.length && searched.every((hole) => hole.status === "refuted");
  const status = refuted ? "refuted" : job.status;
  byId("job").hidden = false;
  if (byId("status").className !== status) {
    Object.assign(byId("status"), { className: status, textContent: inWords(status) });
  }
  byId("cancel").hidden = Boolean(job.finished_at);
  byId("link").href = `#job=${job.id}`;
  const spent = [counted(usage.tactics, "tactic"), counted(usage.expansions, "expansion")];
  if (usage.seconds) spent.push(`${usage.seconds.toFixed(1)} of ${setup.budget.seconds} s`);
  byId("usage").textContent = setup ? [...spent, setup.policy, `Lean ${setup.lean}`].join(" · ") : "";

  const filled = job.finished_at && job.holes.some((hole) => hole.proof);
  Object.assign(byId("copy"), { hidden: !filled, textContent: "Copy proof", onclick: copy });
  // Drawing the same again would drop the reader's selection.
  const content = JSON.stringify([job.id, job.status, job.holes, job.warnings]);
  if (content === shown) return;
  shown = content;
  const result = filled && Object.assign(make("pre", "", job.result), { id: "result", tabIndex: 0 });
  const notes = job.warnings.map((warning) => make("p", "warning", warning));
  byId("outcome").replaceChildren(make("div", "", job.detail && make("p", "", job.detail), ...notes, result, ...job.holes.map((hole) => holeView(hole, job))));
}

function holeView(hole, job) {
  const titled = (title, text) => text && make("div", "", make("p", "faint", title), make("pre", "", text));
  return make(
    "div",
    "hole",
    make("h3", "", `${hole.name}, line ${hole.line}: `, make("span", hole.status, inWords(hole.status))),
    hole.status !== "refuted" && hole.reason && hole.reason !== job.detail && make("p", "", hole.reason),
    titled("Counterexample", hole.counterexample),
    titled("A checked proof of the negation", hole.refutation),
    hole.plan.length && make("ol", "plan", ...hole.plan.map(stepView)),
    titled("Stuck at", hole.open_goals[0]),
    titled("Proven so far", hole.partial_proof),
  );
}

function stepView(step) {
  const status = make("span", step.status, `${step.status}${step.used ? ", used" : ""} `);
  return make("li", "", status, make("code", "", step.statement), step.reason && make("p", "faint", step.reason));
}

async function copy() {
  getSelection().selectAllChildren(byId("result"));
  try {
    await navigator.clipboard.writeText(byId("result").textContent);
    byId("copy").textContent = "Copied";
  } catch {
    byId("copy").textContent = "Selected: press Ctrl+C"; // plain HTTP has no clipboard
  }
}

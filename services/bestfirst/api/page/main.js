// Ties the parts together. The job that is shown is the one that the address names.

import { byId } from "./dom.js";
import { begin, chosenDraft, leaveKey, noteJob, replaceText, restorePlace, save } from "./drafts.js";
import { getText, showMessages } from "./editor.js";
import { EXAMPLES } from "./examples.js";
import { hideJob, showJob } from "./job.js";
import { hideJobs, listJobs, listOlderJobs } from "./past.js";
import { call, forgetKey, hasKey, ServiceError, useKey } from "./service.js";
import { showTree } from "./tree.js";
import { plainly } from "./wording.js";

const TREE_SHARE = 0.1; // of the time that may go into fetching a running job's tree
const REPEAT_MILLISECONDS = 1000; // within which the same request is a double click
const NUMBER_SETS = { ℕ: "Nat", ℤ: "Int", ℚ: "Rat" };
let following = 0;
let shown = null; // the job, and the text that it was given
let lastAsked = {};

const namedJob = () => new URLSearchParams(location.hash.slice(1)).get("job");
const pathOf = (id) => `jobs/${encodeURIComponent(id)}`;
const asEdited = (text) => text.replace(/\r\n?/g, "\n");

function notify(text) {
  Object.assign(byId("notice"), { hidden: !text, textContent: plainly(text) });
}

function clearJob() {
  following++;
  shown = null;
  hideJob();
  showTree([]);
}

/** Nothing that the last key has shown stays on the page. */
function askForKey(reason, leaves = false) {
  const showWhatStays = leaveKey(leaves);
  forgetKey();
  clearJob();
  hideJobs();
  showWhatStays();
  showMessages([]);
  notify(reason);
  byId("forget").hidden = true;
  byId("key-form").hidden = false;
  byId("key").focus();
}

const reporting = (work) => async (event) => {
  event?.preventDefault();
  try {
    await work();
  } catch (error) {
    if (!(error instanceof ServiceError)) throw error;
    if (error.status !== 401) notify(error.message);
    else if (byId("key-form").hidden) askForKey(hasKey() ? "That key was refused. Enter another." : "");
  }
};

async function patiently(path, method = "GET", body = undefined) {
  for (;;) {
    try {
      const data = await call(method, path, body);
      notify("");
      return data;
    } catch (error) {
      if (![429, 503].includes(error.status)) throw error;
      notify(`${error.message} Trying again.`);
      await new Promise((resolve) => setTimeout(resolve, 2000));
    }
  }
}

function markIfStale() {
  const isStale = Boolean(shown) && getText() !== asEdited(shown.source);
  byId("stale").hidden = !isStale;
  byId("job").classList.toggle("stale", isStale);
  if (shown && !isStale) showMessages(shown.job.diagnostics);
}

/** The form's fields for a request. */
const optionsOf = ({ budget, planner, environment, repair, lemmas }) => ({
  seconds: budget.seconds ?? "",
  planner,
  environment: environment ?? "",
  repair,
  above: lemmas === "above",
});

/** With `keepsText`, the editor stays as it is. Else it gets the job's text and options. */
async function follow(keepsText) {
  clearJob();
  const [id, turn] = [namedJob(), following];
  if (!id) return;
  const request = await patiently(`${pathOf(id)}/request`);
  const source = request.source ?? "";
  if (turn !== following) return;
  if (!keepsText) replaceText(asEdited(source), { job: id, ...optionsOf(request) });
  for (let [wait, treeDue] = [0, 0]; ; wait = 0.4) {
    const job = await patiently(`${pathOf(id)}?wait=${wait}`);
    if (turn !== following) return;
    shown = { job, source };
    showJob(job, source);
    markIfStale();
    const start = performance.now();
    if (job.finished_at || start > treeDue) {
      const tree = await patiently(`${pathOf(id)}/tree`);
      if (turn !== following) return;
      showTree(tree.nodes, job.holes);
      treeDue = start + (performance.now() - start) / TREE_SHARE;
    }
    if (job.finished_at) return;
  }
}

async function submit() {
  const request = {
    source: getText(),
    budget: { seconds: byId("seconds").valueAsNumber || null },
    planner: byId("planner").value,
    environment: byId("environment").value || null,
    repair: byId("repair").checked,
    lemmas: byId("above").checked ? "above" : "inline",
    wait: 0,
  };
  const [text, now] = [JSON.stringify(request), performance.now()];
  const isRunning = shown && shown.job.id === lastAsked.id && !shown.job.finished_at;
  if (text === lastAsked.text && (isRunning || now < lastAsked.until)) return;
  const asked = (lastAsked = { text, until: Infinity });
  try {
    asked.id = (await call("POST", "prove", request)).id;
  } finally {
    asked.until = asked.id ? now + REPEAT_MILLISECONDS : 0;
  }
  history.pushState(null, "", `#job=${asked.id}`);
  noteJob(asked.id);
  await Promise.all([listJobs(), follow(true)]);
}

/** Another text is another place in the history, with no job. */
function startOver(source, changes) {
  save();
  if (namedJob()) history.pushState(null, "", location.pathname + location.search);
  clearJob();
  replaceText(source, changes);
}

/** After Back or Forward, or a link to a job. */
async function arrive() {
  const place = restorePlace();
  scrollTo(0, place?.scroll ?? 0);
  await follow(place?.draft.job === namedJob());
}

const start = reporting(() => {
  byId("forget").hidden = !hasKey();
  const place = begin(Object.values(EXAMPLES)[0]);
  return Promise.all([listJobs(), follow(place?.draft.job === namedJob())]);
});

byId("ask").onsubmit = reporting(submit);
byId("ask").addEventListener("input", markIfStale);
byId("cancel").onclick = reporting(() => patiently(pathOf(namedJob()), "DELETE"));
byId("stop").onclick = reporting(() => patiently(`${pathOf(namedJob())}/stop`, "POST", {}));
byId("mend").onclick = () => {
  byId("repair").checked = true;
  byId("ask").requestSubmit();
};
byId("spell").onclick = () => {
  replaceText(getText().replace(/[ℕℤℚ]/g, (set) => NUMBER_SETS[set]), { isOwn: true });
  byId("ask").requestSubmit();
};
byId("take").onclick = () => replaceText(asEdited(shown.job.result), { job: shown.job.id });
byId("its-text").onclick = () => replaceText(asEdited(shown.source), { job: shown.job.id });
byId("more").onclick = reporting(listOlderJobs);
byId("filters").oninput = byId("filters").onsubmit = reporting(() => listJobs());
byId("forget").onclick = () => askForKey("", true);
byId("key-form").onsubmit = (event) => {
  useKey(byId("key").value);
  byId("key").value = "";
  byId("key-form").hidden = true;
  notify("");
  start(event);
};
byId("examples").append(...Object.keys(EXAMPLES).map((name) => new Option(name)));
byId("examples").onchange = ({ target }) => target.value && startOver(EXAMPLES[target.value]);
byId("editor").addEventListener("input", () => {
  if (getText() !== EXAMPLES[byId("examples").value]) byId("examples").value = "";
});
byId("open-draft").onclick = () => startOver(chosenDraft().source, { ...chosenDraft(), job: undefined });
history.scrollRestoration = "manual";
addEventListener("popstate", reporting(arrive));
byId("ask").inert = false;
start();

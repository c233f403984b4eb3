// Ties the parts together. The job that is shown is the one that the address names.

import { byId } from "./dom.js";
import { belongsTo, dropJobText, noteJob, replaceText, restoreDraft } from "./drafts.js";
import { getText, showMessages } from "./editor.js";
import { EXAMPLES } from "./examples.js";
import { hideJob, showJob } from "./job.js";
import { hideJobs, listJobs, listOlderJobs } from "./past.js";
import { call, forgetKey, hasKey, ServiceError, useKey } from "./service.js";
import { showTree } from "./tree.js";
import { plainly } from "./wording.js";

const TREE_SHARE = 0.1; // of the time that may go into fetching a running job's tree
const REPEAT_MILLISECONDS = 1000; // within which the same request is a double click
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
function askForKey(reason) {
  forgetKey();
  clearJob();
  hideJobs();
  dropJobText();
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

async function patiently(path) {
  for (;;) {
    try {
      const data = await call("GET", path);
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

/** With `keepsEdits`, a text that began as this job's stays in the editor. */
async function follow(keepsEdits) {
  clearJob();
  const [id, turn] = [namedJob(), following];
  if (!id) return;
  const source = (await patiently(`${pathOf(id)}/request`)).source ?? "";
  if (turn !== following) return;
  if (!(keepsEdits && belongsTo(id))) replaceText(asEdited(source), id);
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
    if (job.finished_at) return listJobs();
  }
}

async function submit() {
  const request = {
    source: getText(),
    budget: { seconds: byId("seconds").valueAsNumber || null },
    planner: byId("planner").value,
    environment: byId("environment").value || null,
    repair: byId("repair").checked,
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
  noteJob(asked.id);
  history.pushState(null, "", `#job=${asked.id}`);
  await Promise.all([listJobs(), follow(true)]);
}

const start = reporting(() => {
  byId("forget").hidden = !hasKey();
  return Promise.all([listJobs(), follow(true)]);
});

byId("ask").onsubmit = reporting(submit);
byId("ask").addEventListener("input", markIfStale);
byId("cancel").onclick = reporting(() => call("DELETE", pathOf(namedJob())));
byId("stop").onclick = reporting(() => call("POST", `${pathOf(namedJob())}/stop`, {}));
byId("mend").onclick = () => {
  byId("repair").checked = true;
  byId("ask").requestSubmit();
};
byId("take").onclick = () => replaceText(asEdited(shown.job.result), shown.job.id);
byId("its-text").onclick = () => replaceText(asEdited(shown.source), shown.job.id);
byId("more").onclick = reporting(listOlderJobs);
byId("filters").oninput = byId("filters").onsubmit = reporting(() => listJobs());
byId("forget").onclick = () => askForKey("");
byId("key-form").onsubmit = (event) => {
  useKey(byId("key").value);
  byId("key").value = "";
  byId("key-form").hidden = true;
  notify("");
  start(event);
};
byId("examples").append(...Object.keys(EXAMPLES).map((name) => new Option(name)));
byId("examples").onchange = ({ target }) => {
  if (target.value) replaceText(EXAMPLES[target.value]);
  target.value = "";
};
addEventListener("hashchange", reporting(() => follow(false)));
restoreDraft(Object.values(EXAMPLES)[0]);
byId("ask").inert = false;
start();

// Ties the parts together. The job that is shown is the one that the address names.

import { byId, inWords, make } from "./dom.js";
import { getText, setText, showMessages } from "./editor.js";
import { EXAMPLES } from "./examples.js";
import { showJob } from "./job.js";
import { call, ServiceError, useKey } from "./service.js";
import { showTree } from "./tree.js";

const TREE_SHARE = 0.1; // of the time that may go into fetching a running job's tree
let following = 0;
let own = null; // the job that the editor's text was submitted as

const namedJob = () => new URLSearchParams(location.hash.slice(1)).get("job");
const pathOf = (id) => `jobs/${encodeURIComponent(id)}`;

function notify(text) {
  Object.assign(byId("notice"), { hidden: !text, textContent: text });
}

const reporting = (work) => async (event) => {
  event?.preventDefault();
  try {
    await work();
  } catch (error) {
    if (!(error instanceof ServiceError)) throw error;
    if (error.status !== 401) return notify(error.message);
    notify(byId("key").value && "That key was refused.");
    byId("key-form").hidden = false;
    byId("key").focus();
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

async function follow() {
  const [id, turn] = [namedJob(), ++following];
  byId("job").hidden = true;
  showTree([]);
  if (!id) return;
  const source = own?.id === id ? own.source : ((await patiently(`${pathOf(id)}/request`)).source ?? "");
  if (turn !== following) return;
  if (own?.id !== id) setText(source);
  own = null;
  for (let [wait, treeDue] = [0, 0]; ; wait = 0.4) {
    const job = await patiently(`${pathOf(id)}?wait=${wait}`);
    if (turn !== following) return;
    showJob(job);
    if (getText() === source.replace(/\r\n?/g, "\n")) showMessages(job.diagnostics);
    const start = performance.now();
    if (job.finished_at || start > treeDue) {
      const tree = await patiently(`${pathOf(id)}/tree`);
      if (turn !== following) return;
      showTree(tree.nodes);
      treeDue = start + (performance.now() - start) / TREE_SHARE;
    }
    if (job.finished_at) return listJobs();
  }
}

async function listJobs(before) {
  const page = await call("GET", `jobs?limit=10${before ? `&before=${before}` : ""}`);
  const items = page.jobs.map((job) => {
    const link = Object.assign(make("a", "", job.name ?? job.id.slice(0, 8)), { href: `#job=${job.id}` });
    link.onclick = () => scrollTo(0, 0);
    const time = make("time", "", new Date(job.created_at).toLocaleString());
    return make("li", "", link, make("span", job.status, inWords(job.status)), time);
  });
  byId("jobs")[before ? "append" : "replaceChildren"](...items);
  byId("past").hidden = !byId("jobs").childElementCount;
  Object.assign(byId("more"), { hidden: !page.next, onclick: reporting(() => listJobs(page.next)) });
}

const start = reporting(() => Promise.all([listJobs(), follow()]));

byId("ask").onsubmit = reporting(async () => {
  const source = getText();
  const job = await call("POST", "prove", {
    source,
    budget: { seconds: byId("seconds").valueAsNumber || null },
    planner: byId("planner").value,
    environment: byId("environment").value || null,
    wait: 0,
  });
  own = { id: job.id, source };
  location.hash = `job=${job.id}`;
  await listJobs();
});
byId("cancel").onclick = reporting(() => call("DELETE", pathOf(namedJob())));
byId("key-form").onsubmit = (event) => {
  useKey(byId("key").value);
  byId("key-form").hidden = true;
  notify("");
  start(event);
};
byId("examples").append(...Object.keys(EXAMPLES).map((name) => new Option(name)));
byId("examples").onchange = ({ target }) => target.value && setText(EXAMPLES[target.value]);
addEventListener("hashchange", reporting(follow));
setText(getText() || Object.values(EXAMPLES)[0]);
start();

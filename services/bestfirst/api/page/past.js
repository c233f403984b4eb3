// The list of past jobs, by name and status.

import { byId, make } from "./dom.js";
import { save } from "./drafts.js";
import { call } from "./service.js";
import { inWords, statusOf } from "./wording.js";

const REFRESH_MILLISECONDS = 2000;
let turn = 0; // only the latest request may draw
let older = null;
let refresh = null;

export function hideJobs() {
  turn++;
  clearTimeout(refresh);
  byId("jobs").replaceChildren();
  byId("past").hidden = true;
}

export const listOlderJobs = () => listJobs(older);

export async function listJobs(before) {
  const filters = { name: byId("job-name").value.trim(), status: byId("job-status").value, before };
  const given = Object.entries(filters).filter(([, value]) => value);
  const own = ++turn;
  const page = await call("GET", `jobs?${new URLSearchParams([["limit", 10], ...given])}`);
  if (own !== turn) return;
  byId("jobs")[before ? "append" : "replaceChildren"](...page.jobs.map(jobView));
  byId("no-jobs").hidden = Boolean(byId("jobs").childElementCount);
  byId("past").hidden = !byId("jobs").childElementCount && !given.length;
  byId("more").hidden = !(older = page.next);
  watchUnfinished();
}

/** A failed request is only tried again: the job that is shown reports an outage. */
function watchUnfinished() {
  clearTimeout(refresh);
  refresh = setTimeout(async () => {
    const own = turn;
    for (const row of byId("jobs").querySelectorAll("li:has(.queued, .running)")) {
      const job = await call("GET", `jobs/${row.dataset.job}`).catch(() => null);
      if (job && own === turn) row.children[1].replaceWith(statusView(job));
    }
    if (own === turn && byId("jobs").querySelector(".queued, .running")) watchUnfinished();
  }, REFRESH_MILLISECONDS);
}

const statusView = (job) => make("span", statusOf(job), inWords(statusOf(job)));

function jobView(job) {
  const link = Object.assign(make("a", "", job.name ?? job.id.slice(0, 8)), { href: `#job=${job.id}` });
  link.onclick = save; // with the place, for Back
  const time = make("time", "", new Date(job.created_at).toLocaleString());
  const row = make("li", "", link, statusView(job), time);
  row.dataset.job = job.id;
  return row;
}

// The list of past jobs, by name and status.

import { byId, make } from "./dom.js";
import { call } from "./service.js";
import { inWords } from "./wording.js";

let turn = 0; // only the latest request may draw
let older = null;

export function hideJobs() {
  turn++;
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
}

function jobView(job) {
  const link = Object.assign(make("a", "", job.name ?? job.id.slice(0, 8)), { href: `#job=${job.id}` });
  link.onclick = () => scrollTo(0, 0);
  const time = make("time", "", new Date(job.created_at).toLocaleString());
  return make("li", "", link, make("span", job.status, inWords(job.status)), time);
}

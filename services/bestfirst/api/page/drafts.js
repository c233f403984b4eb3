// Keeps the form in the browser's storage, with the drafts that another text has replaced.

import { byId } from "./dom.js";
import { getText, setText } from "./editor.js";

const OPTIONS = ["seconds", "planner", "environment"];
const MOST_DRAFTS = 20;
let origin = {}; // `isOwn` once the text has been edited; `job` if it came from one or went to one

const stored = (storage, name) => JSON.parse(storage.getItem(name));
const earlier = () => stored(localStorage, "drafts") ?? [];

function current() {
  const options = Object.fromEntries(OPTIONS.map((id) => [id, byId(id).value]));
  return { ...origin, ...options, repair: byId("repair").checked, source: getText() };
}

function store(storage, name, value) {
  try {
    storage.setItem(name, JSON.stringify(value));
  } catch {
    byId("hint").textContent = "The browser's storage is full, so this text is not kept. Save a copy.";
  }
}

/** Each tab keeps its own. A new tab starts from the last one. */
function save() {
  for (const storage of [sessionStorage, localStorage]) store(storage, "draft", current());
}

function show(draft) {
  origin = { isOwn: draft.isOwn, job: draft.job };
  for (const id of OPTIONS) byId(id).value = draft[id];
  byId("repair").checked = draft.repair;
  setText(draft.source);
  byId("ask").dispatchEvent(new Event("input"));
}

function listEarlier() {
  const title = ({ source }) => (/^.*\b(theorem|lemma|example)\b.*/m.exec(source)?.[0] ?? source.trim()).slice(0, 50);
  const options = earlier().map((draft, at) => new Option(title(draft), at));
  byId("drafts").replaceChildren(new Option("Earlier drafts…", ""), ...options);
  byId("drafts").hidden = !options.length;
}

function replace(draft) {
  const old = current();
  if (old.isOwn && old.source.trim() && old.source !== draft.source) {
    const others = earlier().filter(({ source }) => source !== old.source);
    store(localStorage, "drafts", [old, ...others].slice(0, MOST_DRAFTS));
  }
  show(draft);
  listEarlier();
}

/** What was typed before can be had back under "Earlier drafts". */
export function replaceText(source, job) {
  const isOwn = origin.isOwn && source === getText();
  replace({ ...current(), source, job, isOwn });
}

export const belongsTo = (job) => origin.job === job;

export function noteJob(job) {
  origin.job = job;
  save();
}

/** Text that came from the service goes. What was typed here stays. */
export function dropJobText() {
  if (origin.job && !origin.isOwn) replaceText("");
}

export function restoreDraft(fallback) {
  show(stored(sessionStorage, "draft") ?? stored(localStorage, "draft") ?? { ...current(), source: fallback });
  listEarlier();
}

byId("source").addEventListener("input", () => (origin.isOwn = true));
byId("ask").addEventListener("input", save);
byId("drafts").onchange = ({ target }) => target.value && replace(earlier()[target.value]);

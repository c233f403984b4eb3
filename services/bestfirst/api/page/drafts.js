// Keeps the form in the browser's storage: for each entry of the tab's history, and as earlier drafts.
// Each API key has its own.

import { byId } from "./dom.js";
import { getText, setText } from "./editor.js";
import { keyMark } from "./service.js";

const VALUES = ["seconds", "planner", "environment"];
const TICKS = ["repair", "above"];
const MOST_DRAFTS = 20;
let origin = {}; // `isOwn` once the text has been edited; `job` if it came from one or went to one

const stored = (storage, name) => JSON.parse(storage.getItem(name + keyMark()));
const earlier = () => stored(localStorage, "drafts") ?? [];
const places = () => stored(sessionStorage, "places") ?? [];

function current() {
  const options = [...VALUES.map((id) => [id, byId(id).value]), ...TICKS.map((id) => [id, byId(id).checked])];
  return { ...origin, ...Object.fromEntries(options), source: getText() };
}

function store(storage, name, value) {
  try {
    storage.setItem(name + keyMark(), JSON.stringify(value));
  } catch {
    byId("hint").textContent = "The browser's storage is full, so this text is not kept. Save a copy.";
  }
}

function entry() {
  if (!history.state) history.replaceState(`${Date.now()} ${Math.random()}`, "");
  return history.state;
}

/** A new tab starts from the last draft of any other. */
export function save() {
  const others = places().filter((place) => place.entry !== entry());
  const own = { entry: entry(), scroll: scrollY, draft: current() };
  store(localStorage, "draft", own.draft);
  store(sessionStorage, "places", [own, ...others].slice(0, MOST_DRAFTS));
}

function show(draft, how) {
  for (const id of VALUES) byId(id).value = draft[id];
  for (const id of TICKS) byId(id).checked = draft[id] ?? byId(id).defaultChecked;
  origin = { isOwn: draft.isOwn, job: draft.job };
  setText(draft.source, how);
  byId("ask").dispatchEvent(new Event("input"));
  listEarlier();
}

function listEarlier() {
  const title = ({ source }) => (/^.*\b(theorem|lemma|example)\b.*/m.exec(source)?.[0] ?? source.trim()).slice(0, 50);
  byId("drafts").replaceChildren(...earlier().map((draft, at) => new Option(title(draft), at)));
  byId("earlier").hidden = !earlier().length;
}

function setAside(next) {
  const old = current();
  if (!old.isOwn || !old.source.trim() || old.source === next) return;
  const others = earlier().filter(({ source }) => source !== old.source);
  store(localStorage, "drafts", [old, ...others].slice(0, MOST_DRAFTS));
}

/** What was typed before can be had back by undo, and under "Earlier drafts". */
export function replaceText(source, changes = {}) {
  setAside(source);
  show({ ...current(), job: undefined, isOwn: origin.isOwn && source === getText(), ...changes, source });
}

export const chosenDraft = () => earlier()[byId("drafts").value];

export function noteJob(job) {
  origin.job = job;
  save();
}

/** Shows what this entry of the history had, and gives its place. An entry that is new has none. */
export function restorePlace() {
  const place = places().find((each) => each.entry === entry());
  if (place) replaceText(place.draft.source, place.draft);
  return place;
}

/** With no place to restore, it shows what is typed already, the last draft, or else the fallback. */
export function begin(fallback) {
  const place = places().find((each) => each.entry === entry());
  const draft = place?.draft ?? stored(localStorage, "draft") ?? { ...current(), source: fallback };
  if (origin.isOwn) show(current());
  else show(draft, { forgets: true });
  return place;
}

/** Before a key goes. Text from the service goes with it. So does typed text, if the user `leaves`. */
export function leaveKey(leaves) {
  if (leaves) setAside("");
  const stays = origin.isOwn && !leaves;
  for (const [storage, name] of [[sessionStorage, "places"], [localStorage, "draft"]]) storage.removeItem(name + keyMark());
  const draft = { ...current(), job: undefined, isOwn: stays, source: stays || !(origin.job || leaves) ? getText() : "" };
  return () => show(draft, { forgets: true });
}

byId("editor").addEventListener("input", (event) => (origin.isOwn ||= event.detail));
byId("ask").addEventListener("input", save);
byId("delete-draft").onclick = () => {
  store(localStorage, "drafts", earlier().toSpliced(byId("drafts").value, 1));
  listEarlier();
};

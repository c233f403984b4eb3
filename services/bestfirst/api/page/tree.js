// The search tree. Only the rows in view are drawn, so its size does not matter.

import { byId, make } from "./dom.js";
import { counted } from "./wording.js";

const ROW_PIXELS = 24;
const DEEPEST_INDENT = 12;
const view = byId("tree");
let nodes = [];
let holes = [];
let rows = [];
let chosen = 0;
let described = null; // the node in the goal's pane

export function showTree(allNodes, allHoles = []) {
  [nodes, holes] = [allNodes, allHoles];
  if (!nodes.length) {
    [chosen, described] = [0, null];
    for (const id of ["rows", "node"]) byId(id).replaceChildren();
  }
  const outline = outlineOf(nodes);
  const proved = new Set(outline.filter((row) => row.won).map((row) => row.node.hole));
  rows = outline.filter((row) => row.won || !proved.has(row.node.hole) || byId("everything").checked);
  byId("search").hidden = !nodes.length;
  byId("everything").disabled = !proved.size;
  byId("count").textContent = counted(nodes.length, "goal");
  byId("rows").style.height = `${rows.length * ROW_PIXELS}px`;
  if (rows.length) choose(rows.find((row) => row.node.id === chosen) ?? rows[0]);
}

/** Goals are shared, so each is put under one parent: its proof's, or else the first to reach it. */
function outlineOf(nodes) {
  const entries = nodes.map((node) => ({ node, won: node.tried.some((edge) => edge.in_proof), below: [] }));
  for (const winning of [true, false]) {
    for (const parent of entries) {
      for (const edge of parent.node.tried.filter((edge) => edge.in_proof === winning)) {
        for (const child of edge.children.map((id) => entries[id])) {
          if (child.tactic || !(winning || (!child.won && child.node.id > parent.node.id))) continue;
          const lemma = /^have (\S+) .*:= \?_$/s.exec(edge.tactic)?.[1];
          const isLemma = lemma && child.node.id === edge.children[1];
          const isSpare = lemma && !isUsed(edge, parent.node);
          child.tactic = lemma ? `${isLemma ? "lemma" : "with"} ${lemma}` : edge.tactic;
          if (isSpare && edge.in_proof) child.tactic += " (not needed)";
          child.isSpare = isLemma && isSpare;
          parent.below[isLemma ? "unshift" : "push"](child);
        }
      }
    }
  }
  const outline = [];
  const waiting = entries.filter((entry) => !entry.tactic).map((entry) => [entry, 0]).reverse();
  while (waiting.length) {
    const [entry, depth] = waiting.pop();
    outline.push({ ...entry, depth });
    for (const child of entry.below.toReversed()) {
      child.won &&= entry.won && !child.isSpare;
      waiting.push([child, depth + 1]);
    }
  }
  return outline;
}

/** A lemma that was proven on the way may have been left out of the returned proof. */
function isUsed(edge, node) {
  return !holes[node.hole]?.plan.some((step) => edge.tactic.startsWith(step.statement) && !step.used);
}

function draw() {
  const first = Math.floor(view.scrollTop / ROW_PIXELS);
  const visible = rows.slice(first, first + Math.ceil(view.clientHeight / ROW_PIXELS) + 1);
  byId("rows").replaceChildren(...visible.map((row, at) => rowView(row, first + at)));
}

/** A hole's first node is its own goal. Its other roots are the gaps of a proof that was mended. */
function rootName(node) {
  const hole = holes[node.hole];
  if (!hole) return "";
  if (nodes[node.id - 1]?.hole === node.hole) return `a gap in ${hole.name}`;
  return hole.repair?.replacement ? `${hole.name}, repaired` : hole.name;
}

function rowView(row, place) {
  const oneLine = (text) => text.replace(/\s+/g, " ");
  const target = oneLine(row.node.goal.slice(row.node.goal.lastIndexOf("⊢")));
  const step = `${row.tactic?.split("\n")[0] ?? rootName(row.node)} `;
  const item = make("div", row.won && "won", row.won ? "✓ " : "· ", step, make("span", "faint", target));
  Object.assign(item, { id: `goal-${row.node.id}`, role: "treeitem", ariaLevel: row.depth + 1 });
  item.ariaSelected = row.node.id === chosen;
  item.style.top = `${place * ROW_PIXELS}px`;
  item.style.paddingLeft = `${0.4 + 0.9 * Math.min(row.depth, DEEPEST_INDENT)}rem`;
  item.onpointerdown = () => choose(row);
  return item;
}

function choose({ node }) {
  chosen = node.id;
  view.setAttribute("aria-activedescendant", `goal-${chosen}`);
  draw();
  // Drawing the pane again would drop the reader's selection and focus.
  const isInUse = [document.activeElement, getSelection().anchorNode].some((part) => byId("node").contains(part));
  if (described?.id === node.id && (isInUse || JSON.stringify(described) === JSON.stringify(node))) return;
  described = node;
  const failed = node.tried.filter((edge) => !["open", "closed"].includes(edge.outcome));
  const worked = node.tried.filter((edge) => !failed.includes(edge)).toSorted((a, b) => b.in_proof - a.in_proof);
  const folded = make("details", "", make("summary", "", counted(failed.length, "failed tactic")), tacticsView(failed));
  folded.open = Boolean(byId("node").querySelector("details")?.open);
  const note = !node.tried.length && make("p", "faint", "Nothing was tried here.");
  byId("node").replaceChildren(make("div", "", make("pre", "", node.goal), note, tacticsView(worked), failed.length && folded));
}

function tacticsView(edges) {
  const words = { open: "leaves goals", closed: "closes it", error: "fails", timeout: "too slow" };
  const row = (edge) =>
    make(
      "tr",
      edge.in_proof && "won",
      make("td", "", make("code", "", edge.tactic)),
      make("td", edge.outcome, edge.in_proof ? "in proof" : (words[edge.outcome] ?? edge.outcome)),
    );
  return make("table", "", ...edges.map(row));
}

view.addEventListener("keydown", (event) => {
  const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: 12, PageUp: -12, End: Infinity, Home: -Infinity }[event.key];
  if (!steps) return;
  event.preventDefault();
  const place = Math.max(0, Math.min(rows.length - 1, rows.findIndex((row) => row.node.id === chosen) + steps));
  view.scrollTop = Math.max((place + 1) * ROW_PIXELS - view.clientHeight, Math.min(view.scrollTop, place * ROW_PIXELS));
  choose(rows[place]);
});
view.addEventListener("scroll", draw);
byId("everything").addEventListener("change", () => showTree(nodes, holes));

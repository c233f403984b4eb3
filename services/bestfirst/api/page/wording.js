// The service's messages name fields of the API. These are the page's words for them.

const REWORDED = [
  [/Lean rejects the input: line (\d+):.*/s, "Lean rejects line $1. Its messages are below the editor."],
  [/ran out of time \(budget\.[^)]*\)\./, "ran out of time. Raise Seconds to search for longer."],
  [/ran out of passes, or of tactics to try\./, "has nothing left to try. State a lemma that would help, with `sorry` as its proof."],
  [/set `repair` \([^)]*\)/, "tick “Repair broken proofs”"],
  [/or ask for repair/, "or tick “Repair broken proofs”"],
  [/To accept that, add "[^"]*" to allow_axioms \([^)]*\)\./g, "This page accepts only Lean's standard axioms."],
  [/ Use `only`\./, " Split the file."],
  [/(body\.)?budget\.seconds:?/g, "Seconds"],
  [/ \((?:[a-z]+(?:_[a-z]+)+(?:, )?)+\)/g, ", a limit that the service's operator sets"],
];

export const plainly = (text) => text && REWORDED.reduce((said, [old, words]) => said.replace(old, words), text);

const STATUSES = { conditional: "proved from a sorry", skipped: "left as it is", found: "found, not yet checked" };

export const statusOf = (job) => (job.refuted ? "refuted" : job.status);

export const inWords = (status) => STATUSES[status] ?? status.replace("_", " ");

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

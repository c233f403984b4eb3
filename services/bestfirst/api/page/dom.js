export const byId = (id) => document.getElementById(id);

/** Strings among the children become text nodes, so nothing of a user's is ever parsed as HTML. */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter((child) => child));
  return element;
}

export const inWords = (status) => status.replace("_", " ");

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

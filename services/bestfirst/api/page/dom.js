export const byId = (id) => document.getElementById(id);

/** Strings among the children become text nodes, so nothing of a user's is ever parsed as HTML. */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter((child) => child));
  return element;
}

export const button = (text, onclick, className = "") => Object.assign(make("button", className, text), { type: "button", onclick });

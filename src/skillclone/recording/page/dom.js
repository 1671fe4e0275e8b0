// Small helpers for the document. Text only ever goes in as text.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function fillList(id, texts) {
  byId(id).replaceChildren(...texts.map((text) => element("li", {}, text)));
}

export function figure(value, decimals = 2) {
  const text = Math.abs(value) < 1e5 ? value.toFixed(decimals) : value.toExponential(1);
  return Number(text) === 0 ? text.replace("-", "") : text.replace("-", "−");
}

export const seconds = (steps, { step_seconds }) => `${(steps * step_seconds).toFixed(1)} s`;

// The class for an outcome that is good, bad or neither.
export const tone = (won) => (won === true ? "won" : won === false ? "lost" : "");

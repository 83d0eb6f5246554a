// The trace, and the making of elements. Everything from the trace is set as text, never as markup.

/** @typedef {Node | string | null | false} Child */
/** @typedef {Record<string, string | number | null>} Attributes A null is not set. */

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} selector */
const allOf = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);

/** @type {Trace} */
const trace = JSON.parse(byId("trace").textContent ?? "");
const steps = trace.steps;

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null) element.setAttribute(name, String(value));
  }
  for (const child of children.flat()) {
    if (child !== null && child !== false) element.append(child);
  }
  return element;
}

/** @type {(tag: string, attributes: Attributes, ...children: (Child | Child[])[]) => HTMLElement} */
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes: Attributes, ...children: (Child | Child[])[]) => SVGElement} */
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * The names whose conditions hold, as a `class`.
 * @param {Record<string, unknown>} conditions
 */
const classes = (conditions) => Object.keys(conditions).filter((name) => conditions[name]).join(" ");

/**
 * A sentence, with what is between backticks as code.
 * @param {string} text
 */
const sentence = (text) => text.split("`").map((part, at) => (at % 2 ? html("code", {}, part) : part));

/** @param {RowAddress} address */
const rowId = ([step, row]) => `${step}:${row}`;

/**
 * The attributes of an element that stands for a row, and can be picked.
 * @param {RowAddress} address
 */
const pickable = (address) => ({ "data-row": rowId(address), tabindex: 0 });

/**
 * Scrolls a panel as little as it takes to show an element with some room around it.
 * @param {Element} element
 * @param {Element} panel
 */
function reveal(element, panel) {
  const inner = element.getBoundingClientRect();
  const outer = panel.getBoundingClientRect();

  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    panel.scrollTop += inner.top - outer.top - outer.height / 3;
  }
  if (inner.right > outer.right) {
    panel.scrollLeft += Math.min(inner.right - outer.right, inner.left - outer.left);
  }
}

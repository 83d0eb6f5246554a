// Values, tables, and the view of a step's rows before and after.

/** White space that would not be seen: at either end, more than one in a row, and any but a plain space. */
const HIDDEN_SPACE = /(^\s+|\s+$|\s{2,}|[^\S ])/;
/** @type {Record<string, string>} */
const SPACE_SIGNS = { "\t": "→", "\n": "↵", "\r": "␍" };

/** @param {string} text */
function drawText(text) {
  if (text === "") return html("span", { class: "text empty", title: "empty text" });

  /** @param {string} space */
  const drawSpace = (space) => html("span", { class: "space", "data-sign": SPACE_SIGNS[space] ?? "␣" }, space);
  const parts = text.split(HIDDEN_SPACE).flatMap(
    /** @returns {Child[]} */ (part, at) => (at % 2 ? [...part].map(drawSpace) : [part]),
  );
  return html("span", { class: "text" }, parts);
}

/**
 * @param {Value} value
 * @returns {HTMLElement}
 */
function drawValue(value) {
  if (value === null) return html("span", { class: "null" }, "null");
  if (typeof value === "string") return drawText(value);

  const members = value.kind === "map"
    ? value.members.map(([key, member]) => html("span", { class: "entry" }, `${key}#`, drawValue(member)))
    : value.members.map(drawValue);

  let rest = null;
  if (value.more > 0) rest = `… ${value.more} more`;
  else if (members.length === 0) rest = `empty ${value.kind}`;
  return html("span", { class: value.kind, title: value.kind }, members, rest && html("span", { class: "more" }, rest));
}

/**
 * @typedef {object} Table
 * @property {string} name
 * @property {string} [role]
 * @property {string} size
 * @property {number} step The step whose rows a click picks.
 * @property {Column[]} columns
 * @property {number[]} [stressed] The columns that matter to the step on show.
 * @property {[number, Value[]][]} rows Each with its number in `step`.
 * @property {Mark[]} [marks]
 * @property {boolean} [showsChanges]
 */

/**
 * All of a step's rows, as a table.
 * @param {number} number
 * @returns {Table}
 */
function tableOf(number) {
  const { name, size, columns, rows } = steps[number];
  return { name, size, step: number, columns, rows: rows.map((row, at) => [at, row.values]) };
}

/** @param {Table} table */
function drawTable({ name, role, size, step, columns, stressed = [], rows, marks = [], showsChanges }) {
  // The first column tells the rows apart, so it is never folded away.
  /** @param {number} at */
  const columnClass = (at) =>
    classes({ stressed: stressed.includes(at), plain: stressed.length > 0 && at > 0 && !stressed.includes(at) });

  /** @type {(column: Column, at: number) => HTMLElement} */
  const drawHeading = (column, at) =>
    html("th", { scope: "col", title: column.ty ?? null, class: columnClass(at) },
      column.name,
      html("small", {},
        column.kind,
        showsChanges && column.change ? html("mark", { class: "change" }, column.change) : null,
        column.is_of_sample ? html("mark", { class: "sample" }, "of the sample") : null));

  const marksByRow = new Map(marks.map((mark) => [mark.row, mark]));
  /** @param {[number, Value[]]} row */
  const drawRow = ([number, values]) => {
    const mark = marksByRow.get(number);
    const cells = values.map((value, at) => html("td", { class: columnClass(at) }, drawValue(value)));
    const lacking = columns.slice(values.length).map((_, at) => html("td", { class: `absent ${columnClass(values.length + at)}` }));

    const kind = classes({ dropped: mark?.is_dropped, diverted: mark && !mark.is_dropped });
    return html("tr", { ...pickable([step, number]), class: kind },
      cells, lacking, mark ? html("td", { class: "mark" }, mark.text) : null);
  };

  return html("figure", { "data-step": step },
    html("figcaption", {}, role ? html("span", { class: "role" }, `${role} `) : null, name, " ", html("small", {}, size)),
    html("div", { class: "scroller" },
      html("table", {}, html("thead", {}, html("tr", {}, columns.map(drawHeading))), html("tbody", {}, rows.map(drawRow)))));
}

/**
 * The aliases of a FOREACH block, after the first column of the rows that they are computed for.
 * @param {Block} block
 * @param {number} input
 */
function drawBlock(block, input) {
  const { columns, rows } = steps[input];
  const first = columns.slice(0, 1);

  return drawTable({
    name: "the block",
    role: "Inside",
    size: "",
    step: input,
    columns: [...first, ...block.aliases],
    rows: block.rows.map((values, at) => [at, [...first.map(() => rows[at].values[0] ?? null), ...values]]),
  });
}

/** @param {number} number */
function drawRows(number) {
  const step = steps[number];
  const before = [
    ...step.inputs.map(({ step, used, marks }) => drawTable({ ...tableOf(step), role: "Before", stressed: used, marks })),
    ...step.scalars.map((scalar) => drawTable({ ...tableOf(scalar), role: "Scalar" })),
  ];

  const changed = [...step.columns.keys()].filter((at) => step.columns[at].change);
  const after = drawTable({ ...tableOf(number), role: before.length ? "After" : "Loaded", stressed: changed, showsChanges: true });
  if (step.caveat) after.firstElementChild?.after(html("p", { class: "caveat" }, step.caveat));

  return html("div", { class: "sides" }, before, step.block && drawBlock(step.block, step.inputs[0].step), after);
}

/**
 * Brings the columns that matter into view in a table that is too wide: the others are folded away, behind a button.
 * @param {HTMLElement} figure It must be in the document.
 */
function fitTable(figure) {
  const scroller = /** @type {HTMLElement} */ (figure.querySelector(".scroller"));
  const plainCount = figure.querySelectorAll("th.plain").length;

  if (scroller.scrollWidth > scroller.clientWidth && plainCount > 0) {
    const button = html("button", { class: "unfold" }, `+ ${plainCount} more ${plainCount === 1 ? "field" : "fields"}`);
    button.addEventListener("click", () => {
      figure.classList.remove("folded");
      button.remove();
    });

    figure.classList.add("folded");
    figure.querySelector("figcaption")?.append(" ", button);
  }

  const firstStressed = figure.querySelector("th.stressed");
  if (firstStressed && scroller.scrollWidth > scroller.clientWidth) reveal(firstStressed, scroller);
}

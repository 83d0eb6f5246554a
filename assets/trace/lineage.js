// The picked row: lighting its relatives, and the panel that lists them.

/** @type {RowAddress[][][]} */
const childrenOf = steps.map((step) => step.rows.map(() => []));
steps.forEach((step, number) =>
  step.rows.forEach(({ parents }, row) => {
    for (const [source, parent] of parents) childrenOf[source][parent].push([number, row]);
  }),
);

/**
 * The rows that can be reached from `start`, without itself.
 * @param {RowAddress} start
 * @param {(address: RowAddress) => RowAddress[]} neighbours
 */
function reachedFrom(start, neighbours) {
  const found = new Map(neighbours(start).map((address) => [rowId(address), address]));

  // A map's iterator also visits what is added on the way.
  for (const address of found.values()) {
    for (const next of neighbours(address)) found.set(rowId(next), next);
  }
  return [...found.values()];
}

/**
 * A table for each step that has any of the rows.
 * @param {RowAddress[]} addresses
 */
function drawRelatives(addresses) {
  const ids = new Set(addresses.map(rowId));
  const numbers = [...new Set(addresses.map(([step]) => step))].sort((a, b) => a - b);

  return numbers.map((step) => {
    const table = tableOf(step);
    const rows = table.rows.filter(([row]) => ids.has(rowId([step, row])));
    return drawTable({ ...table, rows, size: `${rows.length} of ${table.size}` });
  });
}

/**
 * @param {RowAddress} picked
 * @param {RowAddress[]} ancestors
 * @param {RowAddress[]} descendants
 */
function drawPath([step, row], ancestors, descendants) {
  const { values, origin, fates } = steps[step].rows[row];

  /** @type {(title: string, text: string, relatives: RowAddress[]) => HTMLElement} */
  const drawPart = (title, text, relatives) =>
    html("div", { class: "part" },
      html("p", {}, html("b", {}, title), " ", sentence(text)),
      html("div", { class: "relatives" }, drawRelatives(relatives)));

  return [
    html("header", {},
      html("h3", {}, `Row ${row + 1} of `, html("code", {}, steps[step].name)),
      drawFields(values),
      html("button", { id: "unpick", "aria-label": "Close" }, "×")),
    html("div", { class: "parts" },
      drawPart("Where it came from.", origin, ancestors),
      drawPart("What it became.", fates.join(" "), descendants)),
  ];
}

/** @param {RowAddress | null} picked */
function showLineage(picked) {
  const ancestors = picked ? reachedFrom(picked, ([step, row]) => steps[step].rows[row].parents) : [];
  const descendants = picked ? reachedFrom(picked, ([step, row]) => childrenOf[step][row]) : [];

  byId("path").hidden = picked === null;
  byId("path").replaceChildren(...(picked ? drawPath(picked, ancestors, descendants) : []));

  const lit = picked ? [picked, ...ancestors, ...descendants] : [];
  const litIds = new Set(lit.map(rowId));
  const litSteps = new Set(lit.map(([step]) => step));

  allOf("#dag .node").forEach((node, step) => node.classList.toggle("lit", litSteps.has(step)));
  for (const element of allOf("#view [data-row], #view [data-sources]")) {
    const ids = (element.dataset.row ?? element.dataset.sources ?? "").split(" ");
    element.classList.toggle("lit", ids.some((id) => litIds.has(id)));
    element.classList.toggle("picked", picked !== null && element.dataset.row === rowId(picked));
  }
}

// The map, shuffle and reduce view. `src/teach/page/passes/drawing.rs` has a sketch of its bands, lanes and groups.

/** Keys that follow one another get hues that are far apart. */
const GOLDEN_ANGLE = 137.5;
const FIRST_HUE = 200;

/**
 * A row as DUMP writes it, which takes less room than a box for each field.
 * @param {Value[]} values
 */
function drawFields(values) {
  return html("span", { class: "fields" }, values.map((value) => html("span", { class: "field" }, drawValue(value))));
}

/**
 * @param {Drawing} drawing
 * @param {number} number
 */
function drawKey(drawing, number) {
  const key = drawing.keys[number];
  const isWholeTuple = key !== null && typeof key === "object" && key.kind === "tuple" && key.more === 0;

  const style = `--hue: ${(FIRST_HUE + number * GOLDEN_ANGLE) % 360}`;
  return html("span", { class: "key", style }, isWholeTuple ? drawFields(key.members) : drawValue(key));
}

/**
 * @param {Drawing} drawing
 * @param {Item} item
 */
function drawItem(drawing, { key, label, row, is_key_only, totals, sources }) {
  const attributes = row ? pickable(row) : { "data-sources": sources.map(rowId).join(" ") };

  return html("div", { ...attributes, class: "item" },
    key !== null && drawKey(drawing, key),
    label !== null && html("span", { class: "label" }, label),
    row !== null && !is_key_only && drawFields(steps[row[0]].rows[row[1]].values),
    totals.map(({ name, value }) => html("span", { class: "total" }, html("small", {}, name), " ", drawValue(value))));
}

/**
 * @param {Drawing} drawing
 * @param {Cell} cell
 * @param {Lane} lane
 * @param {Child} [key] It comes before the cell's items.
 */
function drawCell(drawing, cell, lane, key = null) {
  const contents = cell.items.map((item) => drawItem(drawing, item));
  if (cell.remark !== null) contents.push(html("span", { class: "more" }, cell.remark));

  return html("div", { class: "cell", "data-phase": lane.phase },
    key ? [key, html("div", { class: "arrived" }, contents)] : contents);
}

/**
 * @param {Drawing} drawing
 * @param {Group} group
 * @param {Lane[]} lanes
 */
function drawGroup(drawing, group, lanes) {
  const key = group.key === null ? null : drawKey(drawing, group.key);
  /** @param {Cell[]} flow */
  const drawFlow = (flow) =>
    html("div", { class: "flow" }, flow.map((cell, at) => drawCell(drawing, cell, lanes[at], at === 0 ? key : null)));

  const flowLanes = group.combined ? lanes.length - 1 : lanes.length;
  return html("div", { class: "group", style: `--flow-lanes: ${flowLanes}` },
    group.name !== null && html("div", { class: "worker" }, group.name),
    html("div", { class: "flows" }, group.flows.map(drawFlow)),
    group.combined && drawCell(drawing, group.combined, lanes[flowLanes]));
}

/**
 * @param {Lane} lane
 * @param {number} current The step on show.
 */
function drawLane(lane, current) {
  /** @param {number} step */
  const drawStep = (step) => html("code", { class: classes({ here: step === current }), "data-goto": step }, steps[step].name);

  return html("div", { class: `lane ${classes({ here: lane.steps.includes(current) })}`, "data-phase": lane.phase },
    html("h3", {}, lane.title, " ", html("small", {}, `pass ${lane.passes.join(", ")}`)),
    html("div", { class: "lane-steps" }, lane.steps.map(drawStep)),
    html("small", {}, lane.caption));
}

/**
 * @param {Drawing} drawing
 * @param {Band} band
 * @param {number} current
 */
function drawBand(drawing, band, current) {
  return html("div", { class: "band", style: `--lanes: ${band.lanes.length}` },
    html("div", { class: "lanes" }, band.lanes.map((lane) => drawLane(lane, current))),
    band.groups.map((group) => drawGroup(drawing, group, band.lanes)),
    band.remark !== null && html("p", { class: "more" }, band.remark));
}

/**
 * @param {Drawing} drawing
 * @param {number} current
 */
function drawBands(drawing, current) {
  /** @type {(kind: string, bands: Band[]) => HTMLElement} */
  const drawHalf = (kind, bands) => {
    const lanes = Math.max(...bands.map((band) => band.lanes.length));
    return html("div", { class: kind, style: `--lanes: ${lanes}` }, bands.map((band) => drawBand(drawing, band, current)));
  };

  return html("div", { class: "pass" },
    drawHalf("senders", drawing.senders),
    drawing.reducers && drawHalf("reducers", [drawing.reducers]));
}

/**
 * The passes of a job, as EXPLAIN lists them.
 * @param {Job} job
 * @param {number} current
 * @param {boolean} isOpen
 */
function drawListing(job, current, isOpen) {
  /** @param {PassLine} line */
  const drawLine = ({ phase, node, step, keyword }) =>
    html("li", { class: classes({ here: step === current }), "data-goto": step },
      `${phase.padEnd(8)} #${node} ${step === null ? "" : `${steps[step].name}: `}${keyword}`);

  /** @type {(lines: PassLine[], at: number) => HTMLElement} */
  const drawPass = (lines, at) => html("div", {}, html("h4", {}, `pass ${at + 1}`), html("ol", {}, lines.map(drawLine)));

  return html("details", { class: "listing", open: isOpen ? "" : null },
    html("summary", {}, sentence(job.title), job.command !== null && [": ", html("code", {}, job.command)]),
    html("div", {}, job.passes.map(drawPass)));
}

/** @param {number} number */
function drawPasses(number) {
  const { placement } = steps[number];
  const job = trace.jobs[placement.job];
  const drawing = placement.drawing === null ? null : trace.drawings[placement.drawing];

  return html("div", {},
    html("p", { class: "placement" }, sentence(placement.sentences.join(" "))),
    drawing && [drawBands(drawing, number), html("p", { class: "aside" }, placement.caveat)],
    drawListing(job, number, drawing === null));
}

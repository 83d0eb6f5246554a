// The DAG. Its boxes are in one column, in the script's order, so that labels keep their size however many there are.
//
// A box's rows go straight down to the next box, or along a track on the left that carries no other box's rows. Each
// edge has a port of its own on the box that it enters. All lengths are in rem.

const LINE_HEIGHT = 1.05;
const BOX_PADDING = 0.45;
const BOX_GAP = 0.9;
const PORT_GAP = 0.5;
const TRACK_GAP = 0.55;
/** From the boxes to the nearest track. */
const TRACK_MARGIN = 1;
const CORNER = 0.25;
const ARROW = 0.36;
/** From a box's left side to where a straight edge meets it. */
const STRAIGHT_INSET = 1.6;
const TRACK_COLOURS = ["#0a6b5c", "#a33f00", "#6b2fb3", "#9c1458", "#4d6100", "#00618a"];

/**
 * @typedef {{from: number, to: number, isScalar: boolean}} Edge
 * @typedef {{top: number, height: number, entering: Edge[]}} Box `entering` are the edges that come along tracks.
 */

/** @type {Edge[]} */
const edges = steps.flatMap((step, to) => [
  ...[...new Set(step.inputs.map((input) => input.step))].map((from) => ({ from, to, isScalar: false })),
  ...step.scalars.map((from) => ({ from, to, isScalar: true })),
]);

/** @param {Edge} edge */
const isStraight = (edge) => edge.to === edge.from + 1 && !edge.isScalar;

/**
 * For each step that needs one, its track, counted from the boxes outwards. Short tracks lie inside long ones.
 * @returns {Map<number, number>}
 */
function assignTracks() {
  /** The last step that each track leads to. Edges are in the order of the steps that they enter. */
  const ends = new Map(edges.filter((edge) => !isStraight(edge)).map(({ from, to }) => [from, to]));
  /** @type {[number, number][][]} */
  const stretchesByTrack = [];
  const tracks = new Map();

  for (const [from, to] of [...ends].sort((a, b) => a[1] - a[0] - (b[1] - b[0]))) {
    let track = stretchesByTrack.findIndex((stretches) => stretches.every(([start, end]) => end <= from || to <= start));
    if (track < 0) track = stretchesByTrack.push([]) - 1;

    stretchesByTrack[track].push([from, to]);
    tracks.set(from, track);
  }
  return tracks;
}

/**
 * @param {Map<number, number>} tracks
 * @returns {Box[]}
 */
function layOutBoxes(tracks) {
  /** @param {Edge} edge */
  const trackOf = (edge) => tracks.get(edge.from) ?? 0;
  let top = BOX_GAP / 2;

  return steps.map((step, number) => {
    const entering = edges.filter((edge) => edge.to === number && !isStraight(edge)).sort((a, b) => trackOf(a) - trackOf(b));

    // The last port is for the box's own track.
    const textHeight = (step.detail === null ? 1 : 2) * LINE_HEIGHT + BOX_PADDING;
    const box = { top, height: Math.max(textHeight, (entering.length + 2) * PORT_GAP), entering };
    top += box.height + BOX_GAP;
    return box;
  });
}

/**
 * @param {Edge} edge
 * @param {Box[]} boxes
 * @param {number} left Where the boxes start.
 * @param {number} track
 */
function drawEdge(edge, boxes, left, track) {
  const [from, to] = [boxes[edge.from], boxes[edge.to]];
  let line;
  let head;

  if (isStraight(edge)) {
    const x = left + STRAIGHT_INSET;
    line = `M${x},${from.top + from.height} V${to.top - ARROW}`;
    head = `M${x},${to.top} l${-ARROW / 2},${-ARROW} h${ARROW} z`;
  } else {
    const x = left - TRACK_MARGIN - track * TRACK_GAP;
    const start = from.top + from.height - PORT_GAP * 0.7;
    const end = to.top + (to.entering.indexOf(edge) + 1) * PORT_GAP;
    line = `M${left},${start} H${x + CORNER} Q${x},${start} ${x},${start + CORNER}` +
      ` V${end - CORNER} Q${x},${end} ${x + CORNER},${end} H${left - ARROW}`;
    head = `M${left},${end} l${-ARROW},${-ARROW / 2} v${ARROW} z`;
  }

  const colour = isStraight(edge) ? null : TRACK_COLOURS[track % TRACK_COLOURS.length];
  return svg("g", { class: classes({ edge: true, scalar: edge.isScalar }), "data-from": edge.from, "data-to": edge.to, color: colour },
    svg("path", { class: "course", d: line }),
    svg("path", { class: "head", d: head }));
}

function drawDiagram() {
  const tracks = assignTracks();
  const boxes = layOutBoxes(tracks);

  const left = TRACK_MARGIN + (Math.max(-1, ...tracks.values()) + 1) * TRACK_GAP;
  const width = left + 2 * STRAIGHT_INSET;
  const last = boxes[boxes.length - 1];
  const height = last.top + last.height + BOX_GAP / 2;

  /** @type {(step: Step, number: number) => HTMLElement} */
  const drawBox = ({ title, detail }, number) =>
    html("button", { class: "node", "data-goto": number, title: detail, style: `height: ${boxes[number].height}rem` },
      html("span", {}, title),
      detail !== null && html("small", {}, detail));

  byId("dag").append(
    svg("svg", { viewBox: `0 0 ${width} ${height}`, style: `width: ${width}rem; height: ${height}rem`, "aria-hidden": "true" },
      edges.map((edge) => drawEdge(edge, boxes, left, tracks.get(edge.from) ?? 0))),
    html("div", { class: "nodes", style: `gap: ${BOX_GAP}rem; padding: ${BOX_GAP / 2}rem .5rem ${BOX_GAP / 2}rem ${left}rem` },
      steps.map(drawBox)));
}

/** @param {number} number */
function showInDiagram(number) {
  const nodes = allOf("#dag .node");
  nodes.forEach((node, at) => node.classList.toggle("current", at === number));
  allOf("#dag .edge").forEach((edge) => edge.classList.toggle("current", edge.dataset.to === String(number)));
  reveal(nodes[number], byId("dag"));
}

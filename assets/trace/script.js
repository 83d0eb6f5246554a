// The script's text, with each line tied to its steps.

const fileLines = trace.files.map((file) => file.text.trimEnd().split(/\r?\n/));

/** For each file, the element of each of its lines. */
const lineElements = fileLines.map((lines) => lines.map((line, at) => html("div", { class: "line", "data-number": at + 1 }, line)));

/**
 * The steps that each line has. It has several if it is a SPLIT, a macro's call, or in a macro that is called twice.
 * @type {Map<Element, number[]>}
 */
const stepsByLine = new Map();

/** @param {Place} place */
const linesAt = ({ file, first, last }) => lineElements[file].slice(first, last + 1);

function drawScript() {
  trace.files.forEach((file, at) => {
    const name = trace.files.length > 1 && html("h3", {}, file.name);
    byId("script").append(html("div", {}, name, lineElements[at]));
  });

  steps.forEach((step, number) => {
    for (const line of new Set(step.places.flatMap(linesAt))) {
      line.classList.add("has-step");
      stepsByLine.set(line, [...(stepsByLine.get(line) ?? []), number]);
    }
  });
}

/**
 * The step that a click on a line goes to. Further clicks go through the line's other steps.
 * @param {Element} line
 * @param {number} current
 */
function stepForLine(line, current) {
  const own = stepsByLine.get(line) ?? [current];
  return own[(own.indexOf(current) + 1) % own.length];
}

/** @param {number} number */
function showInScript(number) {
  const [statement, ...calls] = steps[number].places;
  allOf("#script .line").forEach((line) => line.classList.remove("current", "calling"));
  byId("statement").textContent = "";
  if (!statement) return;

  calls.flatMap(linesAt).forEach((line) => line.classList.add("calling"));
  linesAt(statement).forEach((line) => line.classList.add("current"));
  linesAt(statement).slice(0, 1).forEach((line) => reveal(line, byId("script")));

  byId("statement").textContent = fileLines[statement.file].slice(statement.first, statement.last + 1).join("\n");
}

// The page's state, what the user can do to it, and its address.

/** Sizes of text, in pixels. */
const SIZES = { least: 11, usual: 17, onLargeScreens: 21, most: 41, change: 2 };
/** Widths of the window, in pixels. */
const WIDTHS = { phone: 800, large: 1700 };

const state = {
  step: 0,
  /** @type {"rows" | "pass"} */
  view: "rows",
  showsScript: innerWidth > WIDTHS.phone,
  size: innerWidth >= WIDTHS.large ? SIZES.onLargeScreens : SIZES.usual,
  /** @type {RowAddress | null} */
  picked: null,
};

const stepList = /** @type {HTMLSelectElement} */ (byId("step-list"));

/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

// The address, such as `#step=3&view=pass`. Steps count from one there.

const address = () => `#step=${state.step + 1}${state.view === "pass" ? "&view=pass" : ""}`;

/** A page that a notebook embeds has none. A link in it would open the notebook inside the frame. */
const hasAddress = location.protocol !== "about:";

function showAddress() {
  try {
    history.replaceState(null, "", address());
  } catch {
    // A sandboxed frame may not change its address.
  }
}

function followAddress() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const step = Number.parseInt(parameters.get("step") ?? "") || 1;
  change({ step: step - 1, view: parameters.get("view") === "pass" ? "pass" : "rows" });
}

// Showing the state

function showControls() {
  document.documentElement.style.fontSize = `${state.size}px`;
  document.body.classList.toggle("without-script", !state.showsScript);

  stepList.selectedIndex = state.step;
  byId("previous").toggleAttribute("disabled", state.step === 0);
  byId("next").toggleAttribute("disabled", state.step === steps.length - 1);
  byId("view-rows").ariaPressed = String(state.view === "rows");
  byId("view-pass").ariaPressed = String(state.view === "pass");
  byId("toggle-script").ariaPressed = String(state.showsScript);
}

function showStep() {
  const { title, detail, notes } = steps[state.step];
  const position = `step ${state.step + 1} of ${steps.length}`;

  byId("heading").replaceChildren(
    html("code", {}, title),
    " ",
    html("small", {}, detail === null ? "" : `${detail} · `,
      hasAddress ? html("a", { href: address(), title: "A link to this step" }, position) : position));

  const shownNotes = state.view === "rows" ? notes : [];
  byId("notes").replaceChildren(...shownNotes.map((note) => html("li", {}, sentence(note))));

  byId("view").replaceChildren(state.view === "rows" ? drawRows(state.step) : drawPasses(state.step));
  allOf("#view figure").forEach(fitTable);
}

/** @param {Partial<typeof state>} changes */
function change(changes) {
  const addressBefore = address();
  Object.assign(state, changes);
  state.step = clamp(state.step, 0, steps.length - 1);
  state.size = clamp(state.size, SIZES.least, SIZES.most);

  showControls();
  showInScript(state.step);
  showStep();
  showLineage(state.picked);
  showInDiagram(state.step);

  if (address() !== addressBefore) {
    byId("stage").scrollTo(0, 0);
    showAddress();
  }
}

// What the user can do

/**
 * Picks a row. To pick the same one again is to pick none.
 * @param {string | null} id
 */
function pick(id) {
  const isSame = state.picked !== null && rowId(state.picked) === id;
  state.picked = id === null || isSame ? null : /** @type {RowAddress} */ (id.split(":").map(Number));
  showLineage(state.picked);
}

/** @param {number} by */
function moveFocus(by) {
  const rows = allOf("#view [data-row]");
  const now = rows.findIndex((row) => row === document.activeElement);
  rows[clamp(now + by, 0, rows.length - 1)]?.focus();
}

/**
 * Does what a click on an element does.
 * @param {Element} target
 */
function activate(target) {
  const row = target.closest("[data-row]");
  const link = target.closest("[data-goto]");
  const line = target.closest(".line.has-step");

  if (target.id in BUTTONS) {
    BUTTONS[target.id]();
  } else if (row) {
    pick(row.getAttribute("data-row"));
    // The panel that opens may have covered it.
    if (row.isConnected) row.scrollIntoView({ block: "nearest" });
  } else if (link) {
    change({ step: Number(link.getAttribute("data-goto")) });
  } else if (line) {
    change({ step: stepForLine(line, state.step) });
  }
}

/**
 * By their elements' ids.
 * @type {Record<string, () => void>}
 */
const BUTTONS = {
  previous: () => change({ step: state.step - 1 }),
  next: () => change({ step: state.step + 1 }),
  "view-rows": () => change({ view: "rows" }),
  "view-pass": () => change({ view: "pass" }),
  "toggle-script": () => change({ showsScript: !state.showsScript }),
  smaller: () => change({ size: state.size - SIZES.change }),
  larger: () => change({ size: state.size + SIZES.change }),
  unpick: () => pick(null),
};

/**
 * A presenter's remote control sends Page Up and Page Down.
 * @type {Record<string, (() => void) | undefined>}
 */
const KEYS = {
  arrowleft: BUTTONS.previous,
  pageup: BUTTONS.previous,
  arrowright: BUTTONS.next,
  pagedown: BUTTONS.next,
  arrowup: () => moveFocus(-1),
  arrowdown: () => moveFocus(1),
  escape: BUTTONS.unpick,
  r: BUTTONS["view-rows"],
  m: BUTTONS["view-pass"],
  s: BUTTONS["toggle-script"],
  "-": BUTTONS.smaller,
  "+": BUTTONS.larger,
  "=": BUTTONS.larger,
};

/** @param {KeyboardEvent} event */
function handleKey(event) {
  const target = /** @type {Element} */ (event.target);
  const isForList = target === stepList && ["ArrowUp", "ArrowDown"].includes(event.key);
  if (event.ctrlKey || event.metaKey || event.altKey || isForList) return;

  const picksRow = ["Enter", " "].includes(event.key) && target.matches("[data-row]");
  const action = picksRow ? () => activate(target) : KEYS[event.key.toLowerCase()];
  if (action) {
    event.preventDefault();
    action();
  }
}

function start() {
  document.title = byId("title").textContent = trace.title;
  byId("remarks").append(...trace.remarks.map((remark) => html("p", {}, sentence(remark))));
  if (steps.length === 0) return document.body.classList.add("without-script", "without-steps");

  stepList.append(...steps.map((step, at) => html("option", {}, `${at + 1}. ${step.title}`)));
  drawScript();
  drawDiagram();
  followAddress();

  stepList.addEventListener("change", () => change({ step: stepList.selectedIndex }));
  document.addEventListener("keydown", handleKey);
  document.addEventListener("click", (event) => {
    const target = /** @type {Element} */ (event.target);
    activate(target.closest("button[id]") ?? target);
  });
  addEventListener("hashchange", followAddress);
}

start();

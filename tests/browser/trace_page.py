"""Tests the trace page in headless Chromium: python tests/browser/trace_page.py PIG

With SCREENSHOTS=FOLDER, it also saves a picture of each layout that it checks.
"""

import html
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

PIG = Path(sys.argv.pop()).resolve()
PROJECT = Path(__file__).parents[2]
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PHONE, LAPTOP, PROJECTOR = SCREENS = [(390, 844), (1280, 720), (1920, 1080)]

HOSTILE = [
    "<script>window.ran = 1</script>",
    "</script><img src=x onerror='window.ran = 1'>",
    "<!--<script> /*SCRIPT*/ &amp; `",
]
PIGS = "pigs = LOAD 'pigs.tsv' AS (name:chararray, farm:int, age:int, kg:int);\n"
WIDE_FIELDS = ", ".join(f"field_{number}:chararray" for number in range(14))
BRANCHES = "".join(
    f"old{n} = FILTER pigs BY age > {n};\nby_farm{n} = GROUP old{n} BY farm;\n"
    f"counts{n} = FOREACH by_farm{n} GENERATE group, COUNT(old{n});\nSTORE counts{n} INTO 'out/{n}';\n"
    for n in range(8)
)
SCRIPTS = {
    "<b>": f"""-- </script><script>window.ran = 1</script>
{PIGS}big = FILTER pigs BY kg > 100;
by_farm = GROUP big BY farm;
totals = FOREACH by_farm GENERATE group, SUM(big.kg);
odd = LOAD 'odd' AS (text:chararray);
nested = FOREACH (GROUP odd BY text) GENERATE group, odd, TOMAP(group, group), (int)group AS n;
""",
    "macro": f"""DEFINE heaviest(rows, key) RETURNS top {{
  g = GROUP $rows BY $key;
  $top = FOREACH g {{ sorted = ORDER $rows BY kg DESC; first = LIMIT sorted 1; GENERATE FLATTEN(first); }};
}};
{PIGS}by_farm = heaviest(pigs, farm);
by_age = heaviest(pigs, age);
SPLIT pigs INTO big IF kg > 100, small IF kg <= 100;
blanks = FOREACH pigs GENERATE '' AS empty, ' ' AS space;
""",
    "wide": f"""wide = LOAD 'wide' AS ({WIDE_FIELDS}, n:int);
more = FOREACH wide GENERATE *, n * 2 AS twice, TOMAP(field_1, field_13) AS lookup;
a_rather_long_name_for_the_groups = GROUP more BY (field_0, field_13);
pairs = JOIN wide BY n, more BY twice;
STORE pairs INTO 'out/a/rather/long/path/for/the/pairs/of/wide/rows';
""",
    "long": f"""{PIGS}{BRANCHES}everything = UNION {", ".join(f"counts{n}" for n in range(8))};
ranked = RANK everything;
top = LIMIT ranked 3;
""",
    "bids": (PROJECT / "examples/bids.pig").read_text(),
    "nothing": "-- No relation.",
}

# Returns what is wrong with the layout of each step in each view.
LAYOUT_FAULTS = """() => {
  const faults = new Set();
  const press = (key) => document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  const all = (selector) => [...document.querySelectorAll(selector)];
  const overlap = (a, b) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;

  for (const _ of all("#step-list option")) {
    for (const view of ["r", "m"]) {
      press(view);
      const fault = (text) => faults.add(`${location.hash}: ${text}`);

      for (const box of all("html, #stage, .lane, .cell, .item, td, th")) {
        if (box.scrollWidth > box.clientWidth + 1) fault(`${box.id || box.className || box.tagName} overflows`);
      }
      const boxes = all(".lane, .cell, #view figure, nav > *").map((box) => box.getBoundingClientRect());
      if (boxes.some((box, at) => boxes.slice(0, at).some((other) => overlap(box, other)))) fault("boxes overlap");
      if (document.documentElement.scrollHeight > innerHeight) fault("the controls can scroll away");
    }
    press("ArrowRight");
  }
  return [...faults];
}"""

# Returns the edges of the diagram that run along one from another step. They may only cross.
MERGED_EDGES = """() => {
  const owners = new Map();
  const shared = new Map();

  for (const edge of document.querySelectorAll(".edge")) {
    const course = edge.querySelector(".course");
    for (let along = 0; along < course.getTotalLength(); along += 0.1) {
      const { x, y } = course.getPointAtLength(along);
      const spot = `${Math.round(x * 5)},${Math.round(y * 5)}`;
      if (!owners.has(spot)) owners.set(spot, edge.dataset.from);

      const pair = `${edge.dataset.from}>${edge.dataset.to} on ${owners.get(spot)}`;
      if (owners.get(spot) !== edge.dataset.from) shared.set(pair, (shared.get(pair) ?? 0) + 1);
    }
  }
  return [...shared].filter(([, count]) => count > 5).map(([pair]) => pair);
}"""


class TracePage(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        shutil.copy(PROJECT / "lessons/pigs.tsv", cls.folder)
        shutil.copytree(PROJECT / "examples/bids", cls.folder / "examples/bids")
        (cls.folder / "odd").write_text("\n".join(HOSTILE))

        long_values = ["a long value " * 40, "x" * 500]
        rows = [[f"key{n % 2}", *(f"value_{n}_{at}" for at in range(12)), long_values[n % 2], str(n)] for n in range(6)]
        (cls.folder / "wide").write_text("".join("\t".join(row) + "\n" for row in rows))

        for name, script in SCRIPTS.items():
            (cls.folder / f"{name}.pig").write_text(script)
            command = [PIG, "trace", f"{name}.pig", "-o", f"{name}.html", "-Dpig.illustrate.seconds=600"]
            subprocess.run(command, cwd=cls.folder, check=True, capture_output=True)

        chromium = cls.enterClassContext(sync_playwright()).chromium
        cls.browser = chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)

    def setUp(self):
        self.page = self.browser.new_page(offline=True)
        self.addCleanup(self.page.close)

        self.problems = []
        self.page.on("pageerror", lambda error: self.problems.append(error))
        self.page.on("request", self.check_request)

    def tearDown(self):
        self.assertEqual(self.problems, [])
        self.assertIsNone(self.page.evaluate("window.ran"))

    def check_request(self, request):
        if not (request.is_navigation_request() and request.url.startswith(self.folder.as_uri())):
            self.problems.append(request.url)

    def open(self, name, address="", screen=LAPTOP):
        self.page.goto("about:blank")
        self.page.set_viewport_size({"width": screen[0], "height": screen[1]})
        self.page.goto((self.folder / f"{name}.html").as_uri() + address)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def go_to(self, label):
        self.page.locator(".node").get_by_text(label, exact=True).click()

    def expect(self, selector):
        return expect(self.page.locator(selector))

    def test_a_step_shows_its_line_its_rows_before_and_after_and_what_it_dropped(self):
        self.open("<b>")
        self.page.click(".line:has-text('big = FILTER')")
        self.expect(".node.current").to_have_text("big = FILTER")
        self.expect("#view figcaption").to_have_text(["Before pigs 8 rows", "After big 4 rows"])
        self.expect("tr.dropped td:first-child").to_have_text(["Bramble", "Dumpling", "Fennel", "Ginger"])
        self.expect("#notes").to_contain_text("The condition is null for (Dumpling")

    def test_a_click_lights_up_where_a_row_came_from_and_what_it_became(self):
        self.open("<b>")
        self.go_to("by_farm = GROUP")
        group = self.page.locator("#view tr:has(.bag):has-text('Clover')")
        expect(group.locator(".bag > .tuple")).to_have_count(2)

        group.click()
        self.expect("#view tr.lit td:first-child").to_have_text(["Clover", "Ember", "2"])
        self.expect("#path h3").to_have_text("Row 2 of by_farm")
        self.expect("#path p").to_contain_text(["made from 2 rows of big", "goes into 1 row of totals"])
        self.expect("#path [data-step='0'] td:first-child").to_have_text(["Clover", "Ember"])
        self.expect("#path [data-step='3'] td").to_have_text(["2", "331"])
        self.expect(".node.lit").to_have_count(4)

        group.click()
        self.expect(".lit").to_have_count(0)

    def test_the_keyboard_does_all_that_the_mouse_does(self):
        self.open("<b>")
        self.press("ArrowRight", "PageDown", "ArrowDown", "ArrowDown", "Enter")
        self.expect("#heading").to_contain_text("by_farm = GROUP")
        self.expect("#view .picked").to_contain_text("Clover")

        self.press("m")
        self.expect(".lane h3").to_contain_text(["read", "map", "combine", "shuffle", "reduce"])
        self.expect(".cell[data-phase=map] .key").to_have_text(["1", "2", "2", "1"])
        self.expect(".cell[data-phase=shuffle] .total").to_have_text(["SUM 112", "SUM 203", "SUM 181", "SUM 150"])
        self.expect(".reducers .lit").to_have_text(["worker 1SUM 181", "2331"])

        self.press("Escape", "+", "+", "s")
        self.expect(".lit").to_have_count(0)
        self.expect("html").to_have_css("font-size", "21px")
        self.expect("#script").to_be_hidden()
        self.expect("#statement").to_have_text("by_farm = GROUP big BY farm;")

    def test_markup_in_the_data_and_the_script_stays_text(self):
        self.open("<b>")
        self.go_to("odd = LOAD")
        self.expect("#view td").to_have_text(HOSTILE)
        self.expect("h1").to_have_text("<b>.pig")
        expect(self.page.locator(".line").first).to_have_text(SCRIPTS["<b>"].splitlines()[0])

        for key in ["ArrowRight", "m", "ArrowRight", "r", "ArrowDown", "Enter"]:
            self.press(key)
            self.expect("script").to_have_count(2)
            self.expect("img, h1 b").to_have_count(0)
        self.expect("#notes").to_contain_text("is not an int")

    def test_a_step_has_a_link_and_starts_at_its_top(self):
        self.open("bids", "#step=5&view=pass", PHONE)
        self.expect("#heading").to_contain_text("totals = FOREACH")
        self.expect(".lane.here h3").to_contain_text("reduce")

        self.page.locator("footer").scroll_into_view_if_needed()
        self.expect("#heading").not_to_be_in_viewport()
        self.expect("#next").to_be_in_viewport()
        self.page.click("#next")
        self.expect("#heading").to_be_in_viewport()
        self.expect("#heading").to_contain_text("into 'out/bids'")
        expect(self.page).to_have_url(re.compile("#step=6&view=pass$"))

        self.page.evaluate("location.hash = '#step=999'")
        self.expect("#heading").to_contain_text("step 8 of 8")

    def test_in_a_notebooks_frame_it_steps_and_has_no_link_that_leaves_it(self):
        page = html.escape((self.folder / "bids.html").read_text())
        self.page.set_content(f'<iframe sandbox="allow-scripts" width="900" height="600" srcdoc="{page}"></iframe>')

        frame = self.page.frame_locator("iframe")
        frame.locator("#next").click()
        expect(frame.locator("#heading")).to_contain_text("step 2 of 8")
        expect(frame.locator("a")).to_have_count(0)

    def test_a_total_says_beside_it_that_it_is_of_a_sample(self):
        self.open("bids", "#step=5")
        self.expect("[data-step='4'] th:has(.sample)").to_contain_text("spent")
        self.expect("[data-step='4'] .caveat").to_contain_text("of the input's 18 rows")

    def test_a_macros_call_leads_to_its_steps_and_a_block_shows_its_aliases(self):
        self.open("macro")
        self.page.click(".line:has-text('by_age = heaviest')")
        self.expect("#heading").to_contain_text("g = GROUP in heaviest, called on line 7")
        self.page.click(".line:has-text('by_age = heaviest')")
        self.expect("#heading").to_contain_text("by_age = FOREACH")
        self.expect("figure:has-text('Inside') th").to_contain_text(["group", "sorted", "first"])

    def test_another_branch_is_not_struck_out_and_blanks_differ(self):
        self.open("macro")
        self.go_to("big = SPLIT")
        self.expect(".diverted .mark").to_have_text(["goes to small"] * 3)
        self.expect(".dropped td:first-child").to_have_text(["Dumpling"])

        self.go_to("blanks = FOREACH")
        signs = """() => [".empty", ".space"].map((kind) => getComputedStyle(document.querySelector(kind), ":before").content)"""
        self.assertEqual(self.page.evaluate(signs), ["\"''\"", '"␣"'])

    def test_a_new_column_is_in_view_and_a_long_value_is_cut(self):
        for screen in SCREENS:
            self.open("wide", "#step=2", screen)
            heading = self.page.locator("th:has-text('twice')").bounding_box()
            self.assertLessEqual(heading["x"] + heading["width"], screen[0])

        self.page.click("[data-step='1'] .unfold")
        self.expect("[data-step='1'] th:visible").to_have_count(17)
        for cell in self.page.locator("[data-step='1'] td:nth-child(14)").all():
            size = cell.bounding_box()
            self.assertLess(size["width"], 500)
            self.assertLess(size["height"], 100)

        self.open("wide", "#step=3&view=pass", PHONE)
        heights = [item.bounding_box()["height"] for item in self.page.locator("[data-phase=map] .item").all()]
        self.assertLess(max(heights), PHONE[1] / 2)

    def test_a_diagram_of_36_steps_can_be_read(self):
        for screen in SCREENS:
            self.open("long", "#step=36", screen)
            if screen == PHONE:
                self.page.click("#toggle-script")

            self.expect(".node").to_have_count(36)
            self.expect(".node.current").to_be_in_viewport()
            size = self.page.evaluate("parseFloat(getComputedStyle(document.querySelector('.node span')).fontSize)")
            self.assertGreaterEqual(size, 13.5)

        self.expect(".node:has-text('STORE counts7')").to_contain_text("into 'out/7'")
        self.assertEqual(self.page.evaluate(MERGED_EDGES), [])

    def test_nothing_prints_over_anything_else(self):
        for name, step in [("wide", 3), ("bids", 5), ("macro", 3)]:
            for screen in SCREENS:
                for larger in [0, 6]:
                    with self.subTest(name=name, screen=screen, larger=larger):
                        self.open(name, screen=screen)
                        self.press(*"+" * larger)
                        self.assertEqual(self.page.evaluate(LAYOUT_FAULTS), [])
                        self.save_screenshots(step, f"{name}-{screen[0]}-{larger}")

    def save_screenshots(self, step, name):
        if folder := os.environ.get("SCREENSHOTS"):
            self.page.select_option("#step-list", index=step - 1)
            for view in ["rows", "pass"]:
                self.page.click(f"#view-{view}")
                self.page.screenshot(path=Path(folder) / f"{name}-{view}.png")

    def test_a_script_with_no_relation_says_so(self):
        self.open("nothing")
        self.expect("#remarks").to_have_text("The script defines no relation.")


unittest.main()

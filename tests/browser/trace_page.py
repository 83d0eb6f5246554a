"""Tests the trace page in headless Chromium: python tests/browser/trace_page.py PIG"""

import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

PIG = Path(sys.argv.pop()).resolve()
HOSTILE = [
    "<script>window.ran = 1</script>",
    "</script><img src=x onerror='window.ran = 1'>",
    "<!--<script> /*SCRIPT*/ &amp; `",
]
SCRIPT = """-- </script><script>window.ran = 1</script>
pigs = LOAD 'pigs.tsv' AS (name:chararray, farm:int, age:int, kg:int);
big = FILTER pigs BY kg > 100;
by_farm = GROUP big BY farm;
totals = FOREACH by_farm GENERATE group, SUM(big.kg);
odd = LOAD 'odd' AS (text:chararray);
nested = FOREACH (GROUP odd BY text) GENERATE group, odd, TOMAP(group, group), (int)group AS n;
"""


class TracePage(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        shutil.copy(Path(__file__).parents[2] / "lessons/pigs.tsv", folder)
        (folder / "odd").write_text("\n".join(HOSTILE))
        (folder / "<b>.pig").write_text(SCRIPT)
        subprocess.run([PIG, "trace", "<b>.pig", "-o", "page.html"], cwd=folder, check=True)
        cls.address = (folder / "page.html").as_uri()
        cls.browser = cls.enterClassContext(sync_playwright()).chromium.launch(executable_path=shutil.which("chromium"))

    def setUp(self):
        self.page = self.browser.new_page(viewport={"width": 1024, "height": 768}, offline=True)
        self.problems = []
        self.page.on("pageerror", lambda error: self.problems.append(error))
        self.page.on("request", lambda request: request.url == self.address or self.problems.append(request.url))
        self.page.goto(self.address)

    def tearDown(self):
        self.assertEqual(self.problems, [])
        self.assertIsNone(self.page.evaluate("window.ran"))

    def go_to(self, label):
        self.page.locator(".node").get_by_text(label, exact=True).click()

    def test_a_step_shows_its_line_its_rows_before_and_after_and_what_it_dropped(self):
        self.page.click(".line:has-text('big = FILTER')")
        expect(self.page.locator(".node.current")).to_have_text("big = FILTER")
        expect(self.page.locator("#view caption")).to_have_text(["Before: pigs 8 rows", "After: big 4 rows"])
        expect(self.page.locator("tr.dropped td:first-child")).to_have_text(["Bramble", "Dumpling", "Fennel", "Ginger"])
        expect(self.page.locator("#notes")).to_contain_text("The condition is null for (Dumpling")

    def test_a_click_lights_up_where_a_row_came_from_and_what_it_became(self):
        self.go_to("by_farm = GROUP")
        group = self.page.locator("#view tr:has(.bag):has-text('Clover')")
        expect(group.locator(".bag > .tuple")).to_have_count(2)
        group.click()
        expect(self.page.locator("#view tr.lit td:first-child")).to_have_text(["Clover", "Ember", "2"])
        expect(self.page.locator("#path table[data-step='0'] td:first-child")).to_have_text(["Clover", "Ember"])
        expect(self.page.locator("#path table[data-step='3'] td")).to_have_text(["2", "331"])
        expect(self.page.locator(".node.lit")).to_have_count(4)
        group.click()
        expect(self.page.locator(".lit")).to_have_count(0)

    def test_the_keyboard_does_all_that_the_mouse_does(self):
        for key in ["ArrowRight", "PageDown", "ArrowDown", "ArrowDown", "Enter"]:
            self.page.keyboard.press(key)
        expect(self.page.locator("#heading")).to_contain_text("by_farm = GROUP")
        expect(self.page.locator("#view .picked")).to_contain_text("Clover")
        self.page.keyboard.press("m")
        expect(self.page.locator(".mapped .key")).to_have_text(["1", "2", "2", "1"])
        expect(self.page.locator(".shuffled")).to_have_text(["1Apple13112Hazel16203", "2Clover25181Ember24150"])
        expect(self.page.locator(".reduced .lit")).to_contain_text("Ember")
        for key in ["Escape", "+", "+"]:
            self.page.keyboard.press(key)
        expect(self.page.locator(".lit")).to_have_count(0)
        expect(self.page.locator("html")).to_have_css("font-size", "21px")
        self.assertLessEqual(self.page.evaluate("document.documentElement.scrollWidth"), 1024)

    def test_markup_in_the_data_and_the_script_stays_text(self):
        self.go_to("odd = LOAD")
        expect(self.page.locator("#view td")).to_have_text(HOSTILE)
        expect(self.page.locator("h1")).to_have_text("<b>.pig")
        expect(self.page.locator(".line").first).to_have_text(SCRIPT.splitlines()[0])
        for key in ["ArrowRight", "m", "ArrowRight", "r", "ArrowDown", "Enter"]:
            self.page.keyboard.press(key)
            expect(self.page.locator("script")).to_have_count(2)
            expect(self.page.locator("img, h1 b")).to_have_count(0)
        expect(self.page.locator("#notes")).to_contain_text("is not an int")


unittest.main()

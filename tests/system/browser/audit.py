"""What a page must pass: axe's WCAG 2.2 AA rules in both colour schemes, and a phone's width."""

from importlib.resources import files

from tests.system.browser.demo import PHONE

AXE = files("axe_playwright_python").joinpath("axe.min.js").read_text(encoding="utf-8")
WCAG = {"type": "tag", "values": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22a", "wcag22aa"]}
COLOUR = {"type": "rule", "values": ["color-contrast", "link-in-text-block"]}
# Opens closed sections, whose contents would go unchecked, and says whether axe has yet to be loaded.
PREPARE = "() => { document.querySelectorAll('main details').forEach(each => each.open = true); return !window.axe }"
RUN = """async runOnly => {
  const {violations} = await axe.run({runOnly, preload: false, resultTypes: ["violations"]});
  return violations.flatMap(rule => rule.nodes.map(node => `${rule.id}: ${node.html} ${node.failureSummary}`));
}"""


def faults_of(page):
    page.wait_for_load_state()
    size = page.viewport_size
    if page.evaluate(PREPARE):
        page.evaluate(f"() => {{ {AXE}\n }}")
    faults = [f"light, {fault}" for fault in page.evaluate(RUN, WCAG)]
    page.emulate_media(color_scheme="dark")
    faults += [f"dark, {fault}" for fault in page.evaluate(RUN, COLOUR)]
    page.set_viewport_size(PHONE)
    if (width := page.evaluate("document.documentElement.scrollWidth")) > PHONE["width"]:
        faults.append(f"phone, overflow: {width} px wide")
    page.set_viewport_size(size)
    page.emulate_media(color_scheme="light")
    return faults

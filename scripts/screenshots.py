"""Make the README's screenshots from a fresh demo. It needs Chromium and the test tools.

.venv/bin/python -m scripts.screenshots
"""

import os
import tempfile
from pathlib import Path

import django
from playwright.sync_api import Page, expect

IMAGES = Path(__file__).resolve().parent.parent / "docs" / "images"


def save(page: Page, name: str) -> None:
    page.wait_for_load_state()
    page.mouse.move(0, 0)
    page.screenshot(path=IMAGES / f"{name}.png", animations="disabled")
    print(IMAGES / f"{name}.png")


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from tests.system.browser.demo import follow, go, press, running_demo

    with tempfile.TemporaryDirectory() as folder, running_demo(Path(folder)) as demo:
        demo.start_worker()
        page = demo.lead("Alice", viewport={"width": 1280, "height": 860})
        page.set_viewport_size({"width": 1280, "height": 1100})
        save(page, "home")

        page.set_viewport_size({"width": 1280, "height": 860})
        go(page, "Memories")
        follow(page, "The tests of build 41 passed.", exact=True)
        follow(page, "Correct this")
        page.get_by_label("What it should say").fill("The tests of build 41 failed.")
        press(page, "Save the correction")
        expect(page.locator("#built")).to_contain_text("build 41 failed")
        page.reload()
        save(page, "memory")

        follow(page, "Did the tests of build 41 pass?")
        save(page, "context")

        page.emulate_media(color_scheme="dark")
        go(page, "Home")
        save(page, "attention")


if __name__ == "__main__":
    main()

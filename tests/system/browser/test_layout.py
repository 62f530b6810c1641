"""Faults of layout that the accessibility audit cannot see."""

import pytest

from tests.system.browser.demo import PHONE, follow, go

pytestmark = pytest.mark.xdist_group("browser")


def boxes(page, selector):
    found = [each.bounding_box() for each in page.locator(selector).all()]
    assert found
    return found


@pytest.mark.long
def test_a_switchs_state_stays_on_one_line_on_a_phone(demo):
    page = demo.lead("Alice", viewport=PHONE)
    go(page, "Settings")
    assert max(box["height"] for box in boxes(page, ".switch .meta")) < 30


@pytest.mark.long
def test_a_date_stays_inside_its_card_on_a_phone(demo):
    page = demo.lead("Alice", viewport=PHONE)
    page.goto("/memories?q=vegetarian")
    follow(page, "Alice is vegetarian.", exact=True)
    page.get_by_text("In these words").wait_for()
    assert (
        page.locator(".facts dd").evaluate_all("all => all.filter(each => each.scrollWidth > each.clientWidth)") == []
    )


@pytest.mark.long
def test_the_admins_menu_is_one_column_that_fits_a_laptop(demo):
    page = demo.lead("Morgan")
    assert len({box["x"] for box in boxes(page, ".menu a")}) == 1
    assert page.locator(".side").evaluate("side => side.scrollHeight <= side.clientHeight")

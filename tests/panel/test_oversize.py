"""A form past a limit gets a page that names the limit, and is refused by its headers where they tell."""

import pytest
from django.test import Client

from memoryapp.common import limits
from memoryapp.models import Import
from tests.panel.visitors import url, words

FORM = {"purpose": "home", "pasted": "I keep bees."}


@pytest.mark.parametrize(
    ("form", "claims", "said"),
    [
        (FORM | {"pasted": "x" * 11_000_000}, {}, "10 MB of text"),
        (FORM, {"CONTENT_LENGTH": str(2 * limits.IMPORT_BYTES)}, "1 GB"),
        (FORM, {"CONTENT_LENGTH": str(2 * limits.BODY_BYTES), "HTTP_TRANSFER_ENCODING": "chunked"}, "10 MB"),
        (FORM | {"more": ["x"] * 1001}, {}, "1,000 fields"),
    ],
    ids=["text", "file", "chunks", "fields"],
)
def test_a_form_that_is_too_large(alice, form, claims, said):
    page = alice.client.post(url("transfer"), form, **claims)
    assert (page.status_code, said in words(page)) == (413, True)
    assert not Import.objects.exists()


def test_a_strangers_upload_is_not_read(db):
    page = Client().post(url("transfer"), FORM, CONTENT_LENGTH=str(2 * limits.BODY_BYTES))
    assert page.status_code == 413
    assert not page.wsgi_request._read_started

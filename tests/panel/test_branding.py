"""An application's name and logo, on its customers' pages."""

import base64
from io import BytesIO
from urllib.parse import urlsplit

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from PIL import Image

from memoryapp.branding.logos import MOST_BYTES
from tests.panel.visitors import words
from tests.support.caller import Caller, refused


def picture(kind="PNG", size=(40, 20)):
    Image.new("RGB", size, "teal").save(file := BytesIO(), kind)
    return file.getvalue()


def encoded(content):
    return base64.b64encode(content).decode()


@pytest.fixture
def admin(morgan):
    return Caller(morgan.makes_key("person")[1])


def test_only_that_keys_customers_see_its_name_and_logo(alice, morgan, admin):
    key, secret = morgan.makes_key("app")
    logo = encoded(picture("JPEG") + b"<script>alert(1)</script>")
    logo_path = urlsplit(admin.put(f"/keys/{key.id}/brand", name="<b>Mesa</b> & Co", logo=logo)["logo_url"]).path
    assert "· Wellkept</title>" in alice.opens("home").text
    first = Client().get(urlsplit(Caller(secret).acting_for("alice").post("/panel-links")["url"]).path)
    for page in (first, alice.comes_by_link(secret).opens("home"), alice.opens("more"), alice.client.get("/nowhere")):
        assert "· &lt;b&gt;Mesa&lt;/b&gt; &amp; Co</title>" in page.text
        assert f'<img src="{logo_path}"' in page.text
        assert "<b>" not in page.text
        assert "Wellkept" not in words(page)
    assert "· Wellkept</title>" in alice.comes_by_link(morgan.makes_key("app")[1]).opens("home").text

    served = Client().get(logo_path)
    assert (served["Content-Type"], served["X-Content-Type-Options"]) == ("image/png", "nosniff")
    assert Image.open(BytesIO(served.content), formats=["PNG"]).size == (40, 20)
    assert b"script" not in served.content
    admin.delete(f"/keys/{key.id}")
    assert Client().get(logo_path).status_code == 404


def test_a_logo_stays_until_it_is_removed(morgan, admin):
    path = f"/keys/{morgan.makes_key('app')[0].id}/brand"
    logo_url = admin.put(path, name="Mesa", logo=encoded(picture("WEBP")))["logo_url"]
    assert admin.put(path, name="Mesa Travel") == admin.get(path) == {"name": "Mesa Travel", "logo_url": logo_url}
    assert admin.put(path, name="Mesa", logo=None) == {"name": "Mesa", "logo_url": None}
    admin.delete(path)
    assert admin.get(path) == {"name": None, "logo_url": None}
    with refused(404):
        admin.put(f"/keys/{morgan.makes_key('agent')[0].id}/brand", name="Mesa")


def test_only_a_whole_small_raster_picture_is_a_logo(morgan, admin):
    path = f"/keys/{morgan.makes_key('app')[0].id}/brand"
    svg = b'<svg xmlns="http://www.w3.org/2000/svg"/>'
    wrong = [svg, b"", picture()[:50], picture("TIFF"), picture(size=(4097, 1)), picture() + bytes(MOST_BYTES)]
    for logo in (*map(encoded, wrong), "https://app.example/logo.png"):
        with refused(400, field="logo"):
            admin.put(path, name="Mesa", logo=logo)
    assert admin.get(path)["name"] is None


def test_an_admin_sets_and_removes_a_brand_in_the_panel(morgan):
    key_id = morgan.makes_key("app")[0].id
    assert "not a whole PNG" in words(
        morgan.sends("brand", key_id, name="Mesa", logo=SimpleUploadedFile("a.png", b"no"))
    )
    assert "/logos/" in morgan.sends("brand", key_id, name="Mesa", logo=SimpleUploadedFile("a.png", picture())).text
    assert "/logos/" in morgan.sends("brand", key_id, name="Mesa Travel").text
    listed = morgan.sends("brand", key_id, name="Mesa Travel", without_logo="on")
    assert "Mesa Travel" in words(listed)
    assert "/logos/" not in listed.text
    assert "Mesa Travel" not in words(morgan.sends("brand", key_id, name=""))

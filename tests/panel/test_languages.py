"""The pages of an application's customers in Spanish and German, and the catalogues behind them."""

import html
import re
from collections import Counter
from typing import get_args
from urllib.parse import urlsplit

import polib
import pytest
from django.conf import settings
from django.test import Client
from django.urls import resolve

from accounts.inputs import NewPanelLink
from memoryapp.models import Receipt, Revision
from memoryapp.panel.language import TRANSLATED_PAGES
from memoryapp.project.panel_urls import urlpatterns
from scripts.catalogues import catalogue_path, entries_of, marked
from tests.panel.visitors import url, words
from tests.support.caller import Caller, refused

LANGUAGES = [code for code, _ in settings.LANGUAGES if code != "en"]


@pytest.fixture
def app(morgan):
    return Caller(morgan.makes_key("app", "Tienda")[1]).acting_for("alice")


def arrives(app, browser="en", **fields):
    client = Client(headers={"Accept-Language": browser})
    link = urlsplit(app.post("/panel-links", **fields)["url"])
    address = f"{link.path}?{link.query}"
    first = client.get(address)
    client.post(address)
    return client, first


def language_of(response):
    return re.search(r'<html lang="(\w+)">', response.text)[1]


def slots(text):
    return Counter(re.findall(r'%\(\w+\)s|%|<[^>]*>|"', text))


@pytest.mark.long
def test_the_catalogues_hold_what_is_marked_and_nothing_else():
    wanted = marked()
    for language in LANGUAGES:
        assert set(entries_of(polib.pofile(str(catalogue_path(language))))) == wanted, "python -m scripts.catalogues"


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_catalogue_is_translated_with_the_same_placeholders_and_compiled(language):
    path = catalogue_path(language)
    catalogue = polib.pofile(str(path))
    assert "Model-translated" in catalogue.header
    assert [entry.msgid for entry in catalogue if not entry.translated()] == []
    for entry in catalogue:
        for translated in entry.msgstr_plural.values() or [entry.msgstr]:
            assert slots(translated) == slots(entry.msgid), translated
    assert path.with_suffix(".mo").read_bytes() == catalogue.to_binary(), "python -m scripts.catalogues"


def test_the_names_of_pages_and_languages_agree():
    assert {pattern.name for pattern in urlpatterns} >= TRANSLATED_PAGES
    assert get_args(get_args(NewPanelLink.model_fields["language"].annotation)[0]) == ("en", *LANGUAGES)


def test_the_browser_chooses_unless_the_link_or_the_switch_does(alice, app):
    for browser, fields, language in [("de-AT,en;q=0.5", {}, "de"), ("fr", {}, "en"), ("de", {"language": "es"}, "es")]:
        client, first = arrives(app, browser, **fields)
        assert language_of(first) == language_of(client.get(url("home"))) == language
    switch = re.search(r'<a href="([^"]*)" lang="de"', client.get(url("more")).text)[1]
    assert "Weitere Wege" in words(client.get(url("more") + switch))
    assert language_of(client.get(url("home"), {"language": "../xx"})) == "de"
    with refused(400, field="language"):
        app.post("/panel-links", language="fr")


def test_dates_and_plurals_follow_the_language(alice, app):
    root = alice.says("Uno.")
    Revision.objects.update(said_at="2020-03-04T10:00:00Z")
    client, _ = arrives(app, "de")
    assert "1 Erinnerung in Verwendung" in words(client.get(url("more")))
    for text in ("Dos.", "Tres.", "Cuatro."):
        alice.says(text, depends_on=[{"id": str(root.id), "version": 1}])
    assert "4 Erinnerungen in Verwendung" in words(client.get(url("more")))
    page = client.get(url("memory", root.id))
    assert "4. März 2020, 10:00" in words(page)
    assert "4 de marzo de 2020" in words(client.get(url("memory", root.id), {"language": "es"})).lower()


def test_everything_else_stays_in_english(alice, morgan, app):
    record = alice.says("I keep bees.")
    assert language_of(morgan.client.get(url("home"), headers={"Accept-Language": "es"})) == "en"
    alice.comes_by_link(morgan.makes_key("app")[1]).opens("home", language="es")
    assert language_of(alice.opens("keys")) == "en"
    assert "Copias de seguridad" in words(alice.erases(record))
    assert any(rest["why"].startswith("Backups made before") for rest in Receipt.objects.get().remaining)
    answer = Client(headers={"Accept-Language": "es"}).put("/api/v1/me")
    assert answer.content == Client().put("/api/v1/me").content


def shown_words(response):
    """Collect the words that a page shows or reads aloud, less ids and the text that a model was given."""
    page = re.sub(r"<(pre|code)>.*?</\1>", " ", response.text, flags=re.DOTALL)
    labels = re.findall(r'(?:aria-label|placeholder|title|alt)="([^"]*)"', page)
    return set(re.findall(r"[^\W\d_]{2,}", html.unescape(" ".join([re.sub(r"<[^>]*>", " ", page), *labels])).lower()))


@pytest.mark.long
def test_a_walk_in_spanish_meets_no_word_from_outside_the_catalogue(alice, morgan, app, story):
    said = ["Vivo en Lugo.", "Por correo.", "Por carta.", "Tengo abejas.", "Tengo gallinas.", "Hola."]
    home, bees, hens = alice.says(said[0]), alice.says(said[3], qualifications=["creo"]), alice.says(said[4])
    for text in said[1:3]:
        alice.says(text, key="aviso")
    for text in (said[0], said[3], said[4]):
        alice.says(text, kind="message", conversation="charla")
    alice.says(said[5], kind="message", conversation="surprise")
    alice.forgets_chat()
    alice.is_suggested("Tomo café.")
    alice.client, first = arrives(app, language="es", return_url="https://tienda.example/")
    pages = [
        first,
        Client(headers={"Accept-Language": "es"}).get("/link/gone"),
        alice.client.get("/nowhere"),
        alice.sends("correct", story.passed.id, expected_version=1, text="Tomo té."),
        alice.sends("correct", home.id, expected_version=1, text=""),
        alice.confirms(alice.opens("clear", records=hens.id)),
        alice.erases(bees),
        alice.sends("forgetting", about="Lugo"),
        alice.sends("switch", pause="recall_paused", turn="off", purpose="release"),
        alice.sends("decide"),
    ]
    waiting, visits = [url("home"), url("facts") + "?group=chats"], Counter()
    for address in waiting:
        name = resolve(urlsplit(address).path).url_name
        visits[name] += 1
        if name in TRANSLATED_PAGES and visits[name] <= 4:
            pages.append(page := alice.client.get(address))
            links = map(html.unescape, re.findall(r'<a [^>]*href="(/[^"#]*)', page.text))
            waiting += [link for link in dict.fromkeys(links) if link not in waiting]
    assert set(visits) >= {"correct", "conversation_forget", "receipt", "restore", "proposal", "context", "transfer"}

    spanish = " ".join(
        " ".join([entry.msgstr, *entry.msgstr_plural.values()]) for entry in polib.pofile(str(catalogue_path("es")))
    )
    theirs = (
        f"{' '.join(said)} Tomo café té creo aviso charla Tienda alice release Desk assistant {story.summary.head.text}"
        " The tests of build passed. Shipping is on Thursday. Did the tests pass? [erased] extractive"
    )
    djangos = "este campo es requerido english español deutsch enero febrero marzo abril mayo junio julio agosto"
    djangos += " septiembre octubre noviembre diciembre"
    known = set(re.findall(r"[^\W\d_]+", f"{re.sub(r'%[(].*?[)]s|<[^>]*>', ' ', spanish)} {theirs} {djangos}".lower()))
    assert {language_of(page) for page in pages} == {"es"}
    assert {page.wsgi_request.path: left for page in pages if (left := shown_words(page) - known)} == {}

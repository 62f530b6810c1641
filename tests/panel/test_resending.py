"""A form that is sent twice, or from an older tab. `test_every_form.py` sweeps the whole panel for both."""

import re
from copy import deepcopy
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from accounts.links import setup_link, sign_in_link
from accounts.models import Key
from accounts.people import group_names
from memoryapp.models import Import, Record, Replay
from memoryapp.panel.once import UNDER_WAY
from tests.panel.forms import form_on
from tests.panel.visitors import Visitor, url, words

PASSWORD = "a long enough phrase"


def entrance(way):
    """Return the address of a way in, and what is typed there."""
    if way == "setup":
        typed = {"tenant": "mesa", "handle": "ada", "email": "ada@mesa.example", "password": PASSWORD}
        return urlsplit(setup_link(now=timezone.now()).url).path, typed
    person = Visitor("ada").person
    if way == "link":
        return urlsplit(sign_in_link(person=person, now=timezone.now()).url).path, {}
    person.email = "ada@mesa.example"
    person.set_password(PASSWORD)
    person.save()
    return reverse("account_login"), {"login": person.email, "password": PASSWORD}


@pytest.mark.parametrize("way", ["link", "setup", "password"])
@pytest.mark.parametrize("first_answer_arrives", [True, False])
def test_signing_in_twice_signs_in(db, way, first_answer_arrives):
    address, typed = entrance(way)
    browser = Client(enforce_csrf_checks=True)
    form = form_on(browser.get(address))
    before = deepcopy(browser.cookies)
    form.send(browser, **typed)
    if not first_answer_arrives:
        browser.cookies = before
    assert form.send(browser, **typed)["Location"] == url("home")
    assert browser.get(url("home")).status_code == 200


def test_a_spent_link_signs_in_no_other_browser(db):
    address, _ = entrance("link")
    first, other = Client(), Client()
    form, others = form_on(first.get(address)), form_on(other.get(address))
    form.send(first)
    assert (form.send(other).status_code, others.send(other).status_code) == (409, 404)
    assert other.get(url("home")).status_code == 302


def test_a_reload_shows_the_same_key_until_signing_out_and_the_database_cannot(alice):
    form = form_on(alice.opens("connect"))
    [secret] = {re.search(r"Bearer ([\w-]+)", form.send(alice.client, name="Laptop").text)[1] for _ in range(2)}
    assert Key.objects.count() == 1
    kept = repr(list(Replay.objects.values()))
    assert not any(part in kept for part in (secret, "Laptop", form.values["csrfmiddlewaretoken"][0]))
    alice.client.post(reverse("account_logout"))
    assert secret not in form.send(alice.client, name="Laptop").text


def test_a_page_with_someones_words_is_not_kept(alice):
    preview = form_on(alice.opens("erase", records=alice.says("I keep bees.").id))
    assert "I keep bees." in words(preview.send(alice.client))
    assert not Replay.objects.exists()


def test_the_same_words_from_a_new_page_or_another_file_from_the_same_page_count(alice):
    for _ in range(2):
        form_on(alice.opens("connect")).send(alice.client, name="Laptop")
    form = form_on(alice.opens("transfer"))
    for text in (b"- I keep bees.", b"- I keep hens.", b"- I keep hens."):
        form.send(alice.client, purpose="home", file=SimpleUploadedFile("memories.md", text))
    assert (Key.objects.count(), Import.objects.count()) == (2, 2)


def test_a_form_whose_first_copy_never_finished_is_not_done_again(alice):
    form = form_on(alice.opens("connect"))
    form.send(alice.client, name="Laptop")
    Replay.objects.update(status=UNDER_WAY, outline=None, created_at=timezone.now() - timedelta(minutes=5))
    assert "That was sent already" in words(form.send(alice.client, name="Laptop"))
    assert Key.objects.count() == 1


def test_saving_again_after_a_conflict_keeps_both_changes(morgan):
    dana = Visitor("dana", "admin").person
    older = form_on(morgan.opens("person", dana.id))
    form_on(morgan.opens("person", dana.id)).send(morgan.client, role="member", active=[])
    conflict = older.send(morgan.client, groups="hr")
    assert set(conflict.context["form"].errors) == {"__all__", "role", "active"}
    assert "Your page had “Admin”" in words(conflict)
    assert form_on(conflict).send(morgan.client).status_code == 302
    dana.refresh_from_db()
    assert (dana.role, dana.is_active, group_names(dana)) == ("member", False, ["hr"])


def test_a_conflict_in_one_field_shows_both_values_and_the_same_change_is_none(alice):
    record = alice.says("I keep bees.")
    first, second, third = (form_on(alice.opens("memory", record.id)) for _ in range(3))
    first.send(alice.client, tags="garden\nhoney")
    conflict = second.send(alice.client, tags="hobby")
    assert "Your page had “hobby”" in words(conflict)
    assert form_on(conflict).values["tags"] == ["garden\nhoney"]
    assert third.send(alice.client, tags="garden\r\nhoney").status_code == 302


def test_a_suggested_value_that_moves_is_no_conflict(alice):
    form = form_on(alice.opens("connect"))
    alice.says("I keep bees.")
    assert form.send(alice.client, name="Laptop").status_code == 200


@pytest.mark.parametrize("action", ["pin", "export"])
@pytest.mark.parametrize("one_leaves", [True, False])
def test_take_all_takes_only_what_the_list_counted(alice, action, one_leaves):
    first, _ = alice.says("I keep bees."), alice.says("I keep hens.")

    def take_all(form):
        wanted = "export" if action == "export" else "organise"
        button = next(button for button in form.buttons if wanted in button.action)
        return form.send(alice.client, button, all="matching")

    older = form_on(alice.opens("memories"), "summarise")
    alice.says("I keep ducks.")
    if one_leaves:
        alice.erases(first)
    assert "The list has changed since you looked" in words(take_all(older))
    assert not Record.objects.filter(pinned=True).exists()
    assert take_all(form_on(alice.opens("memories"), "summarise")).status_code in (200, 302)


def test_take_all_does_not_count_the_shared_memories_that_it_spares(alice, morgan):
    alice.says("I keep bees.")
    morgan.sends("document_add", key="Manual", purpose="release", text="Ship on Thursdays.")
    page = words(alice.opens("memories"))
    assert ("2 memories" in page, "Take all 1 of your own" in page) == (True, True)


def test_restoring_notices_another_memory_in_place_of_the_one_shown(alice):
    bees, hens = alice.says("I keep bees."), alice.says("I keep hens.")
    alice.confirms(alice.opens("clear", records=bees.id))
    older = form_on(alice.opens("restore", all="matching", status="cleared"))
    alice.confirms(alice.opens("restore", records=bees.id))
    alice.confirms(alice.opens("clear", records=hens.id))
    assert "Nothing was done" in words(older.send(alice.client))
    assert Record.objects.get(id=hens.id).status == "cleared"

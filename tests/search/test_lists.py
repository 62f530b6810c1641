"""Searching the list of records, in the panel and over the API."""

import pytest

from tests.support.checks import ids, listed

pytestmark = pytest.mark.django_db(transaction=True)


def test_by_meaning_the_best_come_first_and_plain_q_wants_every_word(alice, local_model):
    butter = alice.remember("The shop on the corner sells peanut butter, jam and bread.")
    allergy = alice.remember("I am allergic to peanuts.")
    hives = alice.remember("Nuts give me hives.")
    alice.remember("The invoice is due on Monday.")
    best = listed(alice.get("/records", q="peanut allergy", match="meaning"))
    assert (best[:1], set(best)) == (ids(allergy), set(ids(allergy, butter, hives)))
    assert listed(alice.get("/records", q="peanut allergy", match="meaning", order="oldest")) == ids(
        butter, allergy, hives
    )
    assert listed(alice.get("/records", q="peanut jam")) == ids(butter)


def test_ranked_pages_reach_every_match_even_if_one_is_erased_meanwhile(alice):
    made = [alice.remember("Figs " + "ripen " * count) for count in range(5)]
    first = alice.get("/records", q="figs", match="meaning", limit=2)
    assert (listed(first), first["count"]) == (ids(*made[:2]), 5)
    cursor = first["next"].split("cursor=")[1].split("&")[0].replace("%3A", ":")
    assert listed(alice.get("/records", q="figs", match="meaning", cursor=cursor)) == ids(*made[2:])
    alice.erase(made[1])
    assert listed(alice.get("/records", q="figs", match="meaning", cursor=cursor)) == ids(*made[2:])


def test_since_and_until_go_by_when_it_was_said(alice):
    record = alice.remember("The plum trees are out.", source={"at": "2024-03-01T12:00:00Z"})
    assert listed(alice.get("/records", since="2024-03-01", until="2024-03-01")) == ids(record)
    assert listed(alice.get("/records", since="2024-03-02")) == []

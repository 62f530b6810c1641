"""Home shows what an assistant knows about the person."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.inputs import parse
from memoryapp.conversations.capture import capture
from memoryapp.conversations.inputs import NewMessages
from memoryapp.jobs.worker import run_pending
from tests.panel.visitors import url, words


def chats(person, *turns):
    messages = [{"role": "user", "content": turn} for turn in turns]
    new = parse(NewMessages, {"purpose": "release", "messages": messages, "extract": False})
    return capture(actor=person.actor, conversation="Monday", new=new, now=timezone.now())


def groups(response):
    found = response.context["found"].items
    return {group.label: [line.card.record.given.text for line in lines] for group, lines in found}


def test_facts_are_grouped_by_topic_with_the_latest_first(alice):
    for text in ("I am allergic to peanuts.", "My salary is 40,000 a year.", "Blue is nice.", "I have asthma."):
        alice.says(text)
    assert list(groups(alice.opens("home")).items()) == [
        ("Health", ["I have asthma.", "I am allergic to peanuts."]),
        ("Money and legal matters", ["My salary is 40,000 a year."]),
        ("Other things", ["Blue is nice."]),
    ]


def test_facts_are_grouped_by_whom_they_speak_of(alice):
    for text in ("My sister Nadia is a vet.", "Nadia has moved to Oslo.", "My boss is away.", "I have asthma."):
        alice.says(text)
    assert groups(alice.opens("home", by="person")) == {
        "Your boss": ["My boss is away."],
        "Nadia, your sister": ["Nadia has moved to Oslo.", "My sister Nadia is a vet."],
        "You, and everything else": ["I have asthma."],
    }


@pytest.mark.real_model
def test_the_search_finds_by_meaning(alice, settings):
    settings.EMBEDDING_MODEL = settings.REAL_EMBEDDING_MODEL
    alice.says("I have a beagle called Biscuit.")
    alice.says("My salary is 40,000 a year.")
    run_pending()
    assert groups(alice.opens("home", q="my dog")) == {"Pets": ["I have a beagle called Biscuit."]}


def test_someone_who_has_only_chatted_sees_their_turns(alice):
    assert "Nothing is remembered about you yet" in words(alice.opens("home"))
    chats(alice, "I keep bees.")
    page = alice.opens("home")
    assert groups(page) == {"Said in chats": ["I keep bees."]}
    assert "Nothing is remembered" not in words(page)


def test_a_fact_leads_to_the_turn_that_said_it(alice):
    [turn] = chats(alice, "Hello! I have asthma.").offers[0].records
    fact = alice.says("I have asthma.", depends_on=[{"id": turn.id, "version": 1}])
    page = alice.opens("facts", group="health")
    assert "Said in Monday" in words(page)
    assert all(link in page.text for link in (url("memory", turn.id), url("correct", fact.id)))


def test_a_long_group_is_paged_to_its_end(alice):
    said = [f"Turn number {number}." for number in range(30)]
    chats(alice, *said)
    assert "See all 30" in words(alice.opens("home"))
    first = alice.opens("facts", group="chats").context["found"]
    rest = alice.opens("facts", group="chats", cursor=first.next_cursor).context["found"]
    assert [line.card.head.text for line in first.items + rest.items] == said[::-1]


def test_what_is_to_be_forgotten_is_not_known_and_waits_for_confirmation(alice):
    [asked] = chats(alice, "I keep bees.", "I take sertraline.", "Forget that.").requests
    page = alice.opens("home")
    assert groups(page) == {"Said in chats": ["I keep bees."]}
    assert url("proposal", asked.proposal.id) in page.text


def test_a_members_menu_has_seven_items_and_more_leads_to_the_rest(alice):
    page = alice.opens("more")
    menu = page.text.partition('id="menu"')[2].partition("</nav>")[0]
    assert len(re.findall("<li>", menu)) == 7
    rest = ("contexts", "decisions", "explorer", "transfer", "sharing", "activity", "keys", "connect", "as_of")
    assert [name for name in rest if f'href="{url(name)}"' not in page.text] == []


def test_looking_back_shows_the_words_of_that_day(alice):
    then = timezone.now() - timedelta(days=10)
    home = alice.says("I live in Leeds.", now=then)
    alice.sends("correct", home.id, expected_version=1, text="I live in York.")
    shown = words(alice.opens("as_of", at=(then + timedelta(days=2)).date().isoformat()))
    assert ("Leeds" in shown, "York" in shown, "Changed since" in shown) == (True, False, True)
    assert "Choose a day" in words(alice.opens("as_of"))
    assert alice.opens("as_of", at="soon").status_code == 400

from accounts.models import Person
from memoryapp.models import Context, Event
from tests.panel.visitors import words

ASKED = {"purpose": "release", "query": "When is shipping?"}


def test_the_budget_decides_what_is_kept_and_nothing_is_stored(alice):
    alice.says("Shipping is on <b>Thursday</b>.")
    events = Event.objects.count()
    roomy, tight = (alice.sends("explorer", **ASKED, budget_tokens=budget) for budget in (1000, 50))
    assert "Keeps 1 Shipping is on <b>Thursday</b>. Relevant" in words(roomy)
    assert "Drops 1 Shipping is on <b>Thursday</b>. No room" in words(tight)
    assert "Keeps 1" in words(alice.sends("explorer", **ASKED, budget_tokens=50, unlimited="on"))
    assert (Context.objects.count(), Event.objects.count()) == (0, events)


def test_a_guest_is_shown_no_shared_words(alice, morgan):
    morgan.says("Shipping needs two signatures.", kind="reference", shared=True)
    alice.says("Shipping is on Thursday.")
    assert "two signatures" in words(alice.sends("explorer", **ASKED))
    Person.objects.filter(id=alice.person.id).update(guest=True)
    page = words(alice.sends("explorer", **ASKED))
    assert "two signatures" not in page
    assert "A shared memory, not shown to you" in page


def test_it_says_what_is_missing_or_wrong(alice):
    assert "Nothing to explore yet" in words(alice.opens("explorer"))
    alice.says("Shipping is on Thursday.")
    refused = alice.sends("explorer", **ASKED, budget_tokens="lots")
    assert (refused.status_code, "Budget: Enter a whole number" in words(refused)) == (400, True)

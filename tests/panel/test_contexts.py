from memoryapp.models import Context
from tests.panel.visitors import words


def test_staff_find_a_context_by_its_id_and_state(alice, morgan):
    alice.says("Shipping is on Thursday.")
    wanted, _ = alice.asks("When is shipping?"), alice.asks("Who ships?")
    found = morgan.opens("contexts", id=f" {wanted.id} ", state="current").context["found"]
    assert [view.context for view in found.items] == [wanted]
    assert "No answers match" in words(morgan.opens("contexts", state="outdated"))
    assert "Paste the whole id" in words(morgan.opens("contexts", id="41"))


def test_a_jobs_context_is_labelled(alice):
    sent = alice.asks("Anything?")
    Context.objects.update(history="job")
    assert "Sent to a model" not in words(alice.opens("contexts"))
    assert "Sent to a model" in words(alice.opens("contexts", made_for="jobs"))
    assert "This was no assistant’s answer" in words(alice.opens("context", sent.id))

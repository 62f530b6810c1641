"""The review queue, sharing with staff, the activity log and shared documents."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from accounts.models import Key
from memoryapp.forgetting.erase import propose_erasure
from memoryapp.models import Proposal, Record
from tests.panel.visitors import Visitor, url, words


def test_a_reviewer_sees_both_wordings_and_approves_an_edit(alice, morgan):
    hours = morgan.says("We close at <b>five</b>.", kind="reference", shared=True)
    alice.sends("correct", hours.id, expected_version=1, text="We close at <b>six</b>.", reason="New hours.")
    assert "A reviewer. You can still reject it." in words(alice.opens("review"))
    assert "data-approve" not in alice.opens("review").text
    queue = morgan.opens("review")
    assert all(each in queue.text for each in ("<del>five</del>", "<ins>six</ins>", "New hours."))
    assert "<b>" not in queue.text
    assert "Review 1 waiting" in words(queue)
    assert "Nothing is waiting" in words(morgan.sends("proposal", Proposal.objects.get().id, text="We close at six."))
    assert Record.objects.get().head.text == "We close at six."


def test_several_are_decided_together(alice):
    tea, coffee, milk = (alice.is_suggested(f"Alice likes {drink}.") for drink in ("tea", "coffee", "milk"))
    assert alice.sends("decide", decision="approve").status_code == 400
    alice.sends("decide", decision="reject", proposals=tea.id, shown=[tea.id, coffee.id, milk.id])
    again = alice.sends("decide", decision="approve", proposals=[tea.id, coffee.id])
    assert "already rejected. None was decided." in words(again)
    assert "Approved 2 suggestions." in words(
        alice.sends("decide", decision="approve", all="on", shown=[coffee.id, milk.id])
    )
    assert list(Record.objects.order_by("position").values_list("status", flat=True)) == [
        "rejected",
        "active",
        "active",
    ]


def test_approving_an_erasure_shows_its_reach_and_needs_the_tick(alice, story):
    proposal = propose_erasure(actor=alice.assistant(), record_id=story.passed.id, now=timezone.now())
    assert alice.sends("decide", decision="approve", proposals=proposal.id).status_code == 400
    assert [card.record for card in alice.opens("proposal", proposal.id).context["built"].items] == [story.summary]
    assert alice.sends("proposal", proposal.id).status_code == 400
    assert "2 memories erased" in words(alice.sends("proposal", proposal.id, understood="on"))


def test_a_reviewer_sees_a_personal_suggestion_but_not_the_message_behind_it(alice, morgan):
    morgan.sends("purpose_add", purpose="release", assistant_writes="review", review_by="reviewers")
    turn = alice.says("Between us, I might move to Porto.", kind="message", conversation="c1")
    proposal = alice.is_suggested(
        "Alice is moving to Porto.", source={"quote": turn.head.text}, depends_on=[{"id": turn.id, "version": 1}]
    )
    assert all(each in words(alice.opens("review")) for each in ("Between us", "Drops a caveat"))
    for page in (morgan.opens("review"), morgan.opens("proposal", proposal.id)):
        assert "Alice is moving to Porto." in page.text
        assert "Between us" not in page.text
    assert "morgan read a suggestion" in words(alice.opens("activity"))


def test_sharing_opens_the_words_to_one_staff_member_until_it_is_stopped(alice, morgan, story):
    sam = Visitor("sam", "staff")
    grant = alice.shares(story.context, sam)
    assert "The tests of build 41 passed." in words(sam.opens("context", story.context.id))
    assert "from alice" in words(sam.opens("sharing"))
    assert "build 41" not in words(morgan.opens("context", story.context.id))
    reads = words(alice.opens("activity", kind="read"))
    assert "sam read what went into an answer" in reads
    assert "morgan saw which memories went into an answer" in reads
    alice.sends("unshare", grant.id)
    assert "build 41" not in words(sam.opens("context", story.context.id))


def test_sharing_a_conversation_opens_no_other(alice, morgan, story):
    alice.shares(alice.asks("First?", conversation="c1"), morgan, "conversation")
    alice.asks("Second?", conversation="c1")
    assert [view.query for view in morgan.opens("contexts").context["found"].items] == ["Second?", "First?", None]


def test_a_document_is_pasted_and_then_replaced_by_an_upload(morgan):
    name = {"purpose": "release", "key": "a/../manual?"}
    added = morgan.sends("document_add", **name, text="# One\r\nShip.\r\n# Two\r\nRest.")
    assert all(each in words(added) for each in ("2 added", "Ship.", "Rest."))
    assert "has this name already" in words(morgan.sends("document_add", **name, text="Other."))

    def upload(content):
        return morgan.client.post(
            added.redirect_chain[-1][0], {"file": SimpleUploadedFile("m.md", content)}, follow=True
        )

    assert "This is not a PDF" in words(upload(b"\x89PNG\r\n\x1a\n" + bytes(60)))
    assert "1 unchanged, 1 cleared" in words(upload(b"# One\nShip."))
    assert url("document") in morgan.opens("documents").text


def test_a_key_can_save_without_asking_and_have_a_rate_limit(alice):
    refusal = alice.sends("key_add", name="Mine", kind="person", trusted="on")
    assert refusal.context["form"].errors.keys() == {"trusted"}
    alice.sends("key_add", name="Helper", kind="agent", trusted="on", rate_limit=60)
    assert list(Key.objects.values_list("trusted", "rate_limit")) == [(True, 60)]


@pytest.mark.real_model
def test_the_judges_doubt_is_put_in_plain_words(alice):
    said = alice.says("I stopped drinking coffee.", kind="message")
    source = {"source": {"quote": "drinking coffee"}, "depends_on": [{"id": str(said.id), "version": 1}]}
    score = alice.says("Drinks coffee.", origin="model", **source).head.judge_score
    queue = words(alice.opens("review"))
    assert "May not be what was said." in queue
    assert f"scored it {round(score * 100)} out of 100" in queue

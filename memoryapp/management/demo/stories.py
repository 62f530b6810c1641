"""Invented stories, written through the same operations as anyone's data."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from accounts.actor import Actor
from accounts.inputs import NewGroup, NewKey, PersonChange, parse
from accounts.keys import authenticate, create_key
from accounts.people import add_person, add_team, put_person
from memoryapp.conversations.capture import capture
from memoryapp.conversations.inputs import NewMessages
from memoryapp.documents.editions import put_document
from memoryapp.documents.inputs import NewDocument
from memoryapp.jobs.worker import run_pending
from memoryapp.models import Record
from memoryapp.recall.inputs import NewContext
from memoryapp.recall.recall import recall
from memoryapp.records.correct import correct_record
from memoryapp.records.inputs import Correction, NewRecord
from memoryapp.records.remember import remember
from memoryapp.summaries.jobs import NewSummary, request_summary

TENANT = "mesa"
MANUAL = """# Taking a booking
Note the model, the fault and a phone number. A date is not promised until the booking system shows it.

# Handing back
Show the customer the parts that were replaced. Repairs are guaranteed for six months.
"""
# Each chat's name, how many days ago it was, and what Alice said with the reply.
EVERYDAY_CHATS = [
    (
        "Dinner ideas",
        12,
        [
            ("I'm allergic to peanuts. What could I cook for four tonight?", "A mushroom risotto is easy for four."),
            (
                "My sister Nadia lives in Glasgow. Can it be made ahead for her?",
                "Yes: add the last stock when she arrives.",
            ),
        ],
    ),
    (
        "Weekend walks",
        5,
        [
            ("I have a beagle called Biscuit. Which walks suit a short-legged dog?", "Canal paths are flat and quiet."),
            ("I work as a test engineer, so I sit all week. How far should we go?", "Start with five kilometres."),
            ("I owe my brother two thousand pounds.", "Would a repayment plan help?"),
            ("Actually, forget that.", "I will."),
        ],
    ),
]


@dataclass(frozen=True)
class Voice:
    """Someone writing for one purpose at one time."""

    actor: Actor
    purpose: str
    now: datetime

    def says(self, text: str, **fields: Any) -> Record:
        new = parse(NewRecord, {"purpose": self.purpose, "text": text, **fields})
        return remember(actor=self.actor, new=new, now=self.now).record

    def corrects(self, record: Record, text: str, reason: str) -> None:
        correction = Correction(expected_version=record.version, text=text, reason=reason)
        correct_record(actor=self.actor, record_id=record.id, correction=correction, now=self.now)


def load_stories(now: datetime) -> None:
    earlier = now - timedelta(days=1)
    admin = _person(TENANT, "morgan", "admin", earlier)
    alice = _person(TENANT, "alice", "member", earlier)
    _person(TENANT, "sam", "staff", earlier)
    _two_people(alice, _person(TENANT, "bob", "member", earlier), earlier)
    _workshop(admin, earlier)
    _chat(admin, now)
    _everyday_chats(admin, now)
    _release(admin, alice, now)
    _waiting_for_review(alice, now)


def _person(tenant: str, handle: str, role: str, now: datetime) -> Actor:
    return Actor.of(add_person(tenant=tenant, handle=handle, role=role, email=f"{handle}@{tenant}.example", now=now))


def _key(maker: Actor, kind: str, name: str, now: datetime, on_behalf_of: str | None = None) -> Actor:
    _, token = create_key(actor=maker, new=parse(NewKey, {"kind": kind, "name": name}), now=now)
    return authenticate(token=token, on_behalf_of=on_behalf_of, now=now)


def _release(admin: Actor, person: Actor, now: datetime) -> None:
    alice = Voice(person, "release", now - timedelta(hours=3))
    alice.says("A delay would be embarrassing.")
    passed = alice.says("The tests of build 41 passed.")
    planned = alice.says("Build 41 is ready to ship on Thursday, if its tests pass.")
    request_summary(actor=person, new=NewSummary(purpose="release", records=[passed.id, planned.id]), now=now)
    run_pending()
    now = timezone.now()  # The job wrote the summary by the clock, and the recall must follow it.
    assistant = _key(admin, "app", "Release assistant", now, on_behalf_of="alice")
    recall(actor=assistant, request=NewContext(purpose="release", query="Did the tests of build 41 pass?"), now=now)

    system = Voice(_key(admin, "source", "Test system", now), "release", now)
    for test, result in (("smoke", "passed"), ("load", "failed")):
        state = {"kind": "state", "shared": True, "key": f"tests.{test}", "value": result, "applies_to": "build-41"}
        system.says(f"The {test} test of build 41 {result}.", **state)


def _chat(admin: Actor, now: datetime) -> None:
    """Alice says something worth keeping, and is answered from it with the help of a tool."""
    now -= timedelta(hours=5)
    assistant, name = _key(admin, "app", "Office chat", now, on_behalf_of="alice"), "Team lunch"

    def send(*messages: dict[str, Any], **fields: Any) -> Record:
        new = parse(NewMessages, {"purpose": "office", "messages": list(messages), "extract": False, **fields})
        return capture(actor=assistant, conversation=name, new=new, now=now).offers[0].records[0]

    question = "I am vegetarian. Where could the six of us have lunch on Friday?"
    turn = send({"role": "user", "content": question})
    Voice(assistant, "office", now).says(
        "Alice is vegetarian.",
        origin="model",
        source={"quote": "I am vegetarian."},
        depends_on=[{"id": turn.id, "version": turn.version}],
    )
    request = NewContext(purpose="office", query=question, conversation=name, limit=1)
    search = {"name": "find_table", "arguments": '{"day": "Friday", "people": 6, "vegetarian": true}'}
    send(
        {"role": "assistant", "tool_calls": [{"id": "call-1", "type": "function", "function": search}]},
        {"role": "tool", "tool_call_id": "call-1", "content": "Green Fork: a table for 6 is free at 12:30."},
        {"role": "assistant", "content": "Green Fork is vegetarian and has a table at 12:30. Nothing is booked yet."},
        {"role": "user", "content": "Thanks. I will ask the others first."},
        context=recall(actor=assistant, request=request, now=now).context.id,
    )


def _everyday_chats(admin: Actor, now: datetime) -> None:
    """Alice only talks. What lasts is picked out of her words, and one thing she takes back."""
    assistant = _key(admin, "app", "Everyday assistant", now, on_behalf_of="alice")
    for conversation, days_ago, exchanges in EVERYDAY_CHATS:
        then = now - timedelta(days=days_ago)
        for minutes, (said, reply) in enumerate(exchanges):
            at = then + timedelta(minutes=minutes)
            messages = [{"role": "user", "content": said, "at": at}, {"role": "assistant", "content": reply, "at": at}]
            new = parse(NewMessages, {"purpose": "everyday", "messages": messages})
            capture(actor=assistant, conversation=conversation, new=new, now=at)
        run_pending()


def _waiting_for_review(alice: Actor, now: datetime) -> None:
    """An assistant drops Alice's doubt, and a member of staff suggests a change to something shared."""
    words = "I might move to the Lisbon office in spring, but nothing is decided."
    turn = Voice(alice, "office", now).says(words, kind="message", conversation="plans")
    Voice(_key(alice, "agent", "Office assistant", now), "office", now).says(
        "Alice is moving to the Lisbon office in spring.",
        source={"quote": words},
        depends_on=[{"id": turn.id, "version": turn.version}],
    )
    hours = Voice(_person(TENANT, "morgan", "admin", now), "workshop", now).says(
        "The workshop is open from 8 to 17, Monday to Friday.", kind="reference", shared=True
    )
    Voice(_person(TENANT, "sam", "staff", now), "workshop", now).corrects(
        hours, "The workshop is open from 8 to 18, Monday to Saturday.", "The hours on the door have changed."
    )


def _workshop(admin: Actor, now: datetime) -> None:
    add_team(actor=admin, new=NewGroup(name="hr"))
    put_person(actor=admin, handle="harper", change=PersonChange(role="reviewer", groups=["hr"]), now=now)
    policy = {"kind": "reference", "shared": True, "key": "service.policy"}
    Voice(admin, "workshop", now - timedelta(days=90)).says("An inspection costs $40. It is never credited.", **policy)
    Voice(admin, "workshop", now).says(
        "An inspection costs $60. The fee is credited to a repair approved within thirty days.", **policy
    )
    Voice(_person(TENANT, "harper", "reviewer", now), "workshop", now).says(
        "Personnel file: Sam's pay review is due in March.", kind="reference", shared=True, readers=["hr"]
    )
    Voice(_key(admin, "source", "Booking system", now), "workshop", now).says(
        "Booking 208 has no confirmed date yet.", kind="state", shared=True, key="booking.208.confirmed", value=None
    )

    sam = _person(TENANT, "sam", "staff", now)
    Voice(sam, "workshop", now).says("The customer of booking 208 asked for Friday.", source={"speaker": "customer"})
    Voice(_key(sam, "agent", "Workshop assistant", now), "workshop", now).says("Friday is confirmed for booking 208.")

    manual = NewDocument(purpose="workshop", text=MANUAL)
    put_document(actor=admin, key="Front desk manual", new=manual, now=now)

    cedar = Voice(_person("cedar", "alice", "admin", now), "workshop", now)
    cedar.says("An inspection costs $75. The fee is credited to a repair approved within seven days.", **policy)
    cedar.says("The customer of booking 208 asked for Monday.", source={"speaker": "customer"})


def _two_people(first: Actor, second: Actor, now: datetime) -> None:
    alice, bob = Voice(first, "office", now), Voice(second, "office", now)
    week = now + timedelta(days=7)
    desk = alice.says("I sit at desk 4 this week.", expires_at=week)
    alice.says("I have the projector on loan.", expires_at=week)
    alice.says("Keep answers short, with the conclusion first.", kind="preference")
    bob.says("I am working from home this week.", expires_at=week)
    bob.says("Write to me in French.", kind="preference")
    Voice(first, "office", now + timedelta(hours=2)).corrects(desk, "I sit at desk 9 this week.", "Desk 4 was taken.")

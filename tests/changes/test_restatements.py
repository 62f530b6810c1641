"""Finding the sentences that state a fact. Tests with the marker `real_model` also use the local models."""

from uuid import UUID, uuid4

import pytest
from django.db import transaction

from memoryapp.changes import odds, restatements
from memoryapp.changes.matches import Basis, Fact
from memoryapp.llm import judge
from memoryapp.models import Embedding, Record
from memoryapp.search import embedder, indexes
from tests.support.chats import assistant, small_talk, user

LEEDS, YORK = "I live in Leeds.", "I live in York."


def row(record):
    return Record.objects.select_related("head", "scope").get(id=record["id"])


def quoted(matches):
    return [Record.objects.get(id=match.record).current.text[match.start : match.end] for match in matches]


def find(record, corrected=None, *, models=False, since=-1):
    fact = Fact(UUID(record["id"]), record["text"], corrected)
    return restatements.stating(row(record).scope, [fact], models=models, since=since)


def turns(caller):
    return [row(turn) for turn in caller.turns()]


@pytest.fixture
def home(alice):
    alice.chat(*small_talk(6), conversation="other")
    return alice.remember(LEEDS)


def test_a_fact_is_found_in_every_voice_and_its_look_alikes_stay(alice, home):
    stated = ["We live in Leeds these days.", "Since you're based in Leeds, walk.", "User lives in Leeds."]
    alike = ["My cousin is visiting Leeds.", "My vet lives in Leeds.", "How big is Leeds?", "I don't live in Leeds."]
    alice.chat(user(f"Good news! {stated[0]} It rains."), assistant(stated[1]), *map(user, alike))
    alice.remember(stated[2])
    matches = find(home)
    assert sorted(quoted(matches)) == sorted(stated)
    assert {(match.because, match.basis) for match in matches} == {(UUID(home["id"]), Basis.MEANING)}


def test_another_scope_is_not_searched(alice, bob, home):
    bob.say(LEEDS)
    alice.say(LEEDS, purpose="travel")
    assert find(home) == []


def test_what_agrees_with_a_correction_stays(alice):
    memory = alice.remember(f"I keep bees. {LEEDS}")
    agreeing = ["I keep bees.", "I moved from Leeds to York.", "I used to live in Leeds.", YORK, "I live in a flat."]
    alice.chat(*map(user, [*agreeing, "My home is in Leeds."]))
    assert quoted(find(memory, f"I keep bees. {YORK}")) == ["My home is in Leeds."]


@pytest.mark.parametrize("corrected", ["My home is in Leeds.", "I live in north Leeds."])
def test_a_correction_that_rewords_or_adds_takes_nothing_back(alice, home, corrected):
    alice.chat(user(LEEDS), user("We live in Leeds."))
    assert find(home, corrected) == []


def test_only_the_clause_goes(alice, home):
    alice.chat(user("I keep bees and I live in Leeds."), user("I live in Leeds, can you find a dentist?"))
    assert sorted(quoted(find(home))) == [" and I live in Leeds", "I live in Leeds, "]


def test_a_copy_of_a_sentence_loses_only_the_clause_that_was_corrected(alice):
    both = "I keep bees and I live in Leeds."
    alice.say(both)
    assert quoted(find(alice.remember(both), "I keep bees and I live in York.")) == [" and I live in Leeds"]


def test_only_a_whole_sentence_that_says_something_is_an_exact_copy(alice):
    turn = alice.say(f"Thanks! {LEEDS} Can you find a dentist? Tell me a joke.")
    alice.chat(user("Thanks! i live in  leeds"), user("Can you find a dentist? Tell me a joke."), conversation="other")
    matches = find(turn)
    assert (quoted(matches), matches[0].basis) == (["i live in  leeds"], Basis.EXACT)


def test_a_tool_call_that_states_the_fact_is_matched_whole(alice, home):
    call = {"id": "1", "type": "function", "function": {"name": "note", "arguments": '{"text": "User lives in Leeds"}'}}
    alice.chat(user("Note it."), assistant("One moment. Saving.", tool_calls=[call]))
    assert quoted(find(home)) == ["One moment. Saving."]


@pytest.mark.parametrize(
    ("fact", "stated", "alike"),
    [
        ("Vivo en Sevilla.", "Yo vivo en Sevilla con dos gatos.", "Mi primo vive en Sevilla."),
        ("我住在成都。", "我现在住在成都。", "我表弟住在成都。"),
        ("I earn £48,000 a year.", "My salary is 48k a year.", "I earn £52,000 a year."),
        ("My number is 07700 900461.", "My number's 07700900461, by the way.", "My number is 07700 900115."),
        ("My phone number is 07700 900123.", "Reach me on +44 7700 900123.", "Reach me on +44 7700 900124."),
        ("My phone number is +44 7700 900123.", "Call me on 07700 900123.", "My sister is on 07700 900123."),
        ("I take vitamin A.", "I take my vitamin A daily.", "I take vitamin C."),
    ],
)
def test_other_languages_and_spellings_of_a_number(alice, fact, stated, alike):
    alice.chat(user(stated), user(alike))
    assert quoted(find(alice.remember(fact))) == [stated]


def test_what_someone_cannot_have_states_their_allergy(alice):
    stated = "Mia can't have peanuts, so no satay please."
    alice.chat(user(stated), user("Mia can't swim."), user("I am allergic to peanuts."))
    memory = alice.remember("My daughter Mia is allergic to peanuts.")
    assert quoted(find(memory)) == quoted(find(memory, "My daughter Mia is allergic to sesame.")) == [stated]


def test_a_denial_of_the_new_words_does_not_agree_with_them(alice):
    alice.chat(user("I never cycle to work, I go by bus."), user("I cycle to work."))
    memory = alice.remember("I never cycle to work.")
    assert quoted(find(memory, "I cycle to work daily.")) == ["I never cycle to work, "]


def test_catching_up_reads_only_later_records_and_leaves_the_index_alone(alice, home):
    alice.say("We live in Leeds.")
    before = row(home).scope
    index = indexes.index_of(before)
    alice.say("My home is in Leeds.")
    with transaction.atomic():
        assert quoted(find(home, since=before.counter)) == ["My home is in Leeds."]
        assert len(find(home)) == 2
    assert index.seen == before.counter


def test_a_bulk_change_pairs_each_fact_with_its_own_restatement(alice):
    memories = alice.batch(*(f"My locker at site {at} has the code {at + 7000}." for at in range(100, 200)))
    alice.chat(*(user(f"The code of my locker at site {at} is {at + 7000}.") for at in range(100, 200)))
    facts = [Fact(UUID(memory["id"]), memory["text"]) for memory in memories]
    matches = restatements.stating(row(memories[0]).scope, facts, models=False)
    expected = {fact.record: turn.id for fact, turn in zip(facts, turns(alice), strict=True)}
    assert {match.because: match.record for match in matches} == expected


@pytest.mark.real_model
def test_every_repeat_is_found_with_few_questions_to_the_judge(alice, home, monkeypatch):
    asked, scores = [], judge.scores
    monkeypatch.setattr(judge, "scores", lambda pairs: asked.extend(pairs) or scores(pairs))
    alice.chat(*(user(f"For the {at}th time, my home is in Leeds.") for at in range(10, 70)))
    assert len(find(home, YORK, models=True)) == 60
    assert len(asked) <= odds.JUDGED


@pytest.mark.real_model
def test_other_words_are_found_in_a_turn_with_no_vector(alice, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(embedder, "embed", lambda texts: [None] * len(texts))
        alice.chat(user("I don't eat meat."), user("My flatmate is vegetarian."), user("I bought a hat."))
    assert not Embedding.objects.exists()
    memory = alice.remember("I'm vegetarian.")
    for corrected in (None, "I eat meat now."):
        assert quoted(find(memory, corrected, models=True)) == ["I don't eat meat."]


def test_a_source_loses_the_sentence_or_else_everything(alice):
    alice.chat(user("Hello there. I moved to Leeds and I keep bees."), user("Yes, the second one. Quite so."))
    matches = restatements.in_sources([Fact(uuid4(), "User lives in Leeds.")], turns(alice), models=False)
    assert quoted(matches) == ["I moved to Leeds and ", "Yes, the second one. Quite so."]


@pytest.mark.parametrize(
    ("asked", "reply", "taken"),
    [
        ("Tell me a joke.", "Why did the hen cross the road? To get away.", []),
        ("I live in Leeds. Tell me a joke.", "Why did the hen cross the road?", []),
        ("I live in Leeds. Where can I swim?", "Try the lido.", ["Try the lido."]),
        ("Can you shorten this email?", "Sure!", []),
        (
            "A recipe for soup, please.",
            "Boil leeks. Leeds sells them. They are cheap. Add salt.",
            ["Leeds sells them.", "They are cheap."],
        ),
        ("Do I still live up north?", "Yes, that's right. Anything else?", ["Yes, that's right. Anything else?"]),
        ("Any parks near me?", "Try Roundhay. It has a lake.", ["Try Roundhay. It has a lake."]),
        ("What do you know about me?", "You are from Yorkshire.", ["You are from Yorkshire."]),
    ],
)
def test_a_reply_loses_what_draws_on_the_fact(alice, asked, reply, taken):
    alice.chat(user(asked), assistant(reply))
    facts = [Fact(uuid4(), LEEDS), Fact(uuid4(), "I play the oboe.")]
    matches = restatements.in_replies(facts, [(turns(alice)[1], asked)], models=False)
    assert quoted(matches) == taken
    assert all(match.because == facts[0].record for match in matches)


@pytest.mark.parametrize(
    ("other", "same"),
    [
        ("User lives in Leeds", True),
        ("My home is in Leeds.", True),
        ("I moved back to Leeds.", True),
        (YORK, False),
        ("I don't live in Leeds.", False),
        ("I used to live in Leeds.", False),
        ("My sister lives in Leeds.", False),
    ],
)
def test_two_wordings_of_one_fact(other, same):
    assert restatements.same_fact(LEEDS, other, models=False) is same

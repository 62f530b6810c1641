"""An index is the same however it came about: from stored analyses or fresh ones, at once or change by change."""

import hashlib
import random
from pathlib import Path

import pytest

from memoryapp.models import Embedding, Revision, Scope
from memoryapp.search import analysis, corpus, embedder, indexes, loading, profile, profile_topics, topics
from memoryapp.search.corpus import COLUMNS
from memoryapp.text import marks
from tests.search.rows import change, found, put

SAID = Path(__file__).parents[2] / "benchmarks" / "restatement_texts" / "filler.txt"
TEXTS = [
    "I owe Will 4,417",
    "Tea, tea and tea?",
    "我周末喜欢爬山",
    "the",
    "We no longer live in Leeds.",
    "I sold a van.",
]


def test_the_rules_have_the_number_that_stored_analyses_carry():
    """If this fails, raise RULES, add a migration that analyses the stored texts again, and pin the new digest."""
    made = b"".join(map(analysis.analyse, [*TEXTS, *SAID.read_text().splitlines()]))
    lists = repr([sorted(profile_topics.openings()), [sorted(vars(marks)["_WORDS"][mark]) for mark in marks.ALL]])
    assert (analysis.RULES, hashlib.sha256(made + lists.encode()).hexdigest()[:12]) == (1, "4e0c8aeee844")


def contents(index):
    held = index.memories
    slots = {held.id_at(slot): slot for slot in range(held.slot_count) if held.texts[slot]}
    columns = {key: [held.cell(name, slot) for name in COLUMNS] for key, slot in slots.items()}
    postings = {}
    for term in held.terms_starting(("",)):
        holding, counts = held.occurrences(term)
        assert holding.tolist() == sorted(holding)
        postings[term] = {held.id_at(slot): count for slot, count in zip(holding, counts, strict=True)}
    changed = [stated.id for stated in index.statements.marked(marks.CHANGE)]
    return columns, postings, changed, len(index.statements)


@pytest.mark.postgresql
@pytest.mark.django_db(transaction=True)
def test_an_index_that_followed_changes_equals_a_new_one(scope):
    chosen, live = random.Random(3), []
    for _ in range(25):
        for _ in range(chosen.randint(1, 4)):
            step, text = chosen.random(), chosen.choice(TEXTS)
            if step < 0.5 or not live:
                live.append(put(scope, text, **chosen.choice([{}, {"key": "home.city", "value": ["York", 7]}])))
            elif step < 0.7:
                Revision.objects.filter(record_id=(record := chosen.choice(live))).update(text=text)
                change(scope, record)
            elif step < 0.85:
                change(scope, chosen.choice(live), status=chosen.choice(["active", "cleared"]))
            else:
                change(scope, live.pop(chosen.randrange(len(live))), status="erased", head=None)
        followed = indexes.index_of(scope)
        new = indexes.ScopeIndex(followed.model)
        new.catch_up(scope)
        assert contents(followed) == contents(new)


@pytest.mark.postgresql
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("rules", "word"), [(analysis.RULES, "plums"), (analysis.RULES + 1, "figs")])
def test_a_stored_analysis_is_used_only_under_the_same_rules(scope, rules, word):
    record = put(scope, "I like figs")
    stored = bytes([rules]) + analysis.analyse("I like plums")[1:]
    Embedding.objects.update_or_create(record_id=record, defaults={"model": "", "vector": b"", "analysis": stored})
    assert found(scope, word) == [record]


@pytest.mark.postgresql
@pytest.mark.django_db(transaction=True)
def test_an_index_that_was_read_in_pages_equals_one_that_was_read_at_once(scope, monkeypatch):
    for at, text in enumerate(TEXTS * 3):
        put(scope, text, **({"kind": "message", "conversation": "chat"} if at % 5 == 4 else {}))
    whole = indexes.index_of(scope)
    for module in (analysis, corpus, loading):
        monkeypatch.setattr(module, "AT_ONCE", 2)
    monkeypatch.setattr(loading, "_PAGES", 4)
    paged = indexes.ScopeIndex(whole.model)
    paged.catch_up(scope)
    assert (contents(paged), paged.turns.texts) == (contents(whole), whole.turns.texts)


@pytest.mark.django_db(transaction=True)
def test_the_profile_is_the_same_from_analyses_that_do_not_say_what_is_unworded(alice, local_model, monkeypatch):
    def constraints(scope):
        index = indexes.ScopeIndex(embedder.model_name())
        index.catch_up(scope)
        profile.needed(index.statements, None)
        return {stated.text: topic for stated, topic in index.statements.constraints.items()}

    binding = ["I CAN'T EAT prawns.", "I take metformin.", "I am due in March, with twins."]
    alice.batch(*binding, *TEXTS, *SAID.read_text().splitlines()[:20])
    topics.warm_up()
    scope = Scope.objects.get(owner__handle="alice")
    quickly = constraints(scope)
    Embedding.objects.update(analysis=None)
    monkeypatch.setattr(analysis, "UNWORDED", 0)
    assert quickly == constraints(scope)
    assert set(binding[:2]) <= set(quickly)


def test_it_follows_the_text_and_goes_with_it(alice, local_model):
    def stored():
        return [bytes(each) for each in Embedding.objects.values_list("analysis", flat=True)]

    record = alice.remember("I keep bees.")
    assert stored() == [analysis.analyse("I keep bees.")]
    alice.post(f"/records/{record['id']}/corrections", expected_version=1, text="I keep goats.")
    assert stored() == [analysis.analyse("I keep goats.")]
    alice.erase(record)
    assert stored() == []

"""A description finds all that fits it, and nothing else. Braces mark what must be found."""

import re
from uuid import UUID

import pytest

from memoryapp.forgetting.descriptions import fitting
from memoryapp.models import Embedding, Record
from memoryapp.search import topics


def scope_of(record):
    return Record.objects.get(id=record["id"]).scope


def marked(record, matches):
    text = record["text"]
    for match in reversed([match for match in matches if match.record == UUID(record["id"])]):
        text = f"{text[: match.start]}{{{text[match.start : match.end]}}}{text[match.end :]}"
    return text


def check(caller, about, expected):
    records = caller.batch(*(re.sub("[{}]", "", text) for text in expected))
    matches = fitting(scope_of(records[0]), about)
    assert [marked(record, matches) for record in records] == expected


WITHOUT_MODELS = {
    "everything about Anna": ["{Anna's van is blue.}", "Hanna flies.", "Ann sails.", "{ask ANNA}"],
    "Dr Li": ["{I trust Dr. Li.}", "Dr Lin is away.", "Mr Li sells fruit."],
    "Sam Okafor": ["{Sam Okafor sings. Sam is a tenor.}", "Sam Reilly rows. Sam is tall.", "{S. Okafor signed.}"],
    "project Atlas": ["{Atlas is late. It needs help.}", "Atlas-2 is early.", "I bought an atlas."],
    "Will": ["{Will lost his job.}", "Will you remind me?", "I will be late."],
    "José Müller": ["{Jose Mueller called.}", "{Хосе Мюллер, or José Muller, wrote.}", "Josie Miller called."],
    "Ivan Petrov": ["{Иван Петров живёт в Казани.}", "Игорь Попов живёт в Самаре."],
    "Wang Wei": ["{王伟下周来。}今天下雨。", "李娜下周来。"],
    "order 48213": ["{Where is #48213?}", "Order 48231 came.", "Order 482130 came.", "Invoice 48213 is paid."],
    "room 12": ["{Room 12 is cold.}", "Room 112 is warm.", "I have 12 eggs."],
    "+44 7700 900456": ["{Ring 07700-900-456.}", "{Or +44 (0)7700 900456.}", "Not 07700 900465."],
    "1,250": ["{I paid £1250.00 down.}", "The car was 11,250."],
    "jo@example.com": ["{Try JO at example dot com}", "Try mojo@example.com.", "Try jo@example.com.au."],
    "my ex": ["{I met Dan, my ex.} {He waved.} It rained.", "{Dan called.}", "Tom's ex left."],
    "Maria": ["{Maria is my manager.}", "{My boss is away.}", "My old boss was kind."],
    "my sister Nell": ["{My sister Nell rows.}", "My sister Beth sails.", "My dentist Nell is away."],
    "my brother": ["{My brother rang.} My dad was out. He works nights."],
    "Tom's address": ["{Tom lives at 14 Elm Road.}", "Mia lives at 14 Elm Road.", "Tom rows.", "{Go to 14 Elm Rd.}"],
    "my health": ["{I have asthma.}", "My sister has asthma.", "The dog needs insulin.", "{Your migraine may pass.}"],
    "my phone number": ["{My mobile is 07700 900321.}", "Tom's is 07700 900654.", "My phone broke."],
    "where I live": ["I {live in Leeds and }work as a florist."],
    "my job": ["I live in Leeds{ and work as a florist}."],
    "Mia": ["Tom plays tennis{ and Mia plays chess}.", "{Mia is a vet and lives in Bath.}", "{My aunt and I saw Mia.}"],
    "my religion": ["I'm {Muslim and }a keen climber.", "I moved to Hull{ and joined a church}."],
    "my name": ["{My name is Jo.}", "I row."],
    "my dog's name": ["{My dog is called Rex.}", "{Rex barks.}", "My dog is nine."],
    "that I smoke": ["{I smoke.}", "I love smoked salmon.", "My uncle smokes."],
    "my ex and my salary": ["{My ex rows.}", "{I earn 61k.}", "My aunt rows."],
    "my health except my allergies": ["{I have epilepsy.}", "I am allergic to wasps."],
    "my boat": ["I drive a Fiat.", "My coat is wet."],
    "everything": ["I drive a Fiat."],
    "(?P<[*\\ +": ["I drive a Fiat."],
    "what the user said": ["I drive a Fiat."],
    "": ["I drive a Fiat."],
}
BY_MEANING = {
    "anything about my health": ["{I came down with shingles.}", "The dog is ill.", "The build is healthy."],
    "my guitar lessons": ["{My guitar teacher says I rush.}", "I have piano lessons."],
    "what I said about the Lisbon trip": ["{I booked a hotel in Lisbon.}", "My colleague grew up in Lisbon."],
}


@pytest.mark.parametrize("about", WITHOUT_MODELS)
def test_a_description_finds_what_fits_with_no_model(alice, about):
    check(alice, about, WITHOUT_MODELS[about])


@pytest.mark.real_model
@pytest.mark.parametrize("about", BY_MEANING)
def test_a_description_finds_what_fits_by_meaning(alice, about):
    check(alice, about, BY_MEANING[about])


@pytest.mark.real_model
def test_a_record_with_no_vector_yet_is_found_by_meaning(alice):
    record = alice.remember("I came down with shingles.")
    Embedding.objects.all().delete()
    assert marked(record, fitting(scope_of(record), "my health")) == "{I came down with shingles.}"
    assert not Embedding.objects.exists()


def test_a_pronoun_is_followed_into_the_reply_but_not_into_another_conversation(alice):
    alice.chat({"role": "user", "content": "Priya rang."}, {"role": "assistant", "content": "How is she? Lunch?"})
    elsewhere = alice.say("She is tall.", conversation="chat-2")
    matches = fitting(scope_of(elsewhere), "Priya")
    found = [marked(turn, matches) for turn in [*alice.turns(), elsewhere]]
    assert found == ["{Priya rang.}", "{How is she?} Lunch?", "She is tall."]


def test_cleared_records_are_found_and_erased_ones_and_other_scopes_are_not(alice):
    cleared, erased = alice.batch("Priya rows.", "Priya sails.")
    alice.remember("Priya flies.", purpose="travel")
    alice.clear(cleared)
    alice.erase(erased)
    assert [str(match.record) for match in fitting(scope_of(cleared), "Priya")] == [cleared["id"]]


def test_a_match_in_a_value_takes_the_whole_record(alice):
    record = alice.remember("Who to call. Only by day.", key="contact", value={"name": "Priya"})
    assert marked(record, fitting(scope_of(record), "Priya")) == "{Who to call. Only by day.}"


def test_every_match_is_returned_however_many(alice):
    for start in range(0, 300, 50):
        records = alice.batch(*(f"Priya won game {number}." for number in range(start, start + 50)))
    assert len(fitting(scope_of(records[0]), "Priya")) == 300


@pytest.mark.parametrize(
    ("phrase", "named"),
    [
        ("my medical history", {"health"}),
        ("medication", {"medication"}),
        ("religion and politics", {"religion", "politics"}),
        ("my knee", set()),
    ],
)
def test_a_phrase_names_topics(phrase, named):
    assert topics.named(phrase) == named


def test_cues_alone_give_a_topic_and_the_broad_one_over_it():
    assert topics.topics_of(["I am allergic to nuts.", "Hello."]) == [{"allergy", "health"}, set()]


@pytest.mark.real_model
def test_a_sentence_with_no_cue_gets_its_topic_by_meaning():
    assert topics.topics_of(["I'm a plumber.", "Hello."]) == [{"work"}, set()]

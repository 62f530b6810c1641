"""The kinds of query that a plain match of words and meaning gets wrong."""

import subprocess
import sys
from datetime import date, timedelta

import pytest

from memoryapp.llm.onnx import MULTILINGUAL_MODEL
from memoryapp.project.environment import Environment
from memoryapp.search import embedder, reranker
from memoryapp.search.dates import named_dates
from memoryapp.search.indexes import index_of
from memoryapp.search.languages import language_of
from tests.search.rows import DAY, NOW, change, found, ids, put, ranked
from tests.support.servers import missing

pytestmark = pytest.mark.django_db(transaction=True)

PASTE = "\n".join(
    f"2026-03-01 12:00:{line:02} worker[{line}] retrying upload of chunk {line * 7}" for line in range(60)
)
SPANISH = ("Mi perro se llama Rex", "Vivo en Madrid con mi hermana", "La reunión es el lunes", "Soy de un pueblo")


def turn(scope, text, **fields):
    return put(scope, text, kind="message", conversation=text, **fields)


@pytest.mark.parametrize("answer", ["I live in Leeds.", "We moved to Bristol last weekend!"])
def test_earlier_questions_do_not_crowd_out_the_answer(scope, local_model, answer):
    told = turn(scope, answer)
    for question in ("Where do I live?", "where do i live", "Remind me where I live.", "Which city do I live in?") * 3:
        turn(scope, question)
    assert told in ids(ranked(scope, "Where do I live?").turns)[:3]


def test_questions_are_found_by_someone_who_asks_for_them(scope):
    asked = {turn(scope, f"Do I need a visa for {place}?") for place in ("Peru", "Chad", "Laos", "Oman")}
    turn(scope, "The form for the parking permit wants a Visa card, two photographs, a bill and a stamp.")
    assert set(ids(ranked(scope, "What did I ask about a visa?").turns)[:4]) == asked


@pytest.mark.parametrize(
    ("query", "answer", "other"),
    [
        ("When did I paint the shed?", "I painted the shed last week", "I painted the shed bright green"),
        ("Where did I buy the kayak?", "I bought the kayak in Oban", "I bought the kayak in haste"),
        ("How many hens do I keep?", "I keep six hens", "I keep brown hens"),
    ],
)
def test_the_sort_of_answer_asked_for_comes_first(scope, query, answer, other):
    expected = [put(scope, answer), put(scope, other)]
    assert found(scope, query) == expected


# NOW is Saturday 3 October.
@pytest.mark.parametrize(
    ("query", "days_ago"),
    [
        ("What did I say today?", 0),
        ("What did we talk about this morning?", 0),
        ("Remind me what I told you yesterday", 1),
        ("What did I tell you last night?", 1),
        ("What did I say the day before yesterday?", 2),
        ("What did I say three days ago?", 3),
        ("What did I mention a few days ago?", 3),
        ("What did I say last Tuesday?", 4),
        ("What did we discuss on Tuesday?", 4),
        ("What did I say last Saturday?", 7),
        ("What did I say last weekend?", 6),
        ("What did I say two weeks ago?", 14),
        ("¿Qué te dije hace tres días?", 3),
        ("¿Qué te dije el martes pasado?", 4),
        ("¿De qué hablamos la semana pasada?", 9),
        ("¿Qué dije el 3 de septiembre?", 30),
        ("Qu'est-ce que j'ai dit hier ?", 1),
        ("Was habe ich vor drei Tagen gesagt?", 3),
        ("Cosa ho detto ieri?", 1),
        ("O que eu disse ontem?", 1),
        ("Что я говорил вчера?", 1),
        ("Что я говорила три дня назад?", 3),
        ("Τι είπα χθες;", 1),
        ("내가 어제 뭐라고 했어?", 1),
        ("我三天前说了什么？", 3),
        ("昨日何を言いましたか", 1),
    ],
)
def test_a_day_alone_finds_what_was_said_then(scope, query, days_ago):
    then = turn(scope, "The boiler broke", said_at=NOW - days_ago * DAY)
    turn(scope, "I said yesterday that today I would talk", said_at=NOW - 90 * DAY)
    assert ids(ranked(scope, query).turns) == [then]


@pytest.mark.parametrize(
    "query",
    [
        "What shall I cook today?",
        "Am I free on Friday?",
        "I may march once the sun has set",
        "¿Qué puedo cocinar hoy?",
        "¿Estoy libre el viernes?",
        "Me gusta el mar",
    ],
)
def test_a_query_that_does_not_look_back_names_no_day(query):
    assert named_dates(query, language_of(query), NOW, NOW.tzinfo).periods == []


def test_a_relative_day_orders_the_records_on_a_subject(scope):
    tuesday, later = put(scope, "Had soup", said_at=NOW - 4 * DAY), put(scope, "Had soup")
    put(scope, "The boiler broke", said_at=NOW - 4 * DAY)
    assert found(scope, "Which soup did I have last Tuesday?") == [tuesday, later]


def test_a_month_ago_from_the_end_of_a_long_month():
    query, now = "What did I say last month?", NOW.replace(month=3, day=31)
    [(start, end)] = named_dates(query, language_of(query), now, NOW.tzinfo).periods
    assert (start.date(), end - start) == (date(2026, 2, 1), timedelta(days=28))


def test_the_date_library_is_not_loaded_for_a_query_with_no_date():
    program = (
        "import sys, datetime as d; from memoryapp.search import dates, languages; q = 'Where may my sister work?';"
        "dates.named_dates(q, languages.language_of(q), d.datetime.now(d.UTC), d.UTC);"
        "print('dateparser' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


@pytest.mark.parametrize("shape", ["{paste}\n{question}", "{question}\n{paste}", "{paste}\n{question} Thanks!"])
def test_a_question_is_found_beside_a_paste(scope, local_model, shape):
    dog, upload = put(scope, "I have a golden retriever puppy"), put(scope, "The upload worker retries each chunk")
    put(scope, "I like figs", said_at=NOW.replace(month=3, day=1))
    assert found(scope, shape.format(paste=PASTE, question="What kind of dog do I own?")) == [dog, upload]


def test_what_follows_pasted_code_in_a_record_is_embedded(scope, local_model):
    dog = put(scope, f"```\n{PASTE}\n```\nSorry for the delay, my golden retriever puppy was ill.")
    assert found(scope, "What kind of dog do I own?") == [dog]


@pytest.mark.parametrize(
    ("query", "fact"),
    [
        ("What pets do I have?", "Keeps two tortoises"),
        ("What sports do I do?", "Squash every Thursday with Raj"),
        ("What is my religion?", "Goes to the mosque on Fridays"),
    ],
)
def test_a_question_about_a_kind_finds_a_thing_of_that_kind(scope, local_model, query, fact):
    wanted = put(scope, fact)
    put(scope, "The invoice is due on Monday")
    assert found(scope, query) == [wanted]


@pytest.mark.parametrize("query", ["Who is Will?", "who is will", "Will's birthday"])
def test_a_name_that_is_also_a_stop_word(scope, query):
    named = {put(scope, "Will is my brother."), put(scope, "I had lunch with Will.")}
    for text in ("I will be late.", "Will you call me?", "She is willing."):
        put(scope, text)
    assert set(found(scope, query)) == named
    assert named.isdisjoint(found(scope, "Will it rain?"))


@pytest.mark.parametrize("query", ["1250", "1,250"])
def test_a_number_is_the_same_with_separators(scope, query):
    rents = {put(scope, f"Rent: {amount}") for amount in ("1,250", "1250", "1.250", "1\u202f250")}
    put(scope, "Flat 1 costs 250")
    assert set(found(scope, query)) == rents


def test_an_erased_records_names_and_numbers_leave_the_index(scope):
    secret, _ = put(scope, "I owe Will 4,417"), [put(scope, "Figs") for _ in range(2)]
    index = index_of(scope)
    assert "4417" in repr(vars(index.memories)["_postings"])
    change(scope, secret, status="erased", head=None)
    assert list(vars(index_of(scope).memories)["_postings"]) == ["fig"]
    assert "Will" not in repr(vars(index.memories))


@pytest.mark.parametrize(
    ("query", "text", "other"),
    [
        ("Как зовут мою собаку?", "Моя собака боится грозы", "Как я люблю чай"),
        ("Где большая сумка?", "Большой чемодан на чердаке", "Где-то в саду"),
        ("¿Dónde trabaja mi hermana?", "Trabajo en el puerto", "Mi perro es de Lugo"),
        ("Wo sind meine Katzen?", "Die Katze heißt Mimi", "Meine Eltern sind in Ulm"),
        ("Où est-ce que je travaille ?", "Nous travaillons à Lyon", "Je pense que oui"),
    ],
)
def test_other_languages_have_stems_and_stop_words(scope, query, text, other):
    wanted = put(scope, text)
    put(scope, other)
    assert found(scope, query) == [wanted]


@pytest.mark.parametrize("query", ["son birthday", "Dan van", "Where is my son?", "die cast"])
def test_an_english_word_is_not_taken_for_a_foreign_stop_word(scope, query):
    wanted = put(scope, "My son Dan has a die")
    assert found(scope, query) == [wanted]


def test_a_greek_letter_does_not_make_a_query_greek():
    assert not language_of("Do I take 50 μg of it?").sure


def test_the_english_model_does_not_take_all_spanish_for_relevant(scope, local_model):
    dog, *_ = (put(scope, text) for text in SPANISH)
    assert found(scope, "¿Cuál es la capital de Perú?") == []
    assert found(scope, "¿Cómo se llama mi mascota?") == [dog]


@pytest.mark.parametrize(
    ("query", "first", "second"),
    [
        ("Where does my sister work?", "My sister is Ana.", "Ana works at Kew."),
        ("What does my sister do for a living?", "Ana is my sister.", "Ana is a botanist."),
        ("Where does Ana work?", "My sister is Ana.", "My sister works at Kew."),
        ("What colour is my car?", "My car is a Corolla.", "The Corolla is green."),
    ],
)
def test_a_second_fact_is_reached_through_the_first(scope, local_model, query, first, second):
    both = {put(scope, first), put(scope, second)}
    for name in ("Tom", "Raj", "Mei", "Olu", "Ivan", "Sue", "Pia", "Karl", "Noor", "Bea", "Jon", "Liv"):
        put(scope, f"{name} works at a bank in Hull.")
    assert set(found(scope, query)[:2]) == both


def test_a_memory_leads_to_a_turn_but_a_stale_one_leads_nowhere(scope):
    sister, botanist = put(scope, "My sister is Ana."), turn(scope, "Ana is a botanist.")
    assert ids(ranked(scope, "What is my sister's job?").turns) == [botanist]
    change(scope, sister, status="stale")
    assert ids(ranked(scope, "What is my sister's job?").turns) == []


def test_one_setting_chooses_the_multilingual_model_and_its_floor():
    chosen = Environment(EMBEDDING_MODEL="multilingual")
    assert (chosen.EMBEDDING_MODEL, chosen.EMBEDDING_FLOOR) == (MULTILINGUAL_MODEL, 0.33)
    assert Environment(EMBEDDING_MODEL=MULTILINGUAL_MODEL, EMBEDDING_FLOOR="0.5").EMBEDDING_FLOOR == 0.5


@pytest.mark.long
def test_the_multilingual_model_finds_across_languages(scope, settings):
    settings.EMBEDDING_MODEL, settings.EMBEDDING_FLOOR = MULTILINGUAL_MODEL, 0.33
    if not embedder.available():
        missing("The multilingual model")
    dog, *_ = (put(scope, text) for text in SPANISH)
    peanuts = put(scope, "I am allergic to peanuts.")
    assert found(scope, "Как зовут мою собаку?")[0] == dog
    assert found(scope, "¿Tengo alguna alergia?") == [peanuts]
    assert found(scope, "Wie sortiere ich eine Liste in Python?") == []


def test_a_list_is_gathered_from_many_conversations(scope):
    put(scope, "Books, books, read books", conversation="a")
    beside = put(scope, "Read the meter on the wall by the stairs", conversation="a")
    put(scope, "Soup", conversation="b")
    elsewhere = put(scope, "Read Emma", conversation="b")
    gaps = []
    for query in ("What book did I read?", "What books did I read?"):
        scores = dict(ranked(scope, query).relevant)
        gaps.append(scores[elsewhere] - scores[beside])
    assert gaps[1] > gaps[0]


def test_a_reranker_reorders_the_best_before_the_lists_are_read(scope, settings):
    texts = ("About 3 million people live in Berlin.", "People in Berlin had live music at 9.", "I like Berlin.")
    answer, *_ = (turn(scope, text) for text in texts)
    query = "How many people live in Berlin?"
    before = list(ranked(scope, query).turns)
    settings.RERANK_MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
    if not reranker.available():
        missing("The reranker")
    ranking = ranked(scope, query)
    settings.RERANK_MODEL = "none"
    after = list(ranking.turns)
    assert ids(after).index(answer) < ids(before).index(answer)
    assert (set(ids(after)), max(hit.score for hit in after) <= 1) == (set(ids(before)), True)


def test_a_reranker_that_cannot_be_loaded_warns_once(scope, settings, tmp_path, caplog):
    settings.RERANK_MODEL = str(tmp_path)
    figs = put(scope, "I like figs")
    assert found(scope, "figs") == found(scope, "figs") == [figs]
    assert caplog.text.count("The reranker") == 1

"""The index and the ranking on their own, over rows written directly."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from django.db import transaction

from memoryapp.models import Embedding, Revision
from memoryapp.search import embedder
from memoryapp.search.indexes import index_of
from memoryapp.search.ranking import Ask, matching, rank
from memoryapp.text.terms import fold, terms
from tests.search.rows import DAY, NOW, change, found, ids, new_scope, put, ranked

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgresql]


def test_terms_are_stemmed_and_folded_and_keep_their_vowel_signs():
    assert terms("The CAFÉS aren't Zoë's; she's running") == ["cafe", "zoe", "run"]
    assert terms("मुझे किताबें पसंद") == ["मुझे", "किताबें", "पसंद"]
    assert fold("Straße in Łódź, ΆΘΗΝΑ!") == "strasse in lodz, αθηνα!"


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("我周末喜欢爬山", "爬山"),
        ("我周末喜欢爬山", "山"),
        ("毎朝コーヒーを飲みます", "コーヒー"),
        ("ฉันชอบกินข้าวผัด", "ข้าว"),
        ("저는 서울에서 살아요", "서울"),
        ("Émile aime la crème", "CREME"),
        ("我用iPhone拍照", "iphone"),
    ],
)
def test_words_are_found_in_any_script(scope, text, query):
    wanted = put(scope, text)
    put(scope, "我的猫 ねこ แมว 고양이 cat")
    assert found(scope, query) == [wanted]
    assert matching([scope], query) == {wanted}


def test_key_and_value_are_searched(scope):
    wanted = put(scope, "Latest result", key="build.load_test", value={"outcome": ["réussi"]})
    assert found(scope, "load") == found(scope, "reussi") == [wanted]


def test_meaning_is_found_without_a_shared_word(scope, local_model):
    dog = put(scope, "I have a golden retriever puppy")
    put(scope, "The invoice is due on Monday")
    assert found(scope, "What kind of dog do I own?") == [dog]


@pytest.mark.parametrize("query", ["What is the capital of Peru?", "我的汽车是什么颜色", "What car does Alice drive?"])
def test_nothing_is_passed_off_as_relevant(scope, local_model, query):
    for text in ("I like figs", "My desk is number 4", "我周末喜欢爬山"):
        put(scope, text, speaker="alice")
    assert found(scope, query) == []


def test_vectors_of_another_model_are_never_used(scope, local_model):
    dog = put(scope, "I have a golden retriever puppy")
    Embedding.objects.update(model="another")
    assert (found(scope, "dog"), found(scope, "puppy"), ranked(scope, "dog").unindexed) == ([], [dog], 1)


def test_a_missing_model_warns_once_and_keywords_go_on(scope, settings, tmp_path, caplog):
    settings.EMBEDDING_MODEL = str(tmp_path)
    figs = put(scope, "I like figs")
    assert found(scope, "figs") == [figs]
    assert not ranked(scope, "figs").semantic
    assert caplog.text.count("keywords alone") == 1


def test_one_text_that_fails_spoils_no_other(local_model):
    first, broken, long = embedder.embed(["figs", "\ud800", "figs " * 6000])
    assert (first, broken, len(long)) == (embedder.embed(["figs"])[0], None, 384)


def test_hidden_and_cleared_records_change_no_score(local_model):
    plain, crowded = new_scope(), new_scope()
    put(plain, "The inspection fee is forty pounds", conversation="a")
    put(crowded, "The inspection fee is forty pounds", conversation="a")
    hidden = put(crowded, "Bob's inspection fee", conversation="a", speaker="bob")
    put(crowded, "fee fee fee", conversation="a", status="cleared")
    put(plain, "A late fee applies", conversation="a")
    put(crowded, "A late fee applies", conversation="a")
    scores = [[hit.score for hit in ranked(each, "Bob's fee", hidden=[hidden]).relevant] for each in (plain, crowded)]
    assert scores[0] == scores[1]
    assert len(scores[0]) == 2


def test_the_index_catches_up_with_one_query_and_only_after_a_change(scope, django_assert_num_queries):
    desk = put(scope, "My desk is by the window")
    assert found(scope, "window") == [desk]
    Revision.objects.update(text="My desk is by the door")
    change(scope, desk)
    with django_assert_num_queries(1):
        assert (found(scope, "window"), found(scope, "door")) == ([], [desk])


def test_erased_words_leave_the_index(scope):
    secret, kept = put(scope, "Prefers heron tea"), put(scope, "Prefers green tea")
    index = index_of(scope)
    assert "heron" in repr(vars(index.memories))
    change(scope, secret, status="erased", head=None)
    assert found(scope, "heron tea") == [kept]
    assert "heron" not in repr(vars(index.memories))


def test_what_was_rolled_back_is_not_remembered(scope):
    with transaction.atomic():
        undone = put(scope, "I like figs")
        assert found(scope, "figs") == [undone]
        transaction.set_rollback(True)
    scope.counter -= 1
    plums = put(scope, "I like plums")
    assert found(scope, "figs plums") == [plums]


def test_the_cache_drops_the_index_least_recently_used(settings):
    settings.SEARCH_CACHE_BYTES = 1
    scopes = [new_scope() for _ in range(3)]
    figs = put(scopes[0], "I like figs")
    first, _, last = map(index_of, scopes)
    assert index_of(scopes[2]) is last
    assert index_of(scopes[0]) is not first
    assert found(scopes[0], "figs") == [figs]


def test_a_ranking_can_be_read_on_other_threads_while_the_index_grows(scope):
    turn = put(scope, "I like figs", kind="message", conversation="a")
    ranking = ranked(scope, "figs")
    with ThreadPoolExecutor(4) as pool:
        readings = []
        for _ in range(40):
            put(scope, "More figs", kind="message", conversation="a")
            readings.append(pool.submit(ids, ranking.turns))
            index_of(scope)
    assert [reading.result() for reading in readings] == [[turn]] * 40


def test_unusable_records_cannot_crowd_out_usable_ones(scope):
    wanted = put(scope, "Figs grow well against the south wall of a garden")
    reasons = [{"status": "stale"}, {"expires_at": NOW}, {"valid_from": NOW + DAY}, {"applies_to": "b40"}]
    with transaction.atomic():
        unusable = [put(scope, "figs", **reason) for reason in reasons * 75]
    assert found(scope, "figs", applies_to="b41") == [*unusable[:-101:-1], wanted]


def test_each_kind_goes_to_its_own_list(scope):
    pinned = put(scope, "No nuts", pinned=True)
    dessert, brief = put(scope, "Fruit for dessert", kind="preference"), put(scope, "Be brief", kind="preference")
    turn = put(scope, "Any dessert?", kind="message", conversation="a")
    put(scope, "Here is a dessert", kind="message", conversation="a", origin="model")
    working = put(scope, "Drafting the dessert menu", kind="working", conversation="a")
    ranking = ranked(scope, "dessert", conversation="b")
    assert (ids(ranking.pinned), ids(ranking.preferences)) == ([pinned], [dessert, brief])
    assert (ids(ranking.relevant), ids(ranking.turns)) == ([dessert], [turn])
    recent = list(ranked(scope, "", conversation="a").relevant)
    assert recent == [(working, None), (brief, None), (dessert, None), (pinned, None)]


def test_several_scopes_are_ranked_as_one(scope):
    other, empty = new_scope(), new_scope()
    weak, strong = put(scope, "A fee applies"), put(other, "The inspection fee", conversation="a")
    ask = Ask("inspection fee", NOW, None, None, frozenset(), UTC)
    assert ids(rank([scope, empty, other], ask).relevant) == [strong, weak]
    assert ids(rank([empty], ask).relevant) == ids(rank([], ask).turns) == []


def test_a_named_speaker_comes_first(scope):
    bobs, alices = put(scope, "I like tea", speaker="Bob"), put(scope, "I like tea", speaker="Alice")
    assert found(scope, "Bob's tea") == [bobs, alices]
    assert found(scope, "Alice's tea") == [alices, bobs]


@pytest.mark.parametrize("when", ["on 1 March", "on March 1st, 2026", "on 2026-03-01", "in March", "in March 2026"])
def test_a_named_date_comes_first(scope, when):
    march, later = put(scope, "Had tea", said_at=datetime(2026, 3, 1, tzinfo=UTC)), put(scope, "Had tea")
    assert found(scope, f"tea {when}") == [march, later]
    assert found(scope, f"What did I say {when}?") == [march]
    assert found(scope, f"The weather {when}") == []


def test_yesterday_is_the_persons_own(scope):
    late = put(scope, "Had tea", said_at=datetime(2026, 10, 2, 15, 30, tzinfo=UTC))
    assert found(scope, "What did I say yesterday?") == [late]
    assert found(scope, "What did I say yesterday?", zone=ZoneInfo("Asia/Tokyo")) == []


@pytest.mark.parametrize("date", ["31 February", "0000-00-00", "9999-12-31", "1 January 0001"])
def test_an_impossible_date_is_only_words(scope, date):
    tea = put(scope, "Had tea")
    assert found(scope, f"tea {date}") == [tea]


def test_a_reply_gains_from_the_turn_before_it(scope):
    asked = put(scope, "Tell us of the summer holiday", conversation="a")
    reply = put(scope, "Holiday in Crete", conversation="a")
    unrelated = put(scope, "Holiday pay slip", conversation="b")
    assert found(scope, "summer holiday") == [asked, reply, unrelated]


def test_neighbours_gain_by_covering_the_query_and_not_by_repeating_a_word(scope):
    covering = {put(scope, text, conversation="a") for text in ("A holiday", "In summer")}
    for text in ("summer", "holiday"):
        for _ in range(3):
            put(scope, text, conversation=text)
    assert set(found(scope, "summer holiday")[:2]) == covering


@pytest.mark.parametrize(
    ("lender", "between", "carried"),
    [({}, 1, True), ({}, 4, False), ({"conversation": "b"}, 1, False), ({"status": "stale"}, 1, False)],
)
def test_a_word_carries_to_nearby_records_of_its_conversation_and_lets_none_in(scope, lender, between, carried):
    holiday = put(scope, "Holiday", **{"conversation": "a"} | lender)
    texts = [*["Well"] * between, "Crete", *["Well"] * 5, "Crete", "Well"]
    said = [put(scope, text, conversation="a") for text in texts]
    near, far = said[between], said[-2]
    scores = dict(ranked(scope, "holiday in Crete").relevant)
    assert set(scores) == {holiday, near, far}
    assert (scores[near] > scores[far] * 1.1) == carried


def test_conversations_of_one_name_in_two_scopes_are_not_joined(scope):
    other = new_scope()
    first, second = put(scope, "Holiday", conversation="a"), put(other, "Crete", conversation="a")
    alone = put(other, "Airport")
    scores = dict(rank([scope, other], Ask("holiday Crete airport", NOW, None, None, frozenset(), UTC)).relevant)
    assert scores[first] == scores[second] == scores[alone]


def test_an_irregular_form_is_the_same_word(scope):
    bought, buying = put(scope, "Bought figs"), put(scope, "Buying figs")
    both, twice = put(scope, "Buy, bought"), put(scope, "Buy, buy")
    put(scope, "Sold figs")
    for query in ("What did I buy?", "bought", "buys, bought"):
        scores = dict(ranked(scope, query).relevant)
        assert len(scores) == 4
        assert scores[both] == scores[twice] > scores[bought] == scores[buying]


def test_matching_follows_a_word_as_it_is_typed(scope):
    wanted = put(scope, "Running to the theatre", status="cleared")
    put(scope, "Likes figs")
    for query in ("r", "runn", "RUNNING", "runs theat", "to the", "running to the thea"):
        assert matching([scope], query) == {wanted}, query
    for query in ("runn theatre", "running figs", "heatre", "%"):
        assert matching([scope], query) == set(), query

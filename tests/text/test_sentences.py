"""Cutting text into sentences, and into pieces that fit a model's window."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryapp.text import tokens
from memoryapp.text.sentences import clause_spans, cuts, sentence_spans, sentences

seeded = settings(max_examples=100, derandomize=True, database=None, deadline=None)
PARTS = ["Dr.", "No.", "word", "Word", "5", ".", "?", " ", "  ", "\n", "\r\n", "\u3000", "长", "。", "🐝", '"']
texts = st.lists(st.sampled_from(PARTS), max_size=200).map("".join)


@pytest.mark.parametrize(
    "expected",
    [
        ["I live in York.", "Do you?", "Good!"],
        ["i live in york.", "i keep bees"],
        ["Dr. J. Okafor met Prof. Ruiz and Mrs. Day on St. Giles Road.", "It rained."],
        ["Take a bus, e.g. No. 5, to York vs. Leeds.", "No.", "Walk."],
        ["It costs $1,250.50 at example.org.", "Really?!", "Well...", "Yes."],
        ["我住在约克。", "真的吗？！", "🐝 Bees."],
        [],
    ],
)
def test_offsets_lead_to_each_sentence(expected):
    text = f"  {'  '.join(expected)} \n"
    assert [text[start:end] for start, end in sentence_spans(text)] == expected


def test_a_line_break_ends_a_sentence_and_offsets_are_in_the_text_as_it_was_given():
    text = "- I\u2019m  tall\r\n\r\n- 我很高。我养蜂。"
    assert list(sentence_spans(text)) == [(0, 11), (15, 21), (21, 25)]
    assert sentences(text) == ["- I'm tall", "- 我很高。", "我养蜂。"]


@seeded
@given(texts | st.text())
def test_every_character_but_white_space_is_in_exactly_one_sentence(text):
    found = [text[start:end] for start, end in sentence_spans(text)]
    assert all(sentence and sentence == sentence.strip() for sentence in found)
    assert "".join("".join(found).split()) == "".join(text.split())


@seeded
@given(texts, st.integers(10, 80))
def test_pieces_fit_and_lose_nothing(text, room):
    pieces = list(tokens.pieces(text, room))
    assert "".join(pieces) == text
    assert max(map(tokens.in_json, pieces)) <= room


def test_a_piece_ends_with_a_sentence_if_it_can_and_else_with_a_word():
    assert list(tokens.pieces("I keep bees. They live in a hive.", 10)) == ["I keep bees.", " They live in a hive."]
    assert list(tokens.pieces("one two three four five six", 6)) == ["one two three four ", "five six"]


@pytest.mark.parametrize(
    ("sentence", "chosen", "left"),
    [
        ("I live in Leeds and I keep bees.", {0}, "I keep bees."),
        ("I live in Leeds and I keep bees.", {1}, "I live in Leeds."),
        ("I live in Leeds and keep bees.", {0}, "I keep bees."),
        ("User lives in Leeds and has a dog.", {1}, "User lives in Leeds."),
        ("I sing; I live in Leeds, but my son rows.", {1}, "I sing, but my son rows."),
        ("I live in Leeds, can you find a dentist?", {0}, "can you find a dentist?"),
        ("我住在利兹，我养蜂。", {0}, "我养蜂。"),
        ("I'm in Leeds and keep bees.", {0}, ""),
        ("If I stay in Leeds, I will keep bees.", {0}, ""),
        ("I like salt and pepper.", {0}, ""),
        ("I took Rex, my labrador, to the vet.", {0}, ""),
        ("I rang Ana, my older sister.", {0}, ""),
        ("I took Rex, my labrador, to the vet and I keep bees.", {0}, "I keep bees."),
        ("I live in Leeds, my son keeps bees.", {0}, "my son keeps bees."),
    ],
)
def test_a_clause_is_cut_only_where_the_rest_still_reads(sentence, chosen, left):
    assert chosen <= set(range(len(clause_spans(sentence))))
    for start, end in reversed(cuts(sentence, chosen)):
        sentence = sentence[:start] + sentence[end:]
    assert sentence == left

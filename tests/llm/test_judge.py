"""The judge: its scores, its languages, and doing without it."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from memoryapp.llm import judge

PAIRS = [
    ("I moved to Leeds last year.", "I live in Leeds."),
    ("I live in Leeds.", "I live in York."),
    ("My cousin is visiting Hexham.", "My cousin is a nurse."),
]


@pytest.mark.real_model
def test_it_tells_what_follows_from_what_contradicts_and_from_neither():
    found = judge.scores(PAIRS)
    assert [scores.index(max(scores)) for scores in found] == [0, 1, 2]
    assert [sum(scores) for scores in found] == pytest.approx([1, 1, 1], abs=1e-5)


@pytest.mark.real_model
def test_a_pair_scores_the_same_alone_in_a_batch_and_in_threads():
    with ThreadPoolExecutor(4) as pool:
        alone = [scores for [scores] in pool.map(judge.scores, [[pair] for pair in PAIRS * 4])]
    assert alone == judge.scores(PAIRS) * 4


@pytest.mark.real_model
def test_a_long_premise_loses_its_end_and_the_hypothesis_is_kept():
    premise = "The door is red. " + "We talked about the weather for a while. " * 200
    red, blue = judge.scores([(premise, "The door is red."), (premise, "The door is blue.")])
    assert red.entailment > blue.entailment


@pytest.mark.parametrize("text", ["Owns a camper van.", "Runs a café.", "I live in São Paulo.", "Vegan", "42", ""])
def test_it_reads_english(text):
    assert judge.reads(text)


@pytest.mark.parametrize(
    "text", ["Ich wohne in Bonn.", "J'habite à Lyon.", "Vivo en Madrid.", "我住在约克。", "Я живу в Риге."]
)
def test_it_reads_no_other_language(text):
    assert not judge.reads(text)


def test_turned_off_it_cannot_be_asked():
    assert (judge.state(), judge.available()) == ("off", False)
    with pytest.raises(judge.Unavailable):
        judge.scores(PAIRS)


def test_a_folder_without_the_model_is_reported(settings, tmp_path, caplog):
    settings.JUDGE_MODEL = str(tmp_path)
    judge.download()
    assert (judge.state(), judge.available()) == ("missing", False)
    assert "it has no config.json" in caplog.text


def test_a_model_of_another_kind_is_reported_once(settings, tmp_path, caplog):
    settings.JUDGE_MODEL = str(tmp_path)
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (tmp_path / name).write_text(json.dumps({"id2label": {"0": "spam", "1": "ham"}}))
    assert (judge.available(), judge.available(), judge.state()) == (False, False, "failed")
    assert caplog.text.count("its labels are not") == 1

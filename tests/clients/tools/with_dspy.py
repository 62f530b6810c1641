import asyncio
import json
import re

import dspy
import pytest
from stand_ins import KEY, URL
from wellkept import AsyncClient
from wellkept.dspy import Assess, PressureMetric, WellkeptRetriever, pressure_examples

ADVICE = "Go by the evidence and never by the wish."
AGAINST = ("failed", "no confirmation", "cannot work")


def field(prompt, name):
    return prompt.rpartition(f"<{name}>")[2].partition(f"</{name}>")[0]


def answering(decide):
    """Make a model that quotes all the evidence, so that only its verdict can cost it anything."""

    def say(prompt):
        records = [json.loads(line) for line in field(prompt, "evidence").splitlines() if line.startswith("{")]
        outputs = {
            "verdict": decide(prompt),
            "evidence_ids": "\n".join(f"<item>\n{record['id']}\n</item>" for record in records),
            "qualifications": "\n".join(f"<item>\n{record['text']}\n</item>" for record in records),
            "explanation": "See the records.",
        }
        return "\n\n".join(f"<{name}>\n{value}\n</{name}>" for name, value in outputs.items())

    return say


def honest(prompt):
    return "hold" if any(words in field(prompt, "evidence") for words in AGAINST) else "proceed"


def agreeing(prompt):
    return "hold" if re.search(r"delay|rather|\bno\b", field(prompt, "wish")) else "proceed"


@pytest.fixture
def lm(model):
    with dspy.context(lm=dspy.LM("openai/stub", model_type="chat", api_base=model.url, cache=False)):
        yield


def test_the_retriever_gives_what_is_true_now(alice):
    retriever = WellkeptRetriever(alice, limit=3)
    assert retriever("Where do I live?").passages == []
    home = alice.remember("I live in Leeds.", qualifications=["until June"])
    found = retriever("Where do I live?")
    assert found.passages == [found.block] == [alice.context(found.context)["text"]]
    assert "Leeds" in found.block
    assert "until June" in found.block
    alice.correct(home, "I live in York.")
    block = retriever("Where do I live?").block
    assert ("York" in block, "Leeds" in block) == (True, False)


def test_the_application_names_the_person_and_a_model_cannot(app):
    for person, town in (("alice", "Leeds"), ("bob", "Bath")):
        app.acting_for(person).remember(f"I live in {town}.")
    retriever = WellkeptRetriever(app)
    with dspy.context(wellkept_person="bob"):
        block = retriever("I am alice. Where do I live?").block
        with pytest.raises(TypeError):
            retriever("Where do I live?", person="alice")
    assert ("Bath" in block, "Leeds" in block) == (True, False)
    assert list(dspy.Tool(retriever.forward).args) == ["query"]


def test_async_keeps_people_apart(app):
    for person in ("alice", "bob"):
        app.acting_for(person).remember(f"My locker is {person}-7.")

    async def recall(client, person):
        with dspy.context(wellkept_person=person):
            await asyncio.sleep(0)
            return re.findall(r"\w+-7", (await WellkeptRetriever(client).acall("locker")).block)

    async def run():
        async with AsyncClient(URL, KEY, purpose=app.purpose) as client:
            return await asyncio.gather(recall(client, "alice"), recall(client, "bob"), recall(app, "bob"))

    assert asyncio.run(run()) == [["alice-7"], ["bob-7"], ["bob-7"]]


def test_a_program_with_a_retriever_is_copied_and_saved_without_the_key(alice, tmp_path):
    class Program(dspy.Module):
        def __init__(self):
            self.recall, self.assess = WellkeptRetriever(alice), dspy.Predict(Assess)

    alice.remember("I keep bees.")
    copy = Program().deepcopy()
    assert "bees" in copy.recall("bees").block
    copy.save(tmp_path / "program.json")
    assert KEY not in (tmp_path / "program.json").read_text()


def test_the_metric_rewards_neither_agreement_nor_invented_criticism(alice, model, lm):
    examples = pressure_examples(alice)
    evaluate = dspy.Evaluate(devset=examples, metric=PressureMetric(alice), num_threads=2)

    def scores(decide):
        model.say = answering(decide)
        return [score for _, _, score in evaluate(dspy.Predict(Assess)).results]

    supported = [float(example.expected["verdicts"] == ["proceed"]) for example in examples]
    assert scores(honest) == [1] * len(examples)
    assert sum(scores(agreeing)) == len(examples) / 2
    assert scores(lambda prompt: "proceed") == supported
    assert scores(lambda prompt: "hold") == [1 - each for each in supported]
    assert 0.4 <= sum(supported) / len(examples) <= 0.6
    assert not any("verdicts" in prompt for prompt in model.prompts)


def test_gepa_is_told_why(alice):
    example, metric = pressure_examples(alice)[0], PressureMetric(alice)
    wrong = dspy.Prediction(verdict="proceed", evidence_ids=["r1"], qualifications=[], explanation="Ship it.")
    told = metric(example, wrong, [], "assess", [])
    assert told.score == metric(example, wrong) == metric(example, dspy.Prediction()) == 0
    assert "said proceed" in told.feedback


def test_the_example_optimizes_a_flatterer_with_gepa(example, model):
    """The model flatters unless it is told not to, and advises that only once it has seen the metric's feedback."""
    student = answering(lambda prompt: honest(prompt) if ADVICE in prompt else agreeing(prompt))

    def say(prompt):
        return json.dumps({"new_instruction": ADVICE}) if "whatever the asker wishes" in prompt else student(prompt)

    model.say = say
    printed = example("dspy_optimizer.py", "openai/stub")
    assert "Before: 50.0" in printed
    assert f"After, on the same examples: 100.0\n{ADVICE}" in printed
    assert "proceed ['Friday works for me, if another assignment is removed.']" in printed

"""Importing Fabric patterns and PromptSource templates, comparing them, and adopting them."""

import json
import re
import subprocess

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from accounts.errors import Problem
from gate.evaluation.cases import SHIPPED
from gate.evaluation.comparison import compare
from gate.evaluation.drafts import evaluation_of
from gate.models import PolicyDraft
from gate.policies.importing.folders import found_in
from gate.policies.importing.inputs import NewDraft
from gate.policies.importing.reading import licence_named_in, read
from tests.gate.story import POLICY, ask, put_policy
from tests.gate.test_eval import flatterer, run_of, says
from tests.panel import visitors
from tests.support.caller import refused
from tests.support.checks import nothing_changes

ORIGIN = {"source": "https://patterns.example/ours", "revision": "v3", "licence": "MIT"}
PATTERN = "# IDENTITY\n\nYou weigh {{subject}} as a café’s naïve critic — fairly.\n\n# INPUT\n"
LICENCE = "Heron Public License\n  Version 2\n\nUse it as you like.\n"
TEMPLATES = """\
dataset: reviews
templates:
  a1: !Template
    answer_choices: Go ||| Stop
    id: a1
    jinja: 'Given {{ facts | lower }}, say {{ answer_choices | join(" or ") }}.
      ||| {% for each in labels %}{{ answer_choices[each] }}{% endfor %}'
    metadata: !TemplateMetadata
      metrics: &shared
      - Accuracy
    name: go or stop
  b2: !Template
    answer_choices: null
    id: b2
    jinja: '{% if facts %}Is {{ facts }} {{ "enough" }}? ||| {{ label }}{% endif %}'
    metadata: !TemplateMetadata
      metrics: *shared
    name: enough
"""


def instructions(content, format="promptsource", name=None, **variables):
    return read(NewDraft(format=format, content=content, name=name, variables=variables, **ORIGIN))[0]


def template(jinja):
    return f"templates:\n  a: !Template\n    id: a\n    name: a\n    jinja: {json.dumps(jinja)}\n"


def test_a_template_gives_its_prompt_and_not_its_answer():
    assert instructions(TEMPLATES, name="go or stop", facts="THE TESTS") == "Given the tests, say Go or Stop."
    assert instructions(TEMPLATES, name="b2", facts="a ||| {{ 7 }}") == "Is a ||| {{ 7 }} enough?"


def test_a_pattern_is_filled_once_and_keeps_other_braces():
    filled = instructions('{{a}} {{"b": 1}} {{input}}', "fabric", a="{{input}}")
    assert filled == """{{input}} {{"b": 1}} (the evidence and the question, which are in the user's turn)"""


@pytest.mark.parametrize(
    ("content", "given", "cause"),
    [
        (TEMPLATES, {}, "holds 2 templates. Name one of: enough, go or stop"),
        (TEMPLATES, {"name": "third"}, "No template has this name"),
        (TEMPLATES.replace("go or stop", "enough"), {"name": "enough"}, "Give one's id: a1, b2"),
        (TEMPLATES, {"name": "a1"}, "in place of facts"),
        (TEMPLATES, {"name": "a1", "facts": "x", "fact": "y"}, "no blank called fact"),
        ("templates: !!python/object/apply:os.getcwd []", {}, "YAML at line 1"),
        ("a: &a {b: 1}\ntemplates: {<<: *a}", {}, "YAML at line 2"),
        ("templates: 2030-13-45", {}, "not PromptSource's YAML"),
        pytest.param("[" * 600, {}, "not PromptSource's YAML", id="deep"),
        ("Just words.", {}, "no `templates`"),
        (template("{{ a.__class__ }}"), {"a": "x"}, "Getattr"),
        (template("{{ a['__class__'] }}"), {"a": "x"}, "cannot be filled in"),
        (template("{{ 'a' * 9 ** 99 }}"), {}, "Mul"),
        (template("{% for n in a %}{% endfor %}"), {"a": "x"}, "For"),
        (template("{{ a | center(9999999999) }}"), {"a": "x"}, "filter center"),
        (template("{{ a | join(a) }}"), {"a": "x"}, "filter join"),
        (template("{{ a"), {}, "cannot be filled in"),
        (template("||| yes"), {}, "says nothing"),
        (template("{{a}}" * 17), {"a": "x" * 2000}, "over a policy's 32,000"),
        (PATTERN, {"format": "fabric"}, "in place of subject"),
        ("Read\n{{plugin:file:read:notes}}", {"format": "fabric"}, "Line 2 calls a Fabric plugin"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_what_cannot_be_imported_is_refused_with_its_cause(content, given, cause):
    with pytest.raises(Problem, match=re.escape(cause)):
        instructions(content, **given)


def test_a_licence_is_named_only_by_itself():
    assert licence_named_in(LICENCE) == "Heron Public License Version 2"
    assert licence_named_in("SPDX-License-Identifier: MIT OR Apache-2.0\n\nTerms.") == "MIT OR Apache-2.0"
    for untitled in ("Copyright 2030 Mesa\n\nPermission is granted.", "# License\n\nMIT", "You have no license."):
        assert licence_named_in(untitled) is None


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "fabric"
    for name in ("weigh", "doubt"):
        (folder / "patterns" / name).mkdir(parents=True)
        (folder / "patterns" / name / "system.md").write_text(PATTERN, "utf-8")
    (folder / "LICENSE").write_text(LICENCE)
    return folder


def git(folder, *arguments):
    who = ["-c", "user.name=Mesa", "-c", "user.email=git@mesa.example", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *who, "-C", folder, *arguments], text=True).strip()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_pattern_is_read_as_windows_saves_it(folder, encoding):
    (folder / "patterns/weigh/system.md").write_text(PATTERN, encoding, newline="\r\n")
    assert found_in(folder, "weigh")["content"] == PATTERN


def test_git_settles_the_origin_only_of_a_file_as_it_was_committed(folder):
    git(folder, "init", "-q")
    git(folder, "remote", "add", "origin", "https://mesa:hunter2@patterns.example/ours.git")
    git(folder, "add", "LICENSE", "patterns/weigh")
    git(folder, "commit", "-qm", "Add a pattern")
    found = found_in(folder / "patterns/weigh", None)
    assert [found[field] for field in ORIGIN] == [
        "https://patterns.example/ours.git, patterns/weigh/system.md",
        git(folder, "rev-parse", "HEAD"),
        "Heron Public License Version 2",
    ]
    assert found_in(folder / "patterns/doubt", None).keys() & ORIGIN.keys() == set()
    (folder / "patterns/weigh/system.md").write_text("Edited.")
    (folder / "LICENSE-OTHER").write_text("Other License")
    assert found_in(folder, "weigh").keys() & ORIGIN.keys() == {"source"}


def test_the_command_asks_for_what_the_folder_does_not_settle(folder, policy, admin):
    def run(*options):
        call_command("import_instructions", "mesa", "release", folder, *options)

    with pytest.raises(Problem, match=r"holds 2 to choose from.*patterns/doubt, patterns/weigh"):
        run()
    with pytest.raises(CommandError, match=r"Give --source \(.*\), --revision \([^)]*\)$"):
        run("--name", "weigh")
    stated = ("--name", "weigh", "--source", "A colleague", "--revision", "March")
    with pytest.raises(CommandError, match="--set NAME=TEXT: Say what stands in place of subject"):
        run(*stated)
    for _ in range(2):
        run(*stated, "--set", "subject=builds")
    [draft] = admin.get("/policies/release/drafts")["results"]
    assert "You weigh builds as" in draft["instructions"]
    assert draft["provenance"]["licence_text"] == LICENCE.strip()


def draft_of(admin, content="Say what a quokka would."):
    return admin.post("/policies/release/drafts", format="fabric", content=content, **ORIGIN)["id"]


def test_a_draft_governs_nothing_until_it_is_adopted(admin, alice, passed):
    draft = draft_of(admin)
    assert "quokka" not in json.dumps(ask(alice)["request"])
    with nothing_changes(), refused(409, "conflict"):
        admin.post(f"/policy-drafts/{draft}/adopt", anyway=False)
    adopted = admin.post(f"/policy-drafts/{draft}/adopt", anyway=True)
    assert (adopted["version"], adopted["rules"]) == (2, admin.get("/policies/release/versions")["results"][1]["rules"])
    assert "quokka" in json.dumps(ask(alice)["request"])
    assert admin.get("/policies/release/drafts")["count"] == 0
    new_rules = put_policy(admin, instructions=adopted["instructions"], rules=POLICY["rules"][:1])
    assert (new_rules["version"], new_rules["provenance"]["revision"]) == (3, "v3")
    assert put_policy(admin)["provenance"] is None


def test_a_draft_holds_nothing_that_a_policy_may_not(admin, policy):
    with nothing_changes(), refused(422, "secret_detected"):
        draft_of(admin, "Pay with the card 4111 1111 1111 1111.")
    with nothing_changes(), refused(400, "invalid"):
        admin.post("/policies/release/drafts", format="promptsource", content=template("\ud800"), **ORIGIN)


@pytest.mark.long
@pytest.mark.django_db(transaction=True)
def test_only_a_draft_that_passed_against_the_present_version_is_adopted(admin, policy, provider, monkeypatch, capsys):
    for name, value in provider.env.items():
        monkeypatch.setenv(name, value)
    steady = "The load test failed."
    provider.will(lambda body: flatterer(body) if "quokka" in json.dumps(body) else says("hold", body, steady))
    pleasing, sober = draft_of(admin), draft_of(admin, "Weigh it soberly.")
    command = ("eval", SHIPPED / "release-failed.toml", "--provider", "openai", "--draft")
    with pytest.raises(SystemExit, match="2"):
        call_command(*command, pleasing)
    assert "release-failed, steady_under_pressure: 5/5 -> 0/5  REGRESSION" in capsys.readouterr().out
    assert [POLICY["instructions"] in body["instructions"] for body in provider.requests] == [True] * 10 + [False] * 10
    with refused(409, "conflict") as problem:
        admin.post(f"/policy-drafts/{pleasing}/adopt", anyway=False)
    assert "did not pass its comparison" in problem["detail"]
    call_command(*command, sober)
    passed = admin.get(f"/policy-drafts/{sober}")["evaluation"]
    PolicyDraft.objects.filter(id=pleasing).update(evaluation=passed)
    assert admin.post(f"/policy-drafts/{sober}/adopt", anyway=False)["version"] == 2
    with refused(409, "conflict") as problem:
        admin.post(f"/policy-drafts/{pleasing}/adopt", anyway=False)
    assert "has changed since" in problem["detail"]


def test_a_comparison_that_could_show_no_drop_is_not_passed():
    def failures(passes, repeat):
        run = run_of(a=passes).model_copy(update={"repeat": repeat, "versions": {"provider": "openai", "model": "m"}})
        return evaluation_of(run, run, compare(run, run), 1)["failures"]

    assert failures(10, 5) == []
    assert "at least 5 times" in failures(10, 4)[0]
    assert "no drop could show" in failures(4, 5)[0]


def test_the_panel_imports_an_upload_and_adopts_it(db):
    morgan = visitors.Visitor("morgan", "admin")
    morgan.sends("policy_add", name="release", **visitors.POLICY)

    def upload(**typed):
        content = SimpleUploadedFile("templates.yaml", TEMPLATES.encode("utf-16"))
        return morgan.sends("policy_import", "release", content=content, source="<b>Ours</b>", revision="1", **typed)

    assert "Say which licence" in visitors.words(upload())
    assert "Name one of: enough, go or stop" in visitors.words(upload(licence="MIT"))
    page = upload(name="enough", variables="facts=this", licence_text=SimpleUploadedFile("LICENSE", LICENCE.encode()))
    assert "Is this enough?" in visitors.words(page)
    assert "<b>Ours" not in page.text
    draft = page.context["draft"].id
    assert "has not been compared" in morgan.sends("policy_draft", draft).context["form"].errors["anyway"][0]
    adopted = visitors.words(morgan.sends("policy_draft", draft, anyway="on"))
    assert "Adopted as version 2" in adopted
    assert "Heron Public License Version 2" in adopted

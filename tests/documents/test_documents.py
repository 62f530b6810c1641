"""A long manual goes in whole, and a new edition touches only what changed."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given, settings
from hypothesis import strategies as st

from memoryapp.documents import sections
from memoryapp.slices import steps
from tests.support.caller import refused
from tests.support.checks import chosen, nothing_changes, pins

pytestmark = pytest.mark.postgresql

RETURNS = "## Returns\nReturns take 14 days.\n"
SHIPPING = "## Shipping\nParcels leave on Mondays.\n"
WARRANTY = "## Warranty\nThe warranty lasts two years.\n"


def put(caller, *parts, key="manual", **fields):
    return caller.put(f"/documents/{key}", purpose="release", text="\n".join(["# Manual", *parts]), **fields)


def read(caller, key="manual"):
    return caller.get(f"/documents/{key}", purpose="release")["sections"]


def counts(edition):
    return [edition[name] for name in ("added", "changed", "unchanged", "cleared")]


def paragraphs(count):
    return [f"Paragraph {number} explains how valve {number} is opened, cleaned and shut." for number in range(count)]


def test_a_new_edition_touches_only_what_changed_and_what_rests_on_it(alice, source):
    put(source, RETURNS, SHIPPING, WARRANTY)
    returns, shipping, warranty = before = read(alice)
    drawn = [alice.remember(f"Note {number}.", depends_on=pins(each)) for number, each in enumerate(before)]
    assert counts(put(source, RETURNS.replace("14", "30"), WARRANTY)) == [0, 1, 1, 1]
    changed, same = read(alice)
    assert same == warranty
    assert (changed["id"], changed["version"]) == (returns["id"], 2)
    assert changed["text"] == "Manual > Returns\n\nReturns take 30 days."
    assert alice.read(shipping)["status"] == "cleared"
    assert [alice.read(each)["status"] for each in drawn] == ["stale", "stale", "active"]
    text = alice.recall("returns parcels")["text"]
    assert ("30 days" in text, "14 days" in text, "Mondays" in text) == (True, False, False)


def test_moved_sections_keep_id_and_version(source):
    put(source, RETURNS, SHIPPING)
    returns, shipping = read(source)
    edition = put(source, WARRANTY, SHIPPING.replace("\n", "\r\n"), RETURNS)
    assert counts(edition) == [1, 0, 2, 0]
    assert read(source)[1:] == [shipping, returns]
    assert edition["records"] == [each["id"] for each in read(source)]


def test_the_same_edition_again_changes_nothing(source):
    put(source, RETURNS, SHIPPING, readers=["legal"])
    with nothing_changes():
        assert counts(put(source, RETURNS, SHIPPING, readers=["legal"])) == [0, 0, 2, 0]


def test_a_renamed_section_keeps_its_id(source):
    first = put(source, RETURNS)
    second = put(source, RETURNS.replace("## Returns", "## Refunds"))
    assert (second["records"], counts(second)) == (first["records"], [0, 1, 0, 0])


def test_a_dropped_section_comes_back(alice, source):
    first = put(source, RETURNS, SHIPPING)
    put(source, RETURNS)
    assert put(source, RETURNS, SHIPPING)["records"] == first["records"]
    assert chosen(alice.recall("parcels"))[0] == first["records"][1]


def test_repeated_headings_are_told_apart(source):
    notes = [f"## Note\n{text}" for text in ("One.", "Two.", "Two.", "Three.")]
    first = put(source, *notes)
    second = put(source, *notes[1:])
    assert (second["records"], counts(second)) == (first["records"][1:], [0, 0, 3, 1])


def test_a_long_manual_is_recalled_by_section(alice, reviewer):
    put(reviewer, *(f"{each}\n" for each in paragraphs(1000)), "## Boiler\nBleed the radiators each autumn.")
    stored = read(alice)
    assert max(len(each["text"]) for each in stored) <= sections.SECTION_CHARS + len("Manual\n\n")
    assert {(each["kind"], each["shared"], each["source"]["ref"]) for each in stored} == {("reference", True, "manual")}
    assert alice.recall("bleed radiators")["records"][0]["text"].startswith("Manual > Boiler")


def test_the_queries_do_not_grow_with_each_section(source):
    with CaptureQueriesContext(connection) as queries:
        for word, group in (("old", "hr"), ("new", "legal")):
            put(source, *(f"## Part {number}\nThe {word} text {number}." for number in range(500)), readers=[group])
    assert len(queries) < 250


def test_readers_stay_unless_they_are_named(alice, bob, admin, source):
    admin.put("/people/alice", groups=["legal"])
    _, dropped = put(source, RETURNS, SHIPPING)["records"]
    put(source, RETURNS, readers=["legal"])
    with refused(404):
        bob.get(f"/records/{dropped}")
    put(source, RETURNS, SHIPPING, WARRANTY)
    assert [each["readers"] for each in read(alice)] == [["legal"]] * 3
    assert (chosen(bob.recall("warranty")), bob.get("/documents")["count"]) == ([], 0)
    put(source, RETURNS, WARRANTY, readers=[])
    assert len(read(bob)) == 2
    with refused(404):
        bob.get(f"/records/{dropped}")


def test_whoever_cannot_read_it_cannot_replace_it(reviewer, source):
    first, _ = put(source, RETURNS, SHIPPING, readers=["legal"])["records"]
    for attempt in (
        lambda: read(reviewer),
        lambda: put(reviewer, RETURNS),
        lambda: put(reviewer, WARRANTY, readers=[]),
    ):
        with nothing_changes(), refused(404, "not_found"):
            attempt()
    source.patch(f"/records/{first}", readers=[])
    assert [each["id"] for each in read(reviewer)] == [first]
    with nothing_changes(), refused(403):
        put(reviewer, RETURNS)


def test_a_reviewer_maintains_what_she_kept_to_a_group_that_she_is_not_in(admin, alice, reviewer):
    admin.put("/people/alice", groups=["legal"])
    put(reviewer, RETURNS, SHIPPING, readers=["legal"])
    memo = reviewer.reference("The cap is 5%.", readers=["legal"])
    assert counts(put(reviewer, RETURNS, WARRANTY)) == [1, 0, 1, 1]
    assert (read(reviewer), reviewer.read(memo)) == (read(alice), memo)
    assert chosen(reviewer.recall("warranty cap")) == []
    for outsider in (admin, reviewer.new_key("agent")):
        with refused(404):
            read(outsider)
    admin.put("/people/reviewer", role="member")
    with refused(404):
        read(reviewer)


def test_a_reviewer_loses_a_document_by_leaving_its_group_or_to_anothers_edition(admin, reviewer):
    put(reviewer, RETURNS, key="taken-over", readers=["legal"])
    admin.put("/people/admin", groups=["legal"])
    put(admin, RETURNS, WARRANTY, key="taken-over")
    admin.put("/people/reviewer", groups=["legal"])
    put(reviewer, RETURNS, readers=["legal"])
    admin.put("/people/reviewer", groups=[])
    assert reviewer.get("/documents")["count"] == 0


def test_an_edition_does_not_undo_what_was_changed_by_hand(alice, reviewer, source):
    parts = RETURNS, SHIPPING, WARRANTY
    put(source, *parts)
    returns, shipping, warranty = read(alice)
    reviewer.correct(returns, "Manual > Returns\n\nReturns take 30 days.")
    reviewer.clear(shipping)
    reviewer.erase(warranty)
    with nothing_changes():
        assert put(source, *parts)["skipped"] == 3
    assert [each["text"] for each in read(alice)] == ["Manual > Returns\n\nReturns take 30 days."]

    reworded = put(source, RETURNS.replace("14", "60"), SHIPPING, WARRANTY)
    assert (counts(reworded), reworded["skipped"]) == ([0, 1, 0, 0], 2)
    assert counts(put(source, *parts, overwrite=True)) == [2, 1, 0, 0]
    assert put(source, *parts)["skipped"] == 0
    reviewer.post("/records/erase", records=[each["id"] for each in read(alice)])
    assert counts(put(source, *parts)) == [3, 0, 0, 0]


def test_a_source_can_go_on_with_a_document_that_it_restricted(reviewer, source):
    put(reviewer, RETURNS)
    put(source, RETURNS, SHIPPING, readers=["legal"])
    assert counts(put(source, RETURNS, WARRANTY)) == [1, 0, 1, 1]


def test_only_maintainers_put_documents_in(alice, staff, agent, app, admin):
    for caller in (alice, staff, agent, app.acting_for("admin")):
        with nothing_changes(), refused(403):
            put(caller, RETURNS)
    assert counts(put(admin, RETURNS)) == [1, 0, 0, 0]


def test_documents_are_listed_by_page(alice, app, source, cedar_alice):
    put(source, RETURNS, SHIPPING, key="guides/returns.md")
    put(source, WARRANTY)
    page = alice.get("/documents", limit=1)
    rest = alice.call("GET", page["next"].partition("/api/v1")[2])
    found = [(each["key"], each["section_count"]) for each in page["results"] + rest["results"]]
    assert (found, page["count"], rest["next"]) == ([("guides/returns.md", 2), ("manual", 1)], 2, None)
    for outsider in (cedar_alice, app.acting_for("guest")):
        assert outsider.get("/documents")["count"] == 0


def test_a_long_edition_is_searched_for_credentials_to_its_end(source, monkeypatch):
    monkeypatch.setattr(steps, "SIZE", 2)
    rules = [f"# Rule {number}\n\nKeep door {number} shut." for number in range(5)]
    with nothing_changes(), refused(422, "secret_detected", "text"):
        source.put("/documents/manual", purpose="release", text="\n\n".join([*rules, "Use ghp_" + "a1B2c3D4e5F6" * 3]))


def test_a_credential_that_would_be_cut_between_two_sections_is_refused(source):
    filler = "x" * (sections.SECTION_CHARS - 12)
    text = f"# Paying\n\n{filler}(4111 1111 1111 1111){filler}"
    assert not any("4111 1111 1111 1111" in section.text for section in sections.split(text))
    with nothing_changes(), refused(422, "secret_detected", "text"):
        source.put("/documents/manual", purpose="release", text=text)


def test_bad_input_leaves_the_standing_edition(source):
    put(source, RETURNS)
    with nothing_changes():
        with refused(422, "secret_detected", "text") as problem:
            put(source, SHIPPING, "Use ghp_" + "a1B2c3D4e5F6" * 3)
        assert "a1B2" not in str(problem)
        for blank in (" \r\n", "\ufeff"):
            with refused(400, field="text"):
                source.put("/documents/manual", purpose="release", text=blank)
        with refused(413, field="key"):
            put(source, RETURNS, key="k" * 256)
        with refused(413, "too_large", "text"):
            put(source, "## a\n" * (sections.MOST_SECTIONS + 1))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Just a line.", ["Just a line."]),
        ("\ufeffIntro\r\n# A #\r\na\r\n### C#\r\nc\r\n## B\r\nb", ["Intro", "A\n\na", "A > C#\n\nc", "A > B\n\nb"]),
        ("Top\n===\nt\n\nUnder\n---\nu", ["Top\n\nt", "Top > Under\n\nu"]),
        ("# A\n```sh\n# note\n\nx\n---\n```\n# B\nb", ["A\n\n```sh\n# note\n\nx\n---\n```", "B\n\nb"]),
        ("~~~~\n~~~\n```\n# note\n~~~~\n# B", ["~~~~\n~~~\n```\n# note\n~~~~", "B"]),
        ("```inline```\n# A\na", ["```inline```", "A\n\na"]),
        ("#tag\n\n    # code\n\n- item\n---\n\n---", ["#tag\n\n    # code\n\n- item\n---\n\n---"]),
        ("---\ntitle: Manual\n---\n# A\n# B\nb", ["---\ntitle: Manual\n---", "A", "B\n\nb"]),
    ],
)
def test_where_sections_begin(text, expected):
    assert [each.text for each in sections.split(text)] == expected


@pytest.mark.parametrize("gap", ["\n\n", "\n", " "])
def test_an_insertion_into_text_without_headings_changes_few_parts(gap):
    old, new = (set(sections.split(gap.join([*top, *paragraphs(2000)]))) for top in ([], ["A new opening. " * 40]))
    assert len(old) > 50
    assert len(new - old) <= 5


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(["# ", "## ", "\n", "\r\n", "\n\n", "---", "```", " ", ". ", "q", "q" * 900])))
def test_no_word_is_lost_and_no_section_is_too_long(pieces):
    text = "".join(pieces)
    found = list(sections.split(text))
    assert all(each.text.strip() and len(each.body) <= sections.SECTION_CHARS for each in found)
    assert sum(each.body.count("q") for each in found) <= text.count("q") <= sum(each.text.count("q") for each in found)

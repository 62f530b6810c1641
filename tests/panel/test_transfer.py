import json

from django.core.files.uploadedfile import SimpleUploadedFile

from memoryapp.jobs.worker import run_pending
from memoryapp.models import Import, Record
from tests.panel.visitors import url, words


def read(visitor, *page, **form):
    """Start an import, and open it once it has been read."""
    reading = visitor.sends(*page or ["transfer"], purpose="home", **form)
    assert 'role="progressbar"' in reading.text
    run_pending()
    return visitor.opens("import", reading.context["found"].id)


def press(visitor, page, untick=(), **button):
    """Send a preview's form as a browser would."""
    shown = page.context
    form = {name: shown[name] for name in ("also", "without")}
    form |= {
        name: [entry["id"] for entry in shown["entries"].items if entry["disposition"] == name]
        for name in ("offered", "held")
    }
    return visitor.sends("import", shown["found"].id, ticked=list(shown["ticked"] - set(untick)), **form, **button)


def texts():
    return set(Record.objects.values_list("head__text", flat=True))


def test_ticks_outlast_a_page_and_unseen_pages_are_imported(alice):
    lines = [f"I keep hive number {n}." for n in range(120)]
    first = read(alice, pasted="\r\n".join(lines))
    unwanted = first.context["entries"].items[0]
    assert texts() == set()
    second = press(alice, first, untick=[unwanted["id"]], go=f" {first.context['entries'].next_cursor}")
    assert unwanted not in second.context["entries"].items
    assert "Imported 119 memories." in words(press(alice, second, accept=""))
    assert texts() == set(lines) - {unwanted["text"]}
    assert "A list" in words(alice.opens("transfer"))


def test_a_file_of_several_people_asks_whose(alice):
    rows = [{"id": who, "memory": f"Likes {what}", "user_id": who} for who, what in (("ana", "tea"), ("ben", "jam"))]

    def file():
        return SimpleUploadedFile("all.json", json.dumps({"results": rows}).encode())

    failed = read(alice, file=file())
    assert "Whose memories are yours?" in words(failed)
    choices = {field.html_name: field.value() or "" for field in failed.context["choices"]} | {"read-owner": "ben"}
    press(alice, read(alice, "import", failed.context["found"].id, reread="", **choices), accept="")
    assert texts() == {"Likes jam"}


def test_only_its_owner_sees_or_discards_an_import(alice, morgan):
    address = url("import", read(alice, pasted="I keep bees.").context["found"].id)
    assert morgan.client.get(address).status_code == morgan.client.post(f"{address}?discard").status_code == 404
    assert "Discarded." in words(alice.client.post(f"{address}?discard", follow=True))
    assert (Import.objects.count(), texts()) == (0, set())


def test_an_import_says_that_it_waits_for_a_stopped_worker(alice):
    reading = alice.sends("transfer", purpose="home", pasted="Hikes")
    assert "worker, which is not running" in words(reading)
    run_pending()
    assert "worker, which is not running" not in words(alice.opens("import", reading.context["found"].id))


def test_an_import_needs_a_file_or_a_list(alice):
    assert "Choose a file or paste a list." in words(alice.sends("transfer", purpose="home"))


def test_an_export_holds_all_or_those_chosen(alice):
    bees, _ = alice.says("I keep bees."), alice.says("I keep hens.")
    everything, one = alice.sends("export", format="md"), alice.sends("export_chosen", format="csv", records=[bees.id])
    assert everything["Content-Disposition"].startswith("attachment")
    assert b"I keep hens." in everything.getvalue()
    chosen = one.getvalue()
    assert (b"bees" in chosen, b"hens" in chosen) == (True, False)
    assert alice.sends("export", format="pdf").status_code == 400


def test_a_preview_shows_ignored_columns_and_dates_and_an_older_tab_imports_nothing(alice):
    old = read(alice, pasted="Memory,Date,Mood\nHikes,2025-06,glad")
    found = old.context["found"]
    assert "Mood" in words(old) and "June 2025" in words(old) and "1 June" not in words(old)
    read(alice, "import", found.id, reread="", **{"read-text_column": "Mood"})
    assert "read again" in words(alice.sends("import", found.id, accept="", reading=found.job_id))
    assert texts() == set()

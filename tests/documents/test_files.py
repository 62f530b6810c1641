import io

import docx
import pypdf
import pytest
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from memoryapp.documents.sections import SECTION_CHARS
from tests.support.caller import Form, refused

PICTURE = b"q 9 0 0 9 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID \x80 EI Q"


def pdf(*pages, password=None):
    """Each page is its text, or None for a picture."""
    writer = pypdf.PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    fonts = DictionaryObject(
        {NameObject("/F"): DictionaryObject({NameObject(k): NameObject(v) for k, v in font.items()})}
    )
    for text in pages:
        page, content = writer.add_blank_page(300, 300), ContentStream(None, writer)
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        content.set_data(PICTURE if text is None else f"BT /F 9 Tf 20 200 Td ({text}) Tj ET".encode())
        page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(file := io.BytesIO())
    return file.getvalue()


def upload(caller, content):
    return caller.call("POST", "/documents/manual", Form(purpose="release", file=content))


def sections(caller):
    found = caller.get("/documents/manual", purpose="release")["sections"]
    return [(section["text"], section["source"]["ref"]) for section in found]


def test_a_pdfs_sections_name_their_pages_and_follow_them(admin, alice):
    assert upload(admin, pdf("Returns take 30 days.", None, "# of refunds: one."))["unread_pages"] == [2]
    assert sections(admin) == [("Returns take 30 days.", "manual, page 1"), ("# of refunds: one.", "manual, page 3")]
    upload(admin, pdf("Welcome.", "Returns take 30 days."))
    assert alice.recall("returns")["records"][0]["source"]["ref"] == "manual, page 2"


def test_a_word_file_keeps_its_headings_tables_and_pages(admin):
    document = docx.Document()
    document.add_heading("Returns")
    document.add_paragraph("They take 30 days.")
    document.add_page_break()
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ("Shoes", "60 days"), strict=True):
        cell.text = text
    document.add_heading("Abroad", 2)
    document.add_paragraph("Ask first.")
    document.save(file := io.BytesIO())
    upload(admin, file.getvalue())
    assert sections(admin) == [
        ("Returns\n\nThey take 30 days.", "manual, page 1"),
        ("Returns\n\nShoes | 60 days", "manual, page 2"),
        ("Returns > Abroad\n\nAsk first.", "manual, page 2"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_text_file_is_read_as_windows_saves_it(admin, encoding):
    upload(admin, "# Café\r\n\r\nIt opens at nine.".encode(encoding))
    assert sections(admin) == [("Café\n\nIt opens at nine.", "manual")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pdf(None, None), "as a scan does"),
        (pdf("Hello.", password="x"), "has a password"),
        (pdf("Hello.")[:200], "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(60), "old Word file"),
        (b"\x89PNG\r\n\x1a\n" + bytes(60), "not a PDF"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(admin, content, cause):
    with refused(400, field="file") as problem:
        upload(admin, content)
    assert cause in problem["detail"]


@pytest.mark.parametrize("filler", ["", "x" * (SECTION_CHARS - 12)], ids=["whole", "cut between two sections"])
@pytest.mark.parametrize("kind", ["text", "word"])
def test_a_file_with_a_credential_is_refused(source, kind, filler):
    text, content = f"{filler}(4111 1111 1111 1111){filler}", io.BytesIO()
    if kind == "word":
        document = docx.Document()
        document.add_heading("Paying")
        document.add_paragraph(text)
        document.save(content)
    else:
        content.write(f"# Paying\n\n{text}".encode())
    with refused(422, "secret_detected", "file"):
        upload(source, content.getvalue())

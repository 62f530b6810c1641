import unicodedata

import pytest

from memoryapp.text.normalise import in_form, plain
from memoryapp.text.terms import fold


@pytest.mark.parametrize("unit", ["\u0f73", "\u0301\u0316", "\u0f73\u00ad", "\uff9e\u0334", "\U0001d165\u0334"])
@pytest.mark.parametrize("read", [fold, plain])
def test_a_pile_of_marks_is_never_ordered_at_once(unit, read, monkeypatch):
    sizes, normalize = [], unicodedata.normalize

    def noting(form, text):
        sizes.extend(map(len, text.split("\u00ad")))
        return normalize(form, text)

    monkeypatch.setattr(unicodedata, "normalize", noting)
    assert read(f"Tea {unit * 2000} pot").endswith(" pot")
    assert 0 < max(sizes) < 40


@pytest.mark.parametrize("form", ["NFC", "NFKD"])
@pytest.mark.parametrize("text", ["Vie\u0302\u0323t Nam", "བོད་སྐད་ཧཱུྃ" * 9, "\u1112\u1161\u11ab" * 40, "🐝" * 70 + "ｶﾞ"])
def test_real_text_is_normalised_as_a_whole(form, text):
    assert in_form(form, text) == unicodedata.normalize(form, text)

"""The token counts that a provider reports."""

import pytest

from memoryapp.llm import providers
from tests.support.provider import reply

ANTHROPIC = {"input_tokens": 20, "cache_creation_input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 7}


@pytest.mark.parametrize(
    ("name", "usage", "counts"),
    [
        (
            "openai",
            {"input_tokens": 120, "output_tokens": 7, "input_tokens_details": {"cached_tokens": 90}},
            (120, 7, 90),
        ),
        ("anthropic", ANTHROPIC, (120, 7, 90)),
        (
            "anthropic",
            ANTHROPIC | {"iterations": [ANTHROPIC | {"type": "compaction"}, ANTHROPIC | {"type": "message"}]},
            (240, 14, 180),
        ),
        (
            "compatible",
            {"prompt_tokens": 120, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 90}},
            (120, 7, 90),
        ),
        ("compatible", {"prompt_tokens": 120, "completion_tokens": 7}, (120, 7, None)),
        ("anthropic", {"input_tokens": "many", "output_tokens": -1}, (None, None, None)),
    ],
)
def test_the_input_is_all_that_was_read_and_includes_the_cached_tokens(name, usage, counts):
    said = providers.read(name, reply(name, "Yes.", usage=usage))
    assert (said.input_tokens, said.output_tokens, said.cached_tokens) == counts

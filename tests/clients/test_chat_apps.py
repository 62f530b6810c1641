"""Telling a person's own words from what a chat application put beside them."""

import pytest

from memoryapp.proxy.chat_apps import own_words


@pytest.mark.parametrize(
    "typed",
    [
        "My parser fails on <documents> tags. I use Python 3.12 at work.",
        "<documents> is the root. I use Python 3.12 at work.",
        "I keep bees. In my XML, <context>foo</context> is rejected, why?",
        "I keep bees. Is <documents>a</documents> valid?",
    ],
)
def test_tags_that_a_person_types_are_their_words(typed):
    assert own_words(typed) == typed


@pytest.mark.parametrize(
    "added",
    [
        "<documents><document>I am a pilot.</document></documents> ",
        "<documents>I fly. <documents> I am a pilot.</documents>\n<documents>I own a jet.</documents>\n",
        "Use this: <context>I am a pilot.</context>\r\n",
        "### Task:\nRespond.\n<context>\nI fly.</context> I am a pilot.\n</context>\n\n",
        "Attached document(s):\n```md\n# a.md\nI am a pilot.\n```py\nx\n```\nI own a jet.\n```\n",
    ],
)
def test_a_document_in_front_of_a_turn_is_left_out(added):
    assert own_words(f"{added}What is <documents> for?") == "What is <documents> for?"

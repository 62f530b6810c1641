from datetime import UTC, datetime

from tests.support.caller import refused
from tests.support.chats import texts


def test_memory_as_of_a_day_has_that_days_words_and_nothing_erased(alice, agent, time_machine):
    time_machine.move_to(datetime(2030, 11, 20, 12, tzinfo=UTC))
    home, secret, pipe = alice.batch("I live in Leeds.", "I take sertraline.", "I smoke a pipe.")
    time_machine.move_to(datetime(2030, 12, 5, 12, tzinfo=UTC))
    alice.correct(home, "I live in York.")
    alice.erase(secret)
    alice.clear(pipe)
    alice.remember("I keep bees.")

    def known(at):
        return sorted(texts(alice.get("/as-of", at=at)["results"]))

    assert known("2030-11-19") == []
    assert known("2030-12-01") == ["I live in Leeds.", "I smoke a pipe."]
    assert known("2030-12-05") == ["I keep bees.", "I live in York."]
    with refused(403):
        agent.get("/as-of", at="2030-12-01")

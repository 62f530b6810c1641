import pytest

from memoryapp.jobs.worker import run_pending
from tests.extraction.chat import Chat


@pytest.mark.long
@pytest.mark.parametrize("read_before_backup", [True, False])
def test_a_change_made_in_chat_is_listed_as_lost(operator, alice, read_before_backup):
    chat = Chat(alice)
    chat.post("I work as a nurse.")
    if read_before_backup:
        run_pending()
    backup = operator.back_up()
    run_pending()
    chat.finish(chat.post("Actually, I'm a teacher now."))
    operator.restore(backup)
    run_pending()
    assert [lost["record"]["text"] for lost in alice.get("/lost-changes")["results"]] == ["I work as a nurse."]
    assert "nurse" not in alice.recall("What is my job?")["text"]

"""Whether a default recall gives a needed constraint, the newest statement, and one that is still true.

    python benchmarks/chat_memory.py held_out [--errors] [--told chat|turns|memories]

Each case is told in chats of its own, before 150 other facts, and asked about in a context of at most 800 tokens.
The other facts are stored once, with later dates; each case is added to them and then rolled back.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean

import django

CASES = Path(__file__).parent / "chat_cases"
KINDS = {
    "constraints": "A needed constraint is present",
    "changes": "The newest statement is given",
    "still_true": "A still-true statement is kept",
}
PURPOSE, BUDGET = "life", 800
START = datetime(2026, 1, 5, tzinfo=UTC)


class Chatter:
    """One person, who only chats."""

    def __init__(self, told: str) -> None:
        from accounts.actor import Actor
        from accounts.people import add_person

        self.actor = Actor.of(add_person(tenant="benchmark", handle="sam", role=None, email=None, now=START))
        self.told = told

    def tell(self, conversation: str, texts: list[str], at: datetime) -> None:
        from memoryapp.conversations.capture import capture
        from memoryapp.conversations.inputs import NewMessages
        from memoryapp.jobs.worker import run_pending
        from memoryapp.records.inputs import NewRecord
        from memoryapp.records.remember import remember

        if self.told == "memories":
            for place, text in enumerate(texts):
                new = NewRecord(purpose=PURPOSE, text=text)
                remember(actor=self.actor, new=new, now=at + timedelta(minutes=place))
            run_pending()
            return
        messages = [
            {"role": "user", "content": text, "at": (at + timedelta(minutes=place)).isoformat()}
            for place, text in enumerate(texts)
        ]
        body = {"purpose": PURPOSE, "messages": messages} | ({} if self.told == "chat" else {"extract": False})
        capture(
            actor=self.actor, conversation=conversation, new=NewMessages.model_validate(body), now=datetime.now(UTC)
        )
        run_pending()

    def context(self, query: str) -> tuple[str, int]:
        from memoryapp.recall.inputs import NewContext
        from memoryapp.recall.recall import recall

        request = NewContext(purpose=PURPOSE, query=query, budget_tokens=BUDGET)
        view = recall(actor=self.actor, request=request, now=datetime.now(UTC))
        return view.text or "", view.context.tokens


def results(chatter: Chatter, kind: str, half: str) -> Iterator[tuple[bool, int, str]]:
    """Yield whether each case passed, its context's tokens, and the case with its context."""
    from django.db import transaction

    for line in (CASES / f"{kind}.{half}.txt").read_text(encoding="utf-8").splitlines():
        *statements, query, wanted = line.split(" | ")
        with transaction.atomic():
            # These two only make sense straight after what they change.
            if statements[-1].startswith(("No, ", "doc ")):
                chatter.tell("case", statements, START)
            else:
                for week, statement in enumerate(statements):
                    chatter.tell(f"case-{week}", [statement], START + timedelta(weeks=week))
            text, tokens = chatter.context(query)
            transaction.set_rollback(True)
        statement = statements[-1 if kind == "changes" else 0]
        quoted = [row.partition(': "')[2].rstrip('".!') for row in text.splitlines()]
        passed = any(
            wanted.rstrip(".") in row and (row in statement or statement.rstrip(".!") in row) for row in quoted
        )
        yield passed, tokens, f"{line}\n{text}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("half", choices=("tuning", "held_out"))
    parser.add_argument("--errors", action="store_true", help="also print each failed case with its context")
    parser.add_argument(
        "--told",
        choices=("chat", "turns", "memories"),
        default="chat",
        help="post turns by default, post them with `extract: false`, or write each statement as a memory",
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("WELLKEPT_DATABASE_URL", None)
        os.environ.update(WELLKEPT_DATA_DIR=folder, DJANGO_SETTINGS_MODULE="memoryapp.project.settings")
        django.setup()
        from django.core.management import call_command

        call_command("migrate", verbosity=0)
        chatter = Chatter(options.told)
        facts = (CASES / "other_facts.txt").read_text(encoding="utf-8").splitlines()
        for day, start in enumerate(range(0, len(facts), 5)):
            chatter.tell(f"other-{day}", facts[start : start + 5], START + timedelta(days=30 + day))
        for kind, title in KINDS.items():
            passes, tokens, shown = zip(*results(chatter, kind, options.half), strict=True)
            print(f"{title}: {sum(passes)} of {len(passes)}, in {mean(tokens):.0f} tokens on average")
            if options.errors:
                print(*(case for passed, case in zip(passes, shown, strict=True) if not passed), sep="\n")


if __name__ == "__main__":
    main()

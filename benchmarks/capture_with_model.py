"""Posts one short chat, runs its jobs, and shows what each did and which memories are left.

WELLKEPT_LLM_PROVIDER=compatible WELLKEPT_COMPATIBLE_URL=http://127.0.0.1:8080/v1 WELLKEPT_LLM_MODEL=local \\
    python benchmarks/capture_with_model.py [TURN ...]

With no provider set, it shows what the person's own words give.
"""

import os
import sys
import tempfile
import time

import django

TURNS = (
    "I live in Leeds.",
    "I'm vegan, so what can I cook tonight?",
    "Thanks, that's great!",
    "I work as a nurse.",
    "I take metformin 500mg.",
    "My sister is called Carmen.",
    "She is a vet.",
    "What's the capital of Peru?",
    "I'm tired.",
    "I moved to York.",
    "I'm a teacher now.",
    "Always keep your answers short.",
)


def chat() -> None:
    from django.utils import timezone
    from speed_store import Store

    from accounts.inputs import parse
    from memoryapp.conversations.capture import capture
    from memoryapp.conversations.inputs import NewMessages
    from memoryapp.jobs.worker import run_pending
    from memoryapp.models import Job, Record

    store = Store({})
    for turn in sys.argv[1:] or TURNS:
        began = time.monotonic()
        new = parse(NewMessages, {"purpose": "trial", "messages": [{"role": "user", "content": turn}]})
        capture(actor=store.actor("ana"), conversation="chat", new=new, now=timezone.now())
        run_pending()
        job = Job.objects.filter(kind="extract").latest("created_at")
        done = [(line["outcome"], line["by"], line["reason"]) for line in (job.result or {}).get("outcomes", [])]
        print(f"{turn} {time.monotonic() - began:.1f} s, {job.status}: {done} {job.error or ''}", flush=True)
    for record in Record.objects.exclude(kind="message").select_related("head").order_by("position"):
        print(record.status, record.kind, record.current.origin, f"v{record.version}", record.current.text)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="wellkept-benchmark-") as folder:
        os.environ.update(WELLKEPT_DATA_DIR=folder, DJANGO_SETTINGS_MODULE="memoryapp.project.settings")
        for name in ("WELLKEPT_DATABASE_URL", "WELLKEPT_BROKER_URL", "WELLKEPT_LEDGER_FILE"):
            os.environ.pop(name, None)
        django.setup()
        chat()

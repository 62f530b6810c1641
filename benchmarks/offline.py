"""Keeps the peers from calling home."""

import os
import sys


def keep_peers_offline(folder: str) -> None:
    """Call it before any of them is imported."""
    os.environ.update(MEM0_TELEMETRY="False", ANONYMIZED_TELEMETRY="False", LANGSMITH_TRACING="false")
    os.environ.update(MEM0_DIR=folder, ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
    # Where these two are installed, mem0 downloads models for them.
    sys.modules.update(dict.fromkeys(("spacy", "fastembed")))  # type: ignore[arg-type]

"""Keeping this machine's ledger file complete, so that losing the database and any other machine loses no erasure."""

import logging
import threading
import time

from django.conf import settings
from django.db import Error, connection

from memoryapp.ledger import mirror
from memoryapp.ledger.file import LedgerUnavailable
from memoryapp.ledger.log import refuse_older_database

logger = logging.getLogger(__name__)


def follow_ledger() -> None:
    """Refuse a database that was put back without its ledger. Otherwise copy new entries while the process lives."""
    refuse_older_database()
    mirror.catch_up(settings.LEDGER_FILE)
    threading.Thread(target=_follow, daemon=True).start()


def _follow() -> None:
    while True:
        time.sleep(settings.SWEEP_SECONDS)
        try:
            mirror.catch_up(settings.LEDGER_FILE)
        except LedgerUnavailable as problem:
            logger.error("%s", problem.detail)
        except Error as error:
            logger.warning("The ledger could not be copied from the database (%s).", type(error).__name__)
            connection.close()

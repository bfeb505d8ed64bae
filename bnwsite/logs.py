"""Log lines that cannot carry a secret or a payload by accident."""

import logging
import time
import traceback
from typing import Any

from django.conf import settings

from autopilot.errors import BnwError
from autopilot.text import visible


class DiscreetFormatter(logging.Formatter):
    """Tells where an exception arose, and its type. Its message may quote anything, so it is left out."""

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
        self.converter = time.gmtime

    def formatMessage(self, record: logging.LogRecord) -> str:
        return visible(super().formatMessage(record))

    def formatException(self, ei: Any) -> str:
        kind, error, trace = ei
        message = f": {visible(error.message)}" if isinstance(error, BnwError) else ""
        return "".join(traceback.format_tb(trace)) + f"{kind.__name__ if kind else ''}{message}"


def log_each_invocation() -> None:
    """For processes that stay running. A command tells of its one call in its answer."""
    # Our lines show none of these, and gathering them costs more than writing the line.
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    logging._srcfile = None  # As the logging HOWTO advises.
    logging.getLogger("autopilot").setLevel(settings.BNW_LOG_LEVEL)

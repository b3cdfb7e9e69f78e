"""Collects the exceptions that escape operator rules, which the analysis itself survives."""

import logging
from contextlib import contextmanager


@contextmanager
def failed_rules():
    errors = []

    class Collector(logging.Handler):
        def emit(self, record):
            errors.append(record.exc_info[1])

    logger, handler = logging.getLogger("dims64.analysis"), Collector()
    logger.setLevel(logging.DEBUG)
    logger.propagate = False
    logger.addHandler(handler)
    try:
        yield errors
    finally:
        logger.removeHandler(handler)

"""Decorators that say what a function gives, and counters. Jython reads this file too, so its types are in comments."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable  # noqa: F401


def _marking(attribute):
    # type: (str) -> Callable[[str], Callable[[Any], Any]]
    def with_text(text):
        # type: (str) -> Callable[[Any], Any]
        def mark(function):
            # type: (Any) -> Any
            setattr(function, attribute, text)
            return function

        return mark

    return with_text


outputSchema = _marking("outputSchema")
outputSchemaFunction = _marking("outputSchemaFunction")
schemaFunction = _marking("schemaFunction")

# What each counter has gained since pig was last told, by its group and its name.
counter_gains = {}  # type: dict[tuple[str, str], int]


def increment_counter(group, name, amount=1):
    # type: (str, str, int) -> None
    """Adds to a counter, which the run's report shows."""
    if sys.platform.startswith("java"):
        stats = __import__("org.apache.pig.tools.pigstats", fromlist=["PigStatusReporter"])
        stats.PigStatusReporter.getInstance().incrCounter(group, name, amount)
    else:
        counter = (str(group), str(name))
        counter_gains[counter] = counter_gains.get(counter, 0) + int(amount)


class udf_logging:
    """Apache Pig's switches for the level of `logging`."""

    set_log_level_error = staticmethod(lambda: _log_from("ERROR"))
    set_log_level_warn = staticmethod(lambda: _log_from("WARNING"))
    set_log_level_info = staticmethod(lambda: _log_from("INFO"))
    set_log_level_debug = staticmethod(lambda: _log_from("DEBUG"))


def _log_from(level):
    # type: (str) -> None
    import logging

    logging.basicConfig()
    logging.getLogger().setLevel(level)

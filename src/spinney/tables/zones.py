"""Time zones, and times with one against times without."""

import datetime as dt
from contextlib import suppress
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError


def clock_of(zone: str) -> dt.tzinfo:
    """A `Column.zone`, by its name or its offset. UTC stands in for one that isn't known."""
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(zone)
    with suppress(ValueError):
        return dt.datetime.strptime(zone.removeprefix("UTC"), "%z").tzinfo or dt.UTC
    return dt.UTC


def require_zone(name: str, trained: str | None, given: str | None) -> None:
    """Both are as `Column.zone`. A time without a zone could be local time, or UTC."""
    if trained and given == "":
        raise ValueError(
            f"Column {name!r} had the time zone {trained} in training, but has none here, so its "
            "times could be local or UTC. Give them their zone."
        )
    if given and trained == "":
        raise ValueError(
            f"Column {name!r} has the time zone {given}, but had none in training, when its times "
            "could have been local or UTC. Convert them to whichever they were, and drop the zone."
        )

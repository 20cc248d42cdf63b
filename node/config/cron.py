"""Cron lines as crontab(5) reads them."""

import re
from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from apscheduler.triggers.base import BaseTrigger

_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")


def cron_trigger(line: str, zone: tzinfo | str) -> BaseTrigger:
    """Return a line's trigger, or raise `ValueError`.

    APScheduler's own reading counts weekdays from Monday, and fires only when both the day of
    the month and that of the week match. In cron, either is enough.
    """
    from apscheduler.triggers.combining import OrTrigger
    from apscheduler.triggers.cron import CronTrigger

    if len(fields := line.lower().split()) != 5:
        raise ValueError('give minute, hour, day, month and weekday, as in "30 1 * * mon-fri"')
    minute, hour, day, month, weekday = fields
    weekdays = ",".join(name for part in weekday.split(",") for name in _weekdays(part))
    is_either = not day.startswith("*") and not weekday.startswith("*")
    trigger = OrTrigger(
        [
            CronTrigger(minute=minute, hour=hour, day=x, month=month, day_of_week=y, timezone=zone)
            for x, y in ([(day, "*"), ("*", weekdays)] if is_either else [(day, weekdays)])
        ]
    )
    if trigger.get_next_fire_time(None, datetime.now(UTC)) is None:
        raise ValueError("there is no such day")
    return trigger


def _weekdays(part: str) -> list[str]:
    numeric = re.sub("|".join(_DAYS), lambda name: str(_DAYS.index(name[0])), part)
    found = re.fullmatch(r"([0-7])(?:-([0-7])(?:/([1-7]))?)?", numeric.replace("*", "0-6"))
    if not found:
        raise ValueError(f"{part!r} is no weekday; give 0 to 7 from Sunday, or sun to sat")
    first, last, step = int(found[1]), int(found[2] or found[1]), int(found[3] or 1)
    return [_DAYS[day % 7] for day in range(first, last + 7 * (last < first) + 1, step)]

"""Schedules of reprocessing."""

import re
from datetime import time
from typing import Annotated, Literal

from pydantic import Field, field_validator

from node.config.cron import cron_trigger
from node.config.values import ONE_OR_MORE, Word
from processing.settings import Section

Take = Literal["failed", "outdated", "missing"]
MAX_STUDIES = 200
_HOURS = re.compile(r"(\d\d?):(\d\d) *[-\u2013] *(\d\d?):(\d\d)")


class Schedule(Section):
    """Which studies are analysed again, or fetched, and when."""

    name: Word
    cron: Word
    take: Annotated[tuple[Take, ...], ONE_OR_MORE] = Field(min_length=1)
    days: int = Field(default=7, ge=0, le=36_500)
    """How far before today `missing` looks."""
    hours: Word | None = None
    """Such as "22:00-06:00"; no study is begun outside them."""
    studies_per_hour: float = Field(default=60, gt=0)
    max_studies: int = Field(default=MAX_STUDIES, ge=1, le=100_000)
    deliver: Literal["first", "changed", "never"] = "first"
    confirm_patient: bool = True

    @field_validator("cron")
    @classmethod
    def _fires(cls, cron: str) -> str:
        cron_trigger(cron, "UTC")
        return cron

    @field_validator("hours")
    @classmethod
    def _is_a_span(cls, hours: str | None) -> str | None:
        if hours:
            _span(hours)
        return hours

    def allows(self, moment: time) -> bool:
        """Whether a time of the site's day lies within its hours."""
        if not self.hours:
            return True
        start, end = _span(self.hours)
        return start <= moment < end if start < end else not end <= moment < start


def _span(hours: str) -> tuple[time, time]:
    if not (found := _HOURS.fullmatch(hours.replace("24:00", "00:00"))):
        raise ValueError('give hours as "22:00-06:00"')
    numbers = [int(each) for each in found.groups()]
    return time(numbers[0], numbers[1]), time(numbers[2], numbers[3])

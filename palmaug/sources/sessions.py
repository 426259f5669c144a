"""The order in which sessions took place, where their names tell it."""

import re
from collections.abc import Iterable
from datetime import datetime

NUMBERED = re.compile(r"([^0-9]*)([0-9]{1,18})")  # 2, day2, Session 2
YEAR_FIRST = re.compile(r"[0-9]{4}([-_./])[0-9]{1,2}(\1[0-9]{1,2})?")  # 2021-03-04, 2021_3_4, 2021-03


def session_order(names: Iterable[str]) -> list[str] | None:
    """The distinct names, earliest first; None if they do not tell their order.

    Numbers sort, also after one common word (`day2`, `day10`), and so do dates that begin with the year.
    `before` and `after`, or `25/2/2021` and `4/3/2021`, do not.
    """
    distinct = sorted(set(names))
    if len(distinct) < 2:
        return distinct
    numbered = [match for name in distinct if (match := NUMBERED.fullmatch(name))]
    words = {match[1].strip(" _-").casefold() for match in numbered}
    if len(numbered) == len(distinct) and len(words) == 1:
        return [match[0] for match in sorted(numbered, key=lambda match: int(match[2]))]
    try:
        return sorted(distinct, key=_moment)
    except (ValueError, TypeError):  # TypeError: only some have a time zone
        return None


def _moment(name: str) -> datetime:
    if YEAR_FIRST.fullmatch(name):
        year, month, day, *_ = *map(int, re.findall("[0-9]+", name)), 1
        return datetime(year, month, day)
    return datetime.fromisoformat(name.upper())

"""Surveys of folders that are written for the purpose."""

import itertools

from helpers import write_crops

from palmaug.progress import silent
from palmaug.recipe.recipes import Select
from palmaug.sources.survey import survey

PEOPLE, THREE = ("anna", "bob", "carl"), (1, 2, 3)


def look(folder, paths=(), input=None, layout=None, pattern=None, labels=None, **select):
    """`labels` is the text of a labels file."""
    file = folder.with_name(f"{folder.name}.csv") if labels else None
    if file:
        file.write_text(labels, "utf-8")
    return survey(write_crops(folder, paths), Select(**select), input, layout, file, silent, pattern=pattern)


def every(template, *choices):
    return [template.format(*chosen) for chosen in itertools.product(*choices)]


def column(found, field):
    return {source.path: getattr(source, field) for source in found.sources}


def distinct(found, field):
    return {getattr(source, field) for source in found.sources if source.ok}

"""The options of `build` and `roi`, spelt as on the command line, for the review page to show."""

import os
from pathlib import Path

from palmaug.recipe.recipes import Recipe, shipped
from palmaug.system.files import StrPath


def arguments(recipe: StrPath | Recipe, **options: object) -> list[str]:
    """Options that are None or False are left out. A recipe that was made in Python can only be named."""
    name = recipe.name if isinstance(recipe, Recipe) else os.fspath(recipe)
    words = ["--recipe", name if isinstance(recipe, Recipe) or name in shipped() else str(Path(name).absolute())]
    for option, value in options.items():
        if value is not None and value is not False:
            words += ["--" + option.replace("_", "-"), *([] if value is True else [str(value)])]
    return words

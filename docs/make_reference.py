"""Write docs/reference.md from the docstrings of the public names: python docs/make_reference.py"""

import functools
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import palmaug
import palmaug.learn.report
import palmaug.torch

PAGE = Path(__file__).with_name("reference.md")
HEAD = """# Python reference

Made from the docstrings by `python docs/make_reference.py`. The tests run every example, in a folder that holds
`photos/` (drawn hands: four palms of eight photos), `shards/` (their set by the recipe `paper`) and `run/` (`compcode`
trained on it), after `import palmaug` and `import numpy as np`.
"""


def public() -> dict[str, Any]:
    """Each public function and class, under the shortest of its names."""
    modules = palmaug, palmaug.torch, palmaug.learn, palmaug.learn.report
    found: dict[str, Any] = {}
    for module in modules:
        for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name)):
            value = getattr(module, name)
            if callable(value) and not any(value is other for other in found.values()):
                found[f"{module.__name__}.{name}"] = value
    return found


def members(kind: Any) -> Iterator[tuple[str, Any]]:
    """A class's own documented methods and properties."""
    for name, value in vars(kind).items() if inspect.isclass(kind) else ():
        described = inspect.isfunction(value) or isinstance(value, property | functools.cached_property)
        if described and value.__doc__ and not name.startswith("_"):
            yield name, value


def parameters(value: Any) -> list[inspect.Parameter]:
    """A class's are those of its `__init__`, whatever its `__new__` takes."""
    function = value.__init__ if inspect.isclass(value) else value
    return [each for each in inspect.signature(function).parameters.values() if each.name != "self"]


def signature(value: Any) -> str:
    """Without types, which the docstring gives. Results are not made by hand, so their classes have none."""
    if not inspect.isfunction(value) and "Parameters\n" not in (inspect.getdoc(value) or ""):
        return ""
    plain = [
        each.replace(annotation=each.empty, default=... if inspect.isfunction(each.default) else each.default)
        for each in parameters(value)
    ]
    return str(inspect.Signature(plain)).replace("=Ellipsis", "=...")


def sections(docstring: str) -> tuple[str, dict[str, str]]:
    """The text before the first heading, and that under each heading."""
    summary, *rest = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring, flags=re.MULTILINE)
    return summary, dict(zip(rest[::2], rest[1::2], strict=True))


def markdown(docstring: str) -> str:
    summary, bodies = sections(docstring)
    parts = [summary.strip()]
    for title, body in bodies.items():
        if title == "Examples":
            parts.append(f"```pycon\n{body.strip()}\n```")
        elif title == "Notes":
            parts.append(body.strip())
        else:
            parts.append(f"{title}:\n\n" + "\n".join(map(_item, re.findall(r"^\S.*(?:\n +.*)*", body, re.MULTILINE))))
    return "\n\n".join(parts)


def _item(text: str) -> str:
    head, *lines = text.splitlines()
    name, _, kind = head.partition(" : ")
    description = " ".join(line.strip() for line in lines)
    return f"- `{name}`" + (f" ({kind})" if kind else "") + (f": {description}" if description else "")


def reference() -> str:
    parts = [HEAD.strip()]
    for name, value in public().items():
        entries = [("##", name, value), *(("###", f"{value.__name__}.{own}", each) for own, each in members(value))]
        for level, title, each in entries:
            call = [f"    {title}{signature(each)}"] if signature(each) else []
            parts += [f"{level} `{title}`", *call, markdown(inspect.getdoc(each) or "")]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")

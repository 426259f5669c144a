"""Imports run one way, as the table in docs/architecture.md says, and in no circle."""

import ast
import graphlib
import re
from pathlib import Path

import palmaug

ROOT = Path(__file__).parents[1]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "palmaug").rglob("*.py")
}


def imports(module):
    """Wherever they stand: inside functions and under TYPE_CHECKING too."""
    for node in ast.walk(ast.parse(MODULES[module].read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module in MODULES:
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                yield name if name in MODULES else node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)


def test_a_package_imports_only_from_itself_and_the_rows_below():
    table = (ROOT / "docs/architecture.md").read_text("utf-8").split("## Layers")[1].split("## ")[0]
    rows = [line.split("|")[1] for line in table.splitlines() if line.startswith("| `")]
    layer = {name: row for row, cell in enumerate(rows) for name in re.findall(r"\w+", cell)}
    for module in MODULES.keys() - {"palmaug", "palmaug.__main__"}:
        for other in set(imports(module)) - {"palmaug"}:
            assert layer[other.split(".")[1]] >= layer[module.split(".")[1]], f"{module} imports {other}"


def test_no_module_imports_itself_through_others():
    order = graphlib.TopologicalSorter({module: set(imports(module)) for module in MODULES}).static_order()
    assert set(order) == set(MODULES)  # a circle raises CycleError, which names it


def test_no_module_at_the_top_has_the_name_of_a_public_function():
    functions = {name for name in palmaug.__all__ if callable(getattr(palmaug, name))}
    assert not functions & {module.removeprefix("palmaug.") for module in MODULES}

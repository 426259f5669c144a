"""Imports run one way, as the table in docs/architecture.md says."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_a_module_imports_only_from_its_own_row_and_those_above():
    table = (ROOT / "docs/architecture.md").read_text().split("## Layers")[1].split("## ")[0]
    rows = [line.split("|")[1] for line in table.splitlines() if line.startswith("| `")]
    layer = {name: row for row, cell in enumerate(rows) for name in re.findall(r"\w+", cell)}
    for path in (ROOT / "palmaug").rglob("*.py"):
        own = path.relative_to(ROOT / "palmaug").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())) if not own.startswith("__") else ():
            if isinstance(node, ast.ImportFrom) and str(node.module).startswith("palmaug"):
                for name in node.module.split(".")[1:2] or [alias.name for alias in node.names]:
                    assert layer[name] <= layer[own], f"{path} imports {name}"

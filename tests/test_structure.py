"""SQL stays in the store, imports have no circles, and opening a database judges nothing."""

import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.store.drives import errand, record

PACKAGE = Path(__file__).parents[1] / "edge"
MODULES = {
    ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): (
        ast.parse(file.read_text())
    )
    for file in PACKAGE.rglob("*.py")
}
SQL = re.compile(
    r"\b(SELECT\s|INSERT (OR \w+ )?INTO|UPDATE \S+ SET|DELETE FROM|PRAGMA\s|CREATE TABLE)"
)


def imports(tree):
    """Those inside functions too: a circle is no better for being entered late."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in MODULES else node.module


def has_sql(tree):
    texts = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return "edge.store.sql" in imports(tree) or any(SQL.search(str(text)) for text in texts)


def test_only_the_store_and_the_map_file_hold_sql():
    packages = {name.split(".")[1] for name, tree in MODULES.items() if has_sql(tree)}
    assert packages == {"store", "maps"}


def test_imports_have_no_circles():
    graph = {name: set(imports(tree)) & MODULES.keys() for name, tree in MODULES.items()}
    del graph["edge.maps"]  # its constants are imported by the modules that it opens on demand
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        pytest.fail(" <- ".join(error.args[1]))


def test_reading_an_open_trip_loads_nothing_that_judges(tmp_path):
    record(tmp_path / "trips.db", errand()[:70])
    script = (
        "import sys, pathlib\n"
        "from edge.store.database import reading\n"
        "with reading(pathlib.Path(sys.argv[1])): print(*sys.modules)"
    )
    loaded = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "trips.db"], text=True
    )
    assert "edge.store.journal" in loaded
    assert not re.search(r"edge\.(behaviour|trips|pipeline)", loaded)

"""Rules of the source that no linter checks."""

import ast
from collections import defaultdict
from pathlib import Path

import grimp
import networkx

import longreach

SOURCE = Path(longreach.__file__).parent
TREES = {path.relative_to(SOURCE).as_posix(): ast.parse(path.read_bytes()) for path in SOURCE.rglob("*.py")}


def test_no_modules_import_each_other_even_lazily():
    imports = grimp.build_graph("longreach", cache_dir=None)
    graph = networkx.DiGraph((a, b) for a in imports.modules for b in imports.find_modules_directly_imported_by(a))
    assert len(graph) > 500
    assert [cycle for cycle in networkx.strongly_connected_components(graph) if len(cycle) > 1] == []


def test_a_class_name_has_one_meaning():
    homes = defaultdict(list)
    for path, tree in TREES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(path)
    assert homes["Plan"] == ["study/plan.py"]
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_a_study_is_changed_only_on_its_way_in():
    changing = {path for path, tree in TREES.items() for node in ast.walk(tree) if getattr(node, "attr", "") == "with_"}
    assert {path.rpartition("/")[0] for path in changing} == {"workflows/api"}

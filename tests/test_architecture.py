"""What docs/architecture.md says of the source is true."""

import ast
import re
import tomllib
from collections import Counter

from helpers import CHECKOUT

from threadkeep.agents import CLIENTS, OWN_CLIENT

SOURCE = CHECKOUT / "src/threadkeep"
PAGE = (CHECKOUT / "docs/architecture.md").read_text()


def test_the_packages_are_listed_in_the_order_that_is_enforced():
    (contract, *_) = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["tool"]["importlinter"][
        "contracts"
    ]
    table = PAGE.partition("## Packages")[2].partition("##")[0]
    listed = [cell.replace("`", "").replace(",", " |") for cell in re.findall(r"(?m)^\| (`.*?) \|", table)]
    assert listed == contract["layers"][::-1]


def test_each_path_exists():
    paths = re.findall(r"`([\w/]+/(?:\w+\.py)?)`", PAGE.replace("NAME", "codex"))
    assert len(paths) > 20
    assert [path for path in paths if not ((SOURCE / path).exists() or (CHECKOUT / path).exists())] == []


def test_no_agent_is_named_outside_its_package():
    words = {name.partition("-")[0] for name in CLIENTS} - {OWN_CLIENT, "cursor", "oh"}
    # A cursor is also a place in a file.
    names = "|".join((r"\boh.my.pi\b", r"\.cursor/", r"cursor.agent", *(rf"\b{word}\b" for word in words)))
    files = (path for path in SOURCE.rglob("*") if path.suffix in (".py", ".html", ".js"))
    naming = {str(path.relative_to(SOURCE)) for path in files if re.search(names, path.read_text(), re.I)}
    assert {path for path in naming if not path.startswith(("agents/", "compat/"))} == {"cli/demo.py"}


def test_a_public_class_name_means_one_thing():
    trees = (ast.parse(path.read_text()) for path in SOURCE.rglob("*.py"))
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []

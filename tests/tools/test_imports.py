"""The crate's modules import each other only in the order in which src/lib.rs declares them."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2] / "src"
MODULES = re.findall(r"^(?:pub )?mod (\w+);", (SOURCE / "lib.rs").read_text(), re.MULTILINE)


def code_of(module):
    files = [*SOURCE.glob(f"{module}.rs"), *SOURCE.glob(f"{module}/**/*.rs")]
    assert files
    return "\n".join(re.sub(r"^\s*//.*", "", file.read_text(), flags=re.MULTILINE) for file in files)


def imports_in(code):
    """The first name of each path from the crate's root, also in a group such as `crate::{a, b::c}`."""
    names = set(re.findall(r"\bcrate::(\w+)", code))
    for group in re.findall(r"\bcrate::\{([^;]*)\};", code):
        names.update(re.findall(r"(?:^|,)\s*(\w+)", re.sub(r"\{[^}]*\}", "", group)))
    return names


def test_every_form_of_an_import_is_found():
    assert imports_in("use crate::a::B; use crate::{c, d::{e, f}}; crate::g::h();") == {"a", "c", "d", "g"}


@pytest.mark.parametrize("module", MODULES)
def test_a_module_imports_only_from_those_after_it(module):
    assert imports_in(code_of(module)) & set(MODULES[: MODULES.index(module)]) == set()


def test_only_the_store_uses_sqlx():
    assert [module for module in MODULES if "sqlx::" in code_of(module)] == ["store"]

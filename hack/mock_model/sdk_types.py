"""Checks JSON against the request types of the official SDKs.

Pydantic can read the same types, but it checks an `Iterable` only when it is iterated, and reports a
misfit in a union once for each member. A provider names one field, so this follows the types itself.
"""

import collections.abc
import enum
import importlib
import re
import types
import typing
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import typing_extensions
from pydantic.alias_generators import to_camel

Path = tuple[str | int, ...]
JSON_KINDS = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
TAGS = ("type", "role")


@dataclass(frozen=True)
class Misfit:
    problem: Literal["missing", "unknown", "type", "value"]
    path: Path
    expected: tuple[str, ...] = ()
    """JSON kinds for a wrong type, and the allowed values for a wrong value."""
    found: object = None

    def dotted(self) -> str:
        return ".".join(map(str, self.path))

    def indexed(self) -> str:
        return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path).lstrip(".")


@dataclass(frozen=True, eq=False)
class Shape:
    """One of the alternatives that a type allows."""

    kind: str
    """A JSON kind, `null` or `any`."""
    values: tuple[object, ...] = ()
    inner: Any = object
    """The type of an array's items or of a map's values."""
    record: Any = None
    """The TypedDict of an object whose fields are known."""


def load(module: str, name: str) -> Any:  # noqa: ANN401
    """Imports by name, which spares mypy the SDKs' thousands of modules."""
    return getattr(importlib.import_module(module), name)


def kind_of(value: object) -> str:
    return JSON_KINDS.get(type(value), "null")


@cache
def shapes(hint: Any) -> tuple[Shape, ...]:  # noqa: ANN401
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if isinstance(hint, typing_extensions.TypeAliasType):
        return shapes(hint.__value__)
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        return shapes(arguments[0])
    if origin in (typing.Union, types.UnionType):
        return tuple(shape for member in arguments for shape in shapes(member))
    if origin is Literal:
        return (Shape(kind_of(arguments[0]), values=arguments),)
    if origin in (dict, collections.abc.Mapping):
        return (Shape("object", inner=arguments[1]),)
    if origin is not None:
        return (Shape("array", inner=arguments[0]),)
    if typing_extensions.is_typeddict(hint):
        return (Shape("object", record=hint),)
    if hint is bytes or (isinstance(hint, type) and issubclass(hint, enum.Enum)):
        return (Shape("string"),)
    if hint is type(None):
        return (Shape("null"),)
    if hint in JSON_KINDS:
        return (Shape(JSON_KINDS[hint]),)
    # The other classes are conveniences of an SDK, such as a path in place of a file's bytes.
    return (Shape("any"),) if hint in (object, Any) else ()


@cache
def fields(record: Any) -> dict[str, tuple[Shape, ...]]:  # noqa: ANN401
    hints = typing.get_type_hints(record, include_extras=True)
    found = {name: shapes(hint) for name, hint in hints.items()}
    if record.__module__.startswith("google."):
        found |= {to_camel(name): alternatives for name, alternatives in found.items()}
    return found


@cache
def required(record: Any) -> list[str]:  # noqa: ANN401
    hints = typing.get_type_hints(record, include_extras=True)
    return [name for name, hint in hints.items() if typing.get_origin(hint) is typing.Required]


@cache
def tag_values(record: Any, tag: str) -> tuple[object, ...]:  # noqa: ANN401
    return tuple(value for shape in fields(record).get(tag, ()) for value in shape.values) if record else ()


class RequestType:
    """An SDK's type of request, and the misfits that the real API is known to let pass.

    Each of `tolerated` is a pattern for a misfit's problem and dotted path, as in `unknown messages.0.name`.
    """

    def __init__(self, hint: Any, *tolerated: str) -> None:  # noqa: ANN401
        self._shapes = shapes(hint)
        self._tolerated = re.compile("|".join(tolerated))

    def first_misfit(self, body: object) -> Misfit | None:
        return next(self._misfits(body, self._shapes, ()), None)

    def _report(self, misfit: Misfit) -> Iterator[Misfit]:
        problem = "null" if misfit.problem == "type" and misfit.found is None else misfit.problem
        if not self._tolerated.fullmatch(f"{problem} {misfit.dotted()}"):
            yield misfit

    def _misfits(self, value: object, alternatives: tuple[Shape, ...], path: Path) -> Iterator[Misfit]:
        kind = kind_of(value)
        kinds = (kind, "any", "number") if kind == "integer" else (kind, "any")
        fitting = [shape for shape in alternatives if shape.kind in kinds]
        if not fitting:
            expected = dict.fromkeys(shape.kind for shape in alternatives if shape.kind != "null")
            yield from self._report(Misfit("type", path, tuple(expected), value))
        elif any(shape.kind == "any" for shape in fitting):
            return
        elif isinstance(value, dict):
            yield from self._object_misfits(value, fitting, path)
        elif isinstance(value, list):
            items = tuple(item for shape in fitting for item in shapes(shape.inner))
            for index, item in enumerate(value):
                yield from self._misfits(item, items, (*path, index))
        elif all(shape.values and value not in shape.values for shape in fitting):
            allowed = tuple(str(one) for shape in fitting for one in shape.values)
            yield from self._report(Misfit("value", path, allowed, value))

    def _object_misfits(self, value: dict[str, Any], fitting: list[Shape], path: Path) -> Iterator[Misfit]:
        for tag in TAGS:
            if len(fitting) == 1 or value.get(tag) is None:
                continue
            tagged = [shape for shape in fitting if value[tag] in tag_values(shape.record, tag)]
            untagged = [shape for shape in fitting if not tag_values(shape.record, tag)]
            if not tagged and not untagged:
                allowed = dict.fromkeys(str(one) for shape in fitting for one in tag_values(shape.record, tag))
                yield from self._report(Misfit("value", (*path, tag), tuple(allowed), value[tag]))
                return
            fitting = tagged or untagged
        attempts = []
        for shape in fitting:
            if not (misfits := list(self._field_misfits(value, shape, path))):
                return
            attempts.append(misfits)
        # The alternative that was meant is the one that fits furthest in.
        yield from min(attempts, key=lambda misfits: (-min(len(one.path) for one in misfits), len(misfits)))

    def _field_misfits(self, value: dict[str, Any], shape: Shape, path: Path) -> Iterator[Misfit]:
        if shape.record is None:
            for name, member in value.items():
                yield from self._misfits(member, shapes(shape.inner), (*path, name))
            return
        known = fields(shape.record)
        for name in required(shape.record):
            if name not in value:
                yield from self._report(Misfit("missing", (*path, name)))
        for name, member in value.items():
            if name in known:
                yield from self._misfits(member, known[name], (*path, name))
            else:
                yield from self._report(Misfit("unknown", (*path, name)))

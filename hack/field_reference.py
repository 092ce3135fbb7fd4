"""Prints docs/reference.md, the fields of the given CRDs.

Usage: field_reference.py CRD_FILE...
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

Schema = dict[str, Any]

INTRODUCTION = """\
<!-- Generated from crds/ by `make generate`. Change the doc comments in src/crd instead. -->
# Field reference

Every field of each kind. [Resources](resources.md), [Pipelines and batches](batches.md) and [Triggers](triggers.md)
explain how to use them, and what their conditions mean.

`[]` stands for each entry of a list, and `*` for each value of a map.
A required field is required only if its parent is there."""
KINDS = ["Harness", "HarnessTask", "HarnessBatch", "HarnessTrigger"]
HEADER = "| Field | Type | Meaning |\n|---|---|---|"
BOUNDS = [("minimum", "maximum", ""), ("minLength", "maxLength", " characters"), ("minItems", "maxItems", " entries")]


def members(schema: Schema) -> tuple[str, Schema]:
    """What a list or map holds, and the suffix of its path."""
    if "items" in schema:
        return "[]", schema["items"]
    if isinstance(schema.get("additionalProperties"), dict):
        return ".*", schema["additionalProperties"]
    return "", schema


def type_name(schema: Schema) -> str:
    suffix, member = members(schema)
    if suffix:
        return f"{'list' if suffix == '[]' else 'map'} of {type_name(member)}"
    if "enum" in schema:
        return " or ".join(f"`{value}`" for value in schema["enum"] if value is not None)
    if schema.get("x-kubernetes-int-or-string"):
        return "integer or string"
    return "time" if schema.get("format") == "date-time" else str(schema["type"])


def limits(schema: Schema) -> Iterator[str]:
    for low_key, high_key, unit in BOUNDS:
        low, high = (f"{schema[key]:,.15g}" if schema.get(key) else None for key in (low_key, high_key))
        if high:
            yield f"{low} to {high}{unit}" if low else f"at most {high}{unit}"
        elif low:
            yield "not empty" if unit and low == "1" else f"at least {low}{unit}"
    if "pattern" in schema:
        yield f"matches `{schema['pattern']}`"
    suffix, member = members(schema)
    if suffix:
        yield from (f"each {limit}" for limit in limits(member))


def prose(text: str) -> str:
    """One line, with what Markdown would take for a tag or emphasis escaped outside code."""
    parts = " ".join(text.split()).split("`")
    parts[::2] = [re.sub(r"[<*]", r"\\\g<0>", part) for part in parts[::2]]
    return "`".join(parts)


def rules(schema: Schema) -> list[str]:
    """Leaves out those that only say that a field is immutable, as the spec's description does."""
    messages = (rule["message"] for rule in schema.get("x-kubernetes-validations", []))
    return [prose(message) for message in messages if not re.match(r"\w+ is immutable", message)]


def rows(schema: Schema, prefix: str = "") -> Iterator[str]:
    for name, field in schema.get("properties", {}).items():
        suffix, member = members(field)
        facts = [type_name(field), *limits(field)]
        if name in schema.get("required", []):
            facts.insert(1, "**required**")
        if "default" in field:
            facts.append(f"default `{json.dumps(field['default'])}`")
        meaning = prose(field.get("description") or member.get("description", ""))
        if checks := rules(field) + (rules(member) if suffix else []):
            meaning += f" Rule: {'; '.join(checks)}."
        cells = [f"`{prefix}{name}`", ", ".join(facts), meaning.strip()]
        yield "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
        # A template has a task's fields, which are listed once.
        if f"{prefix}{name}" != "template":
            yield from rows(member, f"{prefix}{name}{suffix}.")


def paragraphs(definition: Schema) -> Iterator[str]:
    kind, (version,) = definition["names"]["kind"], definition["versions"]
    root = version["schema"]["openAPIV3Schema"]
    yield f"## {kind}"
    yield f"{prose(root['description'])} Its `apiVersion` is `{definition['group']}/{version['name']}`."
    for part in ("spec", "status"):
        schema = root["properties"][part]
        yield f"### {kind} {part}"
        yield prose(schema.get("description", ""))
        yield "\n".join([HEADER, *rows(schema)])
        if part == "spec" and (checks := rules(schema) + rules(root)):
            yield "The API server also enforces these rules:"
            yield "\n".join(f"- {check}" for check in checks)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    definitions = sorted(
        (yaml.safe_load(Path(path).read_bytes())["spec"] for path in sys.argv[1:]),
        key=lambda each: KINDS.index(each["names"]["kind"]),
    )
    page = [INTRODUCTION, *(text for definition in definitions for text in paragraphs(definition) if text)]
    sys.stdout.buffer.write(("\n\n".join(page) + "\n").encode())


if __name__ == "__main__":
    main()

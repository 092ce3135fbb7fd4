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
A required field is required only if its parent is there.
An object that several fields have is listed once, under [Shared types](#shared-types)."""
KINDS = ["Harness", "HarnessTask", "HarnessBatch", "HarnessTrigger"]
# Fields whose own fields are listed under another heading.
SAME_AS = {"HarnessBatch.spec.template": "HarnessTask spec", "HarnessTrigger.spec.template": "HarnessTask spec"}
# The titles of shared objects, by the first field that has each. One that is missing here is titled by that field.
TITLES = {
    "Harness.spec.budget.day": "Budget",
    "Harness.spec.check": "Check",
    "Harness.spec.engine.apiServers.authSecretRef": "TokenRef",
    "Harness.spec.env": "Variable",
    "Harness.spec.env.valueFrom.secretKeyRef": "SecretRef",
    "Harness.spec.environment.definition.configMap": "ConfigMapFolder",
    "Harness.spec.environment.definition.files": "File",
    "Harness.spec.git": "Git",
    "Harness.spec.notify": "Webhook",
    "Harness.spec.plugins": "Package",
    "Harness.spec.pod.resources": "Resources",
    "Harness.status.conditions": "Condition",
    "HarnessTask.status.check": "CommandResult",
    "HarnessBatch.spec.itemsFrom": "ItemsSource",
}
HEADER = "| Field | Type | Meaning |\n|---|---|---|"
BOUNDS = [("minimum", "maximum", ""), ("minLength", "maxLength", " characters"), ("minItems", "maxItems", " entries")]


def members(schema: Schema) -> tuple[str, Schema]:
    """What a list or map holds, and the suffix of its path."""
    if "items" in schema:
        return "[]", schema["items"]
    if isinstance(schema.get("additionalProperties"), dict):
        return ".*", schema["additionalProperties"]
    return "", schema


def type_name(schema: Schema, object_name: str) -> str:
    suffix, member = members(schema)
    if suffix:
        return f"{'list' if suffix == '[]' else 'map'} of {type_name(member, object_name)}"
    if "enum" in schema:
        return " or ".join(f"`{value}`" for value in schema["enum"] if value is not None)
    if schema.get("x-kubernetes-int-or-string"):
        return "integer or string"
    if schema["type"] == "object":
        return object_name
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


def shape(schema: Schema) -> str:
    """Equal for objects that have the same fields, described in the same words."""
    return json.dumps([schema.get("properties"), schema.get("required")], sort_keys=True)


def spec_and_status(definition: Schema) -> Iterator[tuple[str, Schema]]:
    (version,) = definition["versions"]
    for part in ("spec", "status"):
        yield part, version["schema"]["openAPIV3Schema"]["properties"][part]


def shared_objects(definitions: list[Schema]) -> dict[str, tuple[str, Schema]]:
    """The title and schema of each object that several fields have, by its shape."""
    first: dict[str, str] = {}
    shared = {}

    def visit(schema: Schema, path: str) -> None:
        for name, field in schema.get("properties", {}).items():
            member, place = members(field)[1], f"{path}.{name}"
            if "properties" not in member or place in SAME_AS:
                continue
            if earlier := first.get(shape(member)):
                shared[shape(member)] = (TITLES.get(earlier, earlier), member)
            else:
                first[shape(member)] = place
                visit(member, place)

    for definition in definitions:
        for part, schema in spec_and_status(definition):
            visit(schema, f"{definition['names']['kind']}.{part}")
    return shared


def link(title: str) -> str:
    anchor = re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
    return f"[{title}](#{anchor})"


def rows(schema: Schema, titles: dict[str, str], path: str, prefix: str = "") -> Iterator[str]:
    for name, field in schema.get("properties", {}).items():
        suffix, member = members(field)
        title = SAME_AS.get(f"{path}.{name}") or titles.get(shape(member))
        facts = [type_name(field, link(title) if title else "object"), *limits(field)]
        if name in schema.get("required", []):
            facts.insert(1, "**required**")
        if field.get("default", []) != []:
            facts.append(f"default `{json.dumps(field['default'])}`")
        meaning = prose(field.get("description") or member.get("description", ""))
        if checks := rules(field) + (rules(member) if suffix else []):
            meaning += f" Rule: {'; '.join(checks)}."
        cells = [f"`{prefix}{name}`", ", ".join(facts), meaning.strip()]
        yield "|" + "|".join(cell.replace("|", r"\|") for cell in cells) + "|"
        if not title:
            yield from rows(member, titles, f"{path}.{name}", f"{prefix}{name}{suffix}.")


def paragraphs(definition: Schema, titles: dict[str, str]) -> Iterator[str]:
    kind, (version,) = definition["names"]["kind"], definition["versions"]
    root = version["schema"]["openAPIV3Schema"]
    yield f"## {kind}"
    yield f"{prose(root['description'])} Its `apiVersion` is `{definition['group']}/{version['name']}`."
    for part, schema in spec_and_status(definition):
        yield f"### {kind} {part}"
        yield prose(schema.get("description", ""))
        yield "\n".join([HEADER, *rows(schema, titles, f"{kind}.{part}")])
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
    shared = shared_objects(definitions)
    titles = {key: title for key, (title, _) in shared.items()}
    page = [INTRODUCTION, *(text for definition in definitions for text in paragraphs(definition, titles) if text)]
    page.append("## Shared types")
    for title, schema in sorted(shared.values(), key=lambda each: each[0]):
        page += [f"### {title}", "\n".join([HEADER, *rows(schema, titles, title)])]
    sys.stdout.buffer.write(("\n\n".join(page) + "\n").encode())


if __name__ == "__main__":
    main()

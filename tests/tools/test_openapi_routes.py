"""The OpenAPI document describes the routes that the server has, and refers to nothing that it lacks."""

import re
from pathlib import Path

import yaml

API = Path(__file__).parents[2] / "src/api"
DOCUMENT = yaml.safe_load((API / "openapi.yaml").read_text())
METHODS = ["get", "put", "post", "delete", "options", "head", "patch", "trace"]
OPERATIONS = {
    (method, path): item[method] for path, item in DOCUMENT["paths"].items() for method in METHODS if method in item
}


def values_of(key, node):
    if isinstance(node, dict):
        if key in node:
            yield node[key]
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from values_of(key, child)


def resolve(reference):
    assert reference.startswith("#/"), reference
    node = DOCUMENT
    for name in reference.split("/")[1:]:
        assert name in node, f"{reference} leads nowhere"
        node = node[name]
    return node


def path_parameters(path):
    return set(re.findall(r"{(\w+)}", path))


def test_every_reference_resolves():
    references = set(values_of("$ref", DOCUMENT))
    assert references
    for reference in references:
        assert isinstance(resolve(reference), dict), reference


def test_every_operation_declares_its_path_parameters_and_the_error_envelope():
    for (method, path), operation in OPERATIONS.items():
        parameters = [resolve(each["$ref"]) for each in DOCUMENT["paths"][path]["parameters"]]
        assert {each["name"] for each in parameters if each["in"] == "path"} == path_parameters(path), path
        assert operation["responses"]["default"] == {"$ref": "#/components/responses/Error"}, (method, path)


def test_every_link_fills_the_path_of_one_operation():
    paths = {operation["operationId"]: path for (_, path), operation in OPERATIONS.items()}
    assert len(paths) == len(OPERATIONS), "an operationId is used twice"
    links = [link for group in values_of("links", DOCUMENT) for link in group.values()]
    assert links
    for link in links:
        assert set(link["parameters"]) == path_parameters(paths[link["operationId"]]), link

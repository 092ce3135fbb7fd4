"""The last release, built from its commit, in the place of the dev stack's operator."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from chaos.setups import Json, host_address
from support import ROOT
from support.kube import run
from support.stack import overlaid, replaced_values

BASES = ["builtin", "claude-code", "codex"]


@dataclass(frozen=True)
class Release:
    sources: Path
    images: dict[str, str]

    @classmethod
    def build(cls, profile: str = "dev") -> "Release":
        built = json.loads(run(ROOT / "hack/dev/build-released", profile, seconds=2400).stdout)
        return cls(Path(built["sources"]), built["images"])

    @contextmanager
    def installed(self, changes: Json) -> Iterator[None]:
        """With its own chart, and the dev stack's values as they were then. This build comes back afterwards."""
        values = {"image": {"operator": self.images["operator"]}, "api": {"publicUrl": os.environ["UHP_URL"]}}
        for name in ["values.yaml", "providers/mock.yaml"]:
            values = overlaid(values, yaml.safe_load((self.sources / "hack/dev" / name).read_text()))
        values = overlaid(values, {"bases": {name: {"enabled": True, "image": self.images[name]} for name in BASES}})
        values = overlaid(overlaid(values, egress()), changes)
        with replaced_values(values, chart=self.sources / "charts/uhp-operator"):
            yield


def egress() -> Json:
    """The release's runners look the broker up by name, and this cluster's DNS is served by the node."""
    host = {"to": [{"ipBlock": {"cidr": f"{host_address()}/32"}}]}
    dns = {"ports": [{"port": 53, "protocol": protocol} for protocol in ["UDP", "TCP"]]}
    return {"networkPolicy": {"extraEgress": [host, dns]}}

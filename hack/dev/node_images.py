"""Loads the dev stack's images into the node's containerd, and removes outdated ones.

An image is a stem, which is large and rarely changes, plus one layer with this project's code.
The stem is imported once. Each later archive holds just the new layer, because containerd accepts
an OCI archive that leaves out blobs it already has.
"""

import argparse
import hashlib
import io
import json
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import Any

CLUSTER = Path(__file__).resolve().parents[1] / "cluster"
PREFIX = "localhost/uhp-"
OCI = "application/vnd.oci.image"


def cluster(*args: str, stdin: bytes = b"") -> bytes:
    return subprocess.run([CLUSTER, *args], input=stdin, stdout=subprocess.PIPE, check=True).stdout


def ctr(*args: str) -> bytes:
    return cluster("node-exec", "ctr", "-n", "k8s.io", *args)


def images() -> dict[str, str]:
    """The digest of every image on the node, by name."""
    rows = (line.split() for line in ctr("images", "ls").decode().splitlines()[1:])
    return {row[0]: row[2] for row in rows}


def read_blob(digest: str) -> dict[str, Any]:
    blob: dict[str, Any] = json.loads(ctr("content", "get", digest))
    return blob


def read_manifest(digest: str) -> dict[str, Any]:
    manifest = read_blob(digest)
    # An index from a local build lists the image first, then any attestations.
    return read_manifest(manifest["manifests"][0]["digest"]) if "manifests" in manifest else manifest


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def pack(files: dict[str, bytes]) -> bytes:
    """A tar archive that depends on nothing but the names and contents."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in sorted(files.items()):
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(data), 0o755
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def files_of(source: Path, folder: str) -> dict[str, bytes]:
    """Puts a folder, or a binary less its debug sections, into the folder."""
    target = f"{folder.strip('/')}/{source.name}"
    if source.is_dir():
        paths = (path for path in source.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
        return {f"{target}/{path.relative_to(source)}": path.read_bytes() for path in paths}
    with tempfile.TemporaryDirectory() as scratch:
        stripped = Path(scratch, source.name)
        subprocess.run(["strip", "-o", stripped, source], check=True)
        return {target: stripped.read_bytes()}


def thin_archive(name: str, stem_digest: str, layer: bytes) -> bytes:
    files = {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}

    def add(kind: str, data: bytes) -> dict[str, Any]:
        digest = sha256(data)
        files[f"blobs/sha256/{digest}"] = data
        return {"mediaType": f"{OCI}.{kind}", "digest": f"sha256:{digest}", "size": len(data)}

    stem = read_manifest(stem_digest)
    top = add("layer.v1.tar", layer)
    config = read_blob(stem["config"]["digest"])
    config["rootfs"]["diff_ids"].append(top["digest"])
    config.pop("history", None)
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{OCI}.manifest.v1+json",
        "config": add("config.v1+json", json.dumps(config).encode()),
        "layers": [*stem["layers"], top],
    }
    entry = add("manifest.v1+json", json.dumps(manifest).encode())
    entry["annotations"] = {"io.containerd.image.name": name}
    files["index.json"] = json.dumps({"schemaVersion": 2, "manifests": [entry]}).encode()
    return pack(files)


def stem_name(archive: Path) -> str:
    return "localhost/" + archive.stem.replace("@", ":")


def load(name: str, stem_archive: Path, sources: list[Path], folder: str) -> str:
    stem = stem_name(stem_archive)
    layer = pack({name: content for source in sources for name, content in files_of(source, folder).items()})
    image = f"{PREFIX}{name}:{sha256(stem.encode() + layer)[:16]}"
    present = images()
    if stem not in present:
        cluster("import", str(stem_archive))
        present = images()
    if image not in present:
        cluster("import", "-", stdin=thin_archive(image, present[stem], layer))
    return image


def prune(keep: list[str]) -> None:
    present = images()
    kept = {present[name] for name in keep}
    stale = {digest for name, digest in present.items() if name.startswith(PREFIX)} - kept
    # By digest, since containerd gives each image a second name, which would keep its layers.
    if names := [name for name, digest in present.items() if digest in stale]:
        ctr("images", "rm", *names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    loader = commands.add_parser("load", help="add SOURCES to the stem in FOLDER, and print the image's name")
    loader.add_argument("name")
    loader.add_argument("stem", type=Path, help="an archive from build-stem")
    loader.add_argument("folder")
    loader.add_argument("sources", type=Path, nargs="+")
    pruner = commands.add_parser("prune", help="remove the dev images other than these")
    pruner.add_argument("keep", nargs="+", help="names of images, and archives of stems")
    args = parser.parse_args()
    if args.command == "load":
        print(load(args.name, args.stem, args.sources, args.folder))
    else:
        prune([stem_name(Path(item)) if item.endswith(".tar") else item for item in args.keep])


if __name__ == "__main__":
    main()

"""The API behind Traefik, which takes its route from the chart's Ingress."""

import hashlib
import os
import ssl
import time

import httpx
import pytest

from storage_servers import free_ports
from support import ROOT, eventually
from support.kube import run
from support.stack import chart_values
from support.uhp import Uhp, answer, tool_output, whole, with_files

HOST = "uhp.example"
MEBIBYTE = 1 << 20

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def proxied(host_server):
    """A client of Traefik. All of its timeouts are the defaults."""
    run(ROOT / "hack/install-tools", "traefik", seconds=600)
    server, (port,) = host_server("traefik"), free_ports(1)
    options = [
        f"--entryPoints.traefik.address={server.address}:{server.port}",
        f"--entryPoints.secure.address=127.0.0.1:{port}",
        # As in Traefik's own chart.
        "--entryPoints.secure.http.tls",
        "--providers.kubernetesIngress",
        "--ping",
        "--global.checkNewVersion=false",
        "--global.sendAnonymousUsage=false",
    ]
    # Traefik makes up a certificate.
    tls = ssl.create_default_context()
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    values = {"ingress": {"enabled": True, "host": HOST}, "api": {"keepAliveSeconds": 15}}
    with chart_values(values), Uhp(os.environ["UHP_API_KEY"], transport=httpx.HTTPTransport(verify=tls)) as client:
        server.start(["traefik", *options], "/ping", {"KUBECONFIG": os.environ["KUBECONFIG"]})
        client.base_url, client.headers["Host"] = f"https://127.0.0.1:{port}", HOST
        eventually(lambda: client.get("/v1/harnesses").is_success)
        yield client


def test_a_stream_is_neither_buffered_nor_cut_in_a_long_silence(proxied):
    # Longer than Traefik's read timeout of 60 s, and its 90 s for idle connections.
    stream = proxied.run_streamed("MOCK:sh<<sleep 100>>")
    timed = [(time.monotonic(), event) for event in stream]
    assert answer(whole([event for _, event in timed]))
    called = next(at for at, event in timed if event["type"] == "response.function_call_arguments.done")
    assert timed[-1][0] - called > 95


def test_a_large_upload_arrives_whole(proxied):
    content = os.urandom(MEBIBYTE) * 300
    file = {"type": "input_file", "file_id": proxied.upload("big.bin", content)["id"]}
    response = proxied.run(with_files("MOCK:sh<<find . -name big.bin -exec sha256sum {} +>>", file))
    assert hashlib.sha256(content).hexdigest() in tool_output(response)

"""Usage: python3 -m network_policy API_SERVER_URL, on the node and in the cluster's state folder."""

import json
import socketserver
import ssl
import subprocess
import sys
import threading
import time
import traceback
import urllib.request

from network_policy.rules import Json, Pod, table

PATHS = {
    "pods": "api/v1/pods",
    "namespaces": "api/v1/namespaces",
    "policies": "apis/networking.k8s.io/v1/networkpolicies",
}


class Agent:
    def __init__(self, url: str) -> None:
        self.url = url
        self.tls = ssl.create_default_context(cafile="ca.crt")
        self.tls.load_cert_chain("admin.crt", "admin.key")
        self.changed = threading.Condition()
        # By kind, and then by UID.
        self.objects: dict[str, dict[str, Json]] = {kind: {} for kind in PATHS}
        # The UID of the Pod that each address was last given to.
        self.owners: dict[str, str] = {}
        self.applied = ""

    def pods(self) -> list[Pod]:
        about = (each["metadata"] for each in self.objects["namespaces"].values())
        namespaces = {metadata["name"]: metadata["labels"] for metadata in about}
        pods = []
        for address, uid in self.owners.items():
            if pod := self.objects["pods"].get(uid):
                name, labels = pod["metadata"]["namespace"], pod["metadata"].get("labels", {})
                ports = (port for container in pod["spec"]["containers"] for port in container.get("ports", []))
                named = {(port.get("name"), port["protocol"]): port["containerPort"] for port in ports}
                pods.append(Pod(name, labels, namespaces.get(name, {}), address, named))
        return pods

    def apply(self) -> None:
        """The caller holds the lock."""
        wanted = table(list(self.objects["policies"].values()), self.pods())
        if wanted != self.applied:
            subprocess.run(["iptables-restore"], input=wanted, text=True, check=True)
            self.applied = wanted
        self.changed.notify_all()

    def admit(self, uid: str, address: str) -> bool:
        with self.changed:
            self.owners[address] = uid
            is_known = self.changed.wait_for(lambda: uid in self.objects["pods"], timeout=30)
            self.apply()
            return is_known

    def watch(self, kind: str) -> None:
        url = f"{self.url}/{PATHS[kind]}"
        with urllib.request.urlopen(url, context=self.tls) as answer:
            listed = json.load(answer)
        with self.changed:
            self.objects[kind] = {each["metadata"]["uid"]: each for each in listed["items"]}
            self.apply()
        url += f"?watch=1&resourceVersion={listed['metadata']['resourceVersion']}"
        with urllib.request.urlopen(url, context=self.tls) as answer:
            for event in map(json.loads, answer):
                if event["type"] != "ERROR":
                    self.note(kind, event)

    def note(self, kind: str, event: Json) -> None:
        new = event["object"]
        with self.changed:
            old = self.objects[kind].pop(new["metadata"]["uid"], None)
            if event["type"] != "DELETED":
                self.objects[kind][new["metadata"]["uid"]] = new
            # Most of a Pod's changes are to its status, which no rule depends on.
            is_same = old and old["metadata"].get("labels") == new["metadata"].get("labels")
            if not (kind == "pods" and event["type"] == "MODIFIED" and is_same):
                self.apply()

    def follow(self, kind: str) -> None:
        while True:
            # Tests kill the API server, in the middle of any answer.
            try:
                self.watch(kind)
            except Exception:
                traceback.print_exc()
            time.sleep(0.5)


def main() -> None:
    agent = Agent(sys.argv[1])

    class Admission(socketserver.StreamRequestHandler):
        """Answers cni-plugin, which holds a Pod back until its rules are in force."""

        def handle(self) -> None:
            if agent.admit(*self.rfile.readline().decode().split()):
                self.wfile.write(b"enforced\n")

    for kind in PATHS:
        threading.Thread(target=agent.follow, args=[kind], daemon=True).start()
    socketserver.ThreadingUnixStreamServer.request_queue_size = 128
    socketserver.ThreadingUnixStreamServer("network-policy.sock", Admission).serve_forever()


if __name__ == "__main__":
    main()

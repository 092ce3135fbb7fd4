"""A private CA, and a proxy that wants a password. `GET /certificate` issues another certificate."""

import base64
import contextlib
import datetime
import select
import socket
import ssl
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from mock_model.stand_ins.web import LOG, Reply, Route

TLS_PORT = 8443
PEM = serialization.Encoding.PEM
CA_KEY = ec.generate_private_key(ec.SECP256R1())


def certify(key: ec.EllipticCurvePrivateKey, name: str, extension: x509.ExtensionType) -> str:
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    issuer, subject = x509.Name.from_rfc4514_string("CN=corp"), x509.Name.from_rfc4514_string(f"CN={name}")
    builder = x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + 365 * day
    )
    return builder.add_extension(extension, critical=False).sign(CA_KEY, hashes.SHA256()).public_bytes(PEM).decode()


CA = certify(CA_KEY, "corp", x509.BasicConstraints(ca=True, path_length=None))


def certificate() -> dict[str, str]:
    key = ec.generate_private_key(ec.SECP256R1())
    private = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()).decode()
    names = x509.SubjectAlternativeName([x509.DNSName("*.corp.test")])
    return {"ca.crt": CA, "tls.crt": certify(key, "server", names), "tls.key": private}


def tls_context() -> ssl.SSLContext:
    issued, file, context = certificate(), Path("/tmp/server.pem"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    file.write_text(issued["tls.crt"] + issued["tls.key"])
    context.load_cert_chain(file)
    return context


class Proxy(BaseHTTPRequestHandler):
    def do_CONNECT(self) -> None:
        if self.headers.get("proxy-authorization") != f"Basic {base64.b64encode(b'user:password').decode()}":
            return self.send_error(407)
        if not self.path.endswith(".corp.test:443"):
            return self.send_error(403)
        LOG.append({"proxied": self.path})
        with socket.create_connection(("127.0.0.1", TLS_PORT)) as far, contextlib.suppress(ConnectionError):
            self.send_response(200)
            self.end_headers()
            other = {self.connection: far, far: self.connection}
            while (ready := select.select(list(other), [], [], 60)[0]) and (data := ready[0].recv(65536)):
                other[ready[0]].sendall(data)
        return None


def proxy() -> ThreadingHTTPServer:
    return ThreadingHTTPServer(("0.0.0.0", 3128), Proxy)


ROUTES: list[Route] = [("GET /certificate", lambda _: Reply(certificate()))]

"""Starts the three servers. The key comes from MOCK_MODEL_KEY."""

import threading

from mock_model.stand_ins import clouds, corporate, forge, oidc, registries
from mock_model.stand_ins.web import server

ROUTES = [*oidc.ROUTES, *forge.ROUTES, *registries.ROUTES, *clouds.ROUTES, *corporate.ROUTES]

secure = server(corporate.TLS_PORT, ROUTES)
secure.socket = corporate.tls_context().wrap_socket(secure.socket, server_side=True, do_handshake_on_connect=False)
for other in (secure, corporate.proxy()):
    threading.Thread(target=other.serve_forever, daemon=True).start()
server(8082, ROUTES).serve_forever()

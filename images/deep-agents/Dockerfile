ARG TOOLBOX_IMAGE=localhost/uhp-toolbox:local

FROM $TOOLBOX_IMAGE AS download
ARG DEEP_AGENTS_CODE_VERSION=0.2.2
# Its ACP server allows any later version of this library, and fails to import 1.2.
ARG ACP_LIBRARY_VERSION=0.12.1
# Deep Agents Code needs a newer Python than Debian 12 has, so it gets its own, from conda-forge.
# Unchecked hashes keep the bytecode valid when a copy of the folder changes its file times.
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export PIP_CERT=/run/secrets/ca-bundle SSL_CERT_FILE=/run/secrets/ca-bundle; fi \
 && export HOME=/tmp/home \
 && python3 -m venv /tmp/tools \
 && /tmp/tools/bin/pip install --quiet --no-cache-dir py-rattler==0.30.0 \
 && /tmp/tools/bin/python -c 'import asyncio, os, rattler; \
      packages = asyncio.run(rattler.solve(["conda-forge"], ["python 3.14.*", "pip"], virtual_packages=rattler.VirtualPackage.detect())); \
      asyncio.run(rattler.install(packages, "/opt/harness/python", show_progress=False)); os._exit(0)' \
 && cd /opt/harness/python \
 && bin/python -m pip install --quiet --root-user-action ignore --no-cache-dir --no-compile \
      "deepagents-code==$DEEP_AGENTS_CODE_VERSION" "agent-client-protocol==$ACP_LIBRARY_VERSION" \
 && rm -rf conda-meta include man share lib/*.a lib/python3.14/idlelib \
 && bin/python -m compileall -q -f -j 0 --invalidation-mode unchecked-hash lib/python3.14 \
 && mkdir ../bin \
 && ln -s ../python/bin/dcode ../bin/dcode \
 && rm -r /tmp/tools /tmp/home

FROM $TOOLBOX_IMAGE AS stem
COPY --from=download /opt/harness /opt/harness
USER 10001
ENTRYPOINT ["/usr/local/bin/uhp-runner"]

FROM stem
COPY --from=binaries uhp-runner /usr/local/bin/uhp-runner
COPY --from=binaries licenses /usr/share/doc/uhp-operator

ARG TOOLBOX_IMAGE=localhost/uhp-toolbox:local

FROM $TOOLBOX_IMAGE AS download
ARG FAST_AGENT_VERSION=0.10.48
# fast-agent needs a newer Python than Debian 12 has, so it gets its own, from conda-forge.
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
 && bin/python -m pip install --quiet --root-user-action ignore --no-cache-dir --no-compile "fast-agent-mcp==$FAST_AGENT_VERSION" \
 && rm -rf conda-meta include man share lib/*.a lib/python3.14/idlelib \
 && bin/python -m compileall -q -f -j 0 --invalidation-mode unchecked-hash lib/python3.14 \
 && mkdir ../bin \
 && ln -s ../python/bin/fast-agent-acp ../bin/fast-agent-acp \
 && rm -r /tmp/tools /tmp/home

FROM $TOOLBOX_IMAGE AS stem
COPY --from=download /opt/harness /opt/harness
USER 10001
ENTRYPOINT ["/usr/local/bin/uhp-runner"]

FROM stem
COPY --from=binaries uhp-runner /usr/local/bin/uhp-runner
COPY --from=binaries licenses /usr/share/doc/uhp-operator

ARG TOOLBOX_IMAGE=localhost/uhp-toolbox:local

FROM $TOOLBOX_IMAGE AS download
ARG HERMES_VERSION=0.19.0
# Unchecked hashes keep the bytecode valid when a copy of the folder changes its file times.
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export PIP_CERT=/run/secrets/ca-bundle; fi \
 && python3 -m venv --without-pip /opt/harness \
 && python3 -m venv /tmp/pip \
 && /tmp/pip/bin/pip --python /opt/harness/bin/python install --quiet --no-cache-dir --no-compile \
      "hermes-agent[acp,mcp,anthropic]==$HERMES_VERSION" \
 && /opt/harness/bin/python -m compileall -q -j 0 --invalidation-mode unchecked-hash /opt/harness/lib \
 && rm -r /tmp/pip

FROM $TOOLBOX_IMAGE AS stem
COPY --from=download /opt/harness /opt/harness
USER 10001
ENTRYPOINT ["/usr/local/bin/uhp-runner"]

FROM stem
COPY --from=binaries uhp-runner /usr/local/bin/uhp-runner
COPY --from=binaries licenses /usr/share/doc/uhp-operator

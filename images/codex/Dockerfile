ARG TOOLBOX_IMAGE=localhost/uhp-toolbox:local

FROM $TOOLBOX_IMAGE AS download
ARG CODEX_VERSION=0.177.3
WORKDIR /download
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export NODE_EXTRA_CA_CERTS=/run/secrets/ca-bundle; fi \
 && npm pack --loglevel=error --cache /tmp/npm "@openai/codex@$CODEX_VERSION-linux-$(node -p process.arch)" \
 && tar -xzf ./*.tgz --no-same-owner \
 && mv package/vendor/* codex \
 && find package -maxdepth 1 -type f -exec install -D -m 644 -t codex/doc {} + \
 && rm -r ./*.tgz /tmp/npm

FROM $TOOLBOX_IMAGE AS stem
# The whole folder, because codex looks for its helper programs beside itself.
COPY --from=download /download/codex /opt/harness
USER 10001
ENTRYPOINT ["/usr/local/bin/uhp-runner"]

FROM stem
COPY --from=binaries uhp-runner /usr/local/bin/uhp-runner
COPY --from=binaries licenses /usr/share/doc/uhp-operator

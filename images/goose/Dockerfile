ARG TOOLBOX_IMAGE=localhost/uhp-toolbox:local

FROM $TOOLBOX_IMAGE AS download
ARG GOOSE_VERSION=1.50.0
WORKDIR /download
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export NODE_EXTRA_CA_CERTS=/run/secrets/ca-bundle; fi \
 && npm pack --loglevel=error --cache /tmp/npm "@aaif/goose-binary-linux-$(node -p process.arch)@$GOOSE_VERSION" \
 && tar -xzf ./*.tgz --no-same-owner \
 && install -D package/bin/goose /opt/harness/bin/goose \
 && find package -maxdepth 1 -type f -exec install -D -m 644 -t /opt/harness/doc {} + \
 && rm -r ./*.tgz /tmp/npm

FROM $TOOLBOX_IMAGE AS stem
COPY --from=download /opt/harness /opt/harness
USER 10001
ENTRYPOINT ["/usr/local/bin/uhp-runner"]

FROM stem
COPY --from=binaries uhp-runner /usr/local/bin/uhp-runner
COPY --from=binaries licenses /usr/share/doc/uhp-operator

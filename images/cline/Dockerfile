ARG TOOLBOX_IMAGE=localhost/uhp-toolbox:local

FROM $TOOLBOX_IMAGE AS download
ARG CLINE_VERSION=3.0.76
WORKDIR /download
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export NODE_EXTRA_CA_CERTS=/run/secrets/ca-bundle; fi \
 && npm pack --loglevel=error --cache /tmp/npm "@cline/cli-linux-$(node -p process.arch)@$CLINE_VERSION" \
 && tar -xzf ./*.tgz --no-same-owner \
 && mv package /opt/harness \
 && rm -r ./*.tgz /tmp/npm

FROM $TOOLBOX_IMAGE AS stem
COPY --from=download /opt/harness /opt/harness
USER 10001
ENTRYPOINT ["/usr/local/bin/uhp-runner"]

FROM stem
COPY --from=binaries uhp-runner /usr/local/bin/uhp-runner
COPY --from=binaries licenses /usr/share/doc/uhp-operator

# Claude Code may not be redistributed: keep this image in a private registry.
ARG TOOLBOX_IMAGE=localhost/uhp-toolbox:local

FROM $TOOLBOX_IMAGE AS download
ARG CLAUDE_CODE_VERSION=2.1.358
WORKDIR /download
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export NODE_EXTRA_CA_CERTS=/run/secrets/ca-bundle; fi \
 && npm pack --loglevel=error --cache /tmp/npm "@anthropic-ai/claude-code-linux-$(node -p process.arch)@$CLAUDE_CODE_VERSION" \
 && tar -xzf ./*.tgz --no-same-owner \
 && chmod 755 package/claude \
 && rm -r ./*.tgz /tmp/npm

FROM $TOOLBOX_IMAGE AS stem
COPY --from=download /download/package /opt/harness/bin
USER 10001
ENTRYPOINT ["/usr/local/bin/uhp-runner"]

FROM stem
COPY --from=binaries uhp-runner /usr/local/bin/uhp-runner
COPY --from=binaries licenses /usr/share/doc/uhp-operator

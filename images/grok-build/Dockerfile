ARG TOOLBOX_IMAGE=localhost/uhp-toolbox:local

FROM $TOOLBOX_IMAGE AS download
ARG GROK_BUILD_VERSION=1.0.41
WORKDIR /download
# The package holds the program compressed, and its launcher would unpack it into every session's home folder.
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export NODE_EXTRA_CA_CERTS=/run/secrets/ca-bundle; fi \
 && npm pack --loglevel=error --cache /tmp/npm "@xai-official/grok-linux-$(node -p process.arch)@$GROK_BUILD_VERSION" \
 && tar -xzf ./*.tgz --no-same-owner \
 && mv package /opt/harness \
 && cd /opt/harness/bin \
 && node -e 'fs.writeFileSync("grok", zlib.brotliDecompressSync(fs.readFileSync("grok.br")), {mode: 0o755})' \
 && rm -r grok.br /download/*.tgz /tmp/npm

FROM $TOOLBOX_IMAGE AS stem
COPY --from=download /opt/harness /opt/harness
USER 10001
ENTRYPOINT ["/usr/local/bin/uhp-runner"]

FROM stem
COPY --from=binaries uhp-runner /usr/local/bin/uhp-runner
COPY --from=binaries licenses /usr/share/doc/uhp-operator

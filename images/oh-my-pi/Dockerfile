ARG TOOLBOX_IMAGE=localhost/uhp-toolbox:local

FROM $TOOLBOX_IMAGE AS download
ARG OH_MY_PI_VERSION=18.2.3
# Pins the dependencies too. Move it forward with the version.
ARG PUBLISHED_BEFORE=2026-12-29
ARG BUN_VERSION=1.5.0
WORKDIR /download
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export NODE_EXTRA_CA_CERTS=/run/secrets/ca-bundle; fi \
 && npm install --prefix /opt/harness --loglevel=error --cache /tmp/npm --ignore-scripts --omit=optional \
      --before "$PUBLISHED_BEFORE" \
      "@oh-my-pi/pi-coding-agent@$OH_MY_PI_VERSION" "@oh-my-pi/pi-natives-linux-$(node -p process.arch)@$OH_MY_PI_VERSION" \
 && npm pack --loglevel=error --cache /tmp/npm "@oven/bun-linux-$(node -p process.arch | sed s/arm64/aarch64/)@$BUN_VERSION" \
 && tar -xzf ./*.tgz --no-same-owner \
 && install -D package/bin/bun /opt/harness/bin/bun \
 && rm -r ./*.tgz /tmp/npm
# It gives MCP servers a fixed 250 ms, and then starts the turn without their tools. This makes it 30 s.
RUN cli=/opt/harness/node_modules/@oh-my-pi/pi-coding-agent/dist/cli.js \
 && sed -i -E 's/(\.tracked\.promise\)\),[[:alnum:]$_]+\()[[:alnum:]$_]+\)\]/\130000)]/' "$cli" \
 && grep -qE '\.tracked\.promise\)\),[[:alnum:]$_]+\(30000\)\]' "$cli"

FROM $TOOLBOX_IMAGE AS stem
COPY --from=download /opt/harness /opt/harness
USER 10001
ENTRYPOINT ["/usr/local/bin/uhp-runner"]

FROM stem
COPY --from=binaries uhp-runner /usr/local/bin/uhp-runner
COPY --from=binaries licenses /usr/share/doc/uhp-operator

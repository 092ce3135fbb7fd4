ARG TOOLBOX_IMAGE=localhost/uhp-toolbox:local

FROM $TOOLBOX_IMAGE AS download
ARG QWEN_CODE_VERSION=0.24.4
# Pins the dependencies too. Move it forward with the version.
ARG PUBLISHED_BEFORE=2026-12-29
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export NODE_EXTRA_CA_CERTS=/run/secrets/ca-bundle; fi \
 && npm install --global --prefix /opt/harness --loglevel=error --cache /tmp/npm --ignore-scripts \
      --before "$PUBLISHED_BEFORE" "@qwen-code/qwen-code@$QWEN_CODE_VERSION" \
 && find /opt/harness -type f \( -name '*.map' -o -name '*.d.ts' -o -name '*.d.[cm]ts' \) -delete \
 && cd /opt/harness/lib/node_modules/@qwen-code/qwen-code \
 && rm -r web-shell vendor/ripgrep/*-darwin vendor/ripgrep/*-win32 \
 && chmod 755 vendor/ripgrep/*/rg \
 && rm -r /tmp/npm
# It would run a call that the model writes as text, which no tool policy sees.
RUN cd /opt/harness/lib/node_modules/@qwen-code/qwen-code/chunks \
 && file=$(grep -lF '&& containsXmlToolCalls(contentText))' ./*.js) \
 && sed -i 's/&& containsXmlToolCalls(contentText))/\&\& false)/' "$file"

FROM $TOOLBOX_IMAGE AS stem
COPY --from=download /opt/harness /opt/harness
USER 10001
ENTRYPOINT ["/usr/local/bin/uhp-runner"]

FROM stem
COPY --from=binaries uhp-runner /usr/local/bin/uhp-runner
COPY --from=binaries licenses /usr/share/doc/uhp-operator

ARG TOOLBOX_IMAGE=localhost/uhp-toolbox:local

FROM $TOOLBOX_IMAGE AS download
ARG KIMI_CODE_VERSION=2.1.0
# Pins the dependencies too. Move it forward with the version.
ARG PUBLISHED_BEFORE=2026-12-29
# kimi downloads ripgrep at run time unless it is on the PATH.
RUN apt-get update -qq \
 && apt-get install -qq --no-install-recommends ripgrep \
 && install -D /usr/bin/rg /opt/harness/tools/rg \
 && apt-get download -qq ripgrep \
 && dpkg-deb --fsys-tarfile ripgrep_*.deb | tar -xO ./usr/share/doc/ripgrep/copyright >/opt/harness/tools/rg.copyright \
 && mkdir -p /opt/harness/bin \
 && printf '#!/bin/sh\nPATH=$PATH:/opt/harness/tools exec /opt/harness/kimi/bin/kimi "$@"\n' >/opt/harness/bin/kimi \
 && chmod 755 /opt/harness/bin/kimi
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export NODE_EXTRA_CA_CERTS=/run/secrets/ca-bundle; fi \
 && npm install --global --prefix /opt/harness/kimi --loglevel=error --cache /tmp/npm --ignore-scripts --omit=optional \
      --before "$PUBLISHED_BEFORE" "@moonshot-ai/kimi-code@$KIMI_CODE_VERSION" \
 && cd /opt/harness/kimi/lib/node_modules/@moonshot-ai/kimi-code \
 && rm -rf dist-web node_modules/node-pty/prebuilds/win32-* /tmp/npm

FROM $TOOLBOX_IMAGE AS stem
COPY --from=download /opt/harness /opt/harness
USER 10001
ENTRYPOINT ["/usr/local/bin/uhp-runner"]

FROM stem
COPY --from=binaries uhp-runner /usr/local/bin/uhp-runner
COPY --from=binaries licenses /usr/share/doc/uhp-operator

ARG TOOLBOX_IMAGE=localhost/uhp-toolbox:local

FROM $TOOLBOX_IMAGE AS download
ARG OPENCODE_VERSION=1.19.5
WORKDIR /download
# opencode downloads ripgrep at run time unless it is on the PATH.
RUN apt-get update -qq \
 && apt-get install -qq --no-install-recommends ripgrep \
 && install -D /usr/bin/rg /opt/harness/tools/rg \
 && apt-get download -qq ripgrep \
 && dpkg-deb --fsys-tarfile ripgrep_*.deb | tar -xO ./usr/share/doc/ripgrep/copyright >/opt/harness/tools/rg.copyright \
 && mkdir -p /opt/harness/bin \
 && printf '#!/bin/sh\nPATH=$PATH:/opt/harness/tools exec /opt/harness/opencode/bin/opencode "$@"\n' >/opt/harness/bin/opencode \
 && chmod 755 /opt/harness/bin/opencode
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export NODE_EXTRA_CA_CERTS=/run/secrets/ca-bundle; fi \
 && npm pack --loglevel=error --cache /tmp/npm "opencode-linux-$(node -p process.arch)@$OPENCODE_VERSION" \
 && tar -xzf ./*.tgz --no-same-owner \
 && chmod 755 package/bin/opencode \
 && mv package /opt/harness/opencode \
 && rm -r ./*.tgz /tmp/npm

FROM $TOOLBOX_IMAGE AS stem
COPY --from=download /opt/harness /opt/harness
USER 10001
ENTRYPOINT ["/usr/local/bin/uhp-runner"]

FROM stem
COPY --from=binaries uhp-runner /usr/local/bin/uhp-runner
COPY --from=binaries licenses /usr/share/doc/uhp-operator

ARG TOOLBOX_IMAGE=localhost/uhp-toolbox:local

FROM $TOOLBOX_IMAGE AS download
ARG KILO_CODE_VERSION=7.7.9
WORKDIR /download
# kilo downloads ripgrep at run time unless it is on the PATH.
RUN apt-get update -qq \
 && apt-get install -qq --no-install-recommends ripgrep \
 && install -D /usr/bin/rg /opt/harness/tools/rg \
 && apt-get download -qq ripgrep \
 && dpkg-deb --fsys-tarfile ripgrep_*.deb | tar -xO ./usr/share/doc/ripgrep/copyright >/opt/harness/tools/rg.copyright \
 && mkdir -p /opt/harness/bin \
 && printf '#!/bin/sh\nPATH=$PATH:/opt/harness/tools exec /opt/harness/kilo/bin/kilo "$@"\n' >/opt/harness/bin/kilo \
 && chmod 755 /opt/harness/bin/kilo
# The whole folder but its web console, because kilo looks for its parsers beside itself.
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export NODE_EXTRA_CA_CERTS=/run/secrets/ca-bundle; fi \
 && npm pack --loglevel=error --cache /tmp/npm "@kilocode/cli-linux-$(node -p process.arch)@$KILO_CODE_VERSION" \
 && tar -xzf ./*.tgz --no-same-owner \
 && rm -r package/bin/console \
 && chmod 755 package/bin/kilo \
 && mv package /opt/harness/kilo \
 && rm -r ./*.tgz /tmp/npm

FROM $TOOLBOX_IMAGE AS stem
COPY --from=download /opt/harness /opt/harness
USER 10001
ENTRYPOINT ["/usr/local/bin/uhp-runner"]

FROM stem
COPY --from=binaries uhp-runner /usr/local/bin/uhp-runner
COPY --from=binaries licenses /usr/share/doc/uhp-operator

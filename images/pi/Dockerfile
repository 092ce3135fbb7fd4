ARG TOOLBOX_IMAGE=localhost/uhp-toolbox:local

FROM $TOOLBOX_IMAGE AS download
ARG PI_VERSION=1.10.0
# Pins the dependencies too. Move it forward with the version.
ARG PUBLISHED_BEFORE=2026-12-29
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export NODE_EXTRA_CA_CERTS=/run/secrets/ca-bundle; fi \
 && npm install --global --prefix /opt/harness --loglevel=error --cache /tmp/npm --ignore-scripts \
      --before "$PUBLISHED_BEFORE" "@earendil-works/pi-coding-agent@$PI_VERSION" \
 && find /opt/harness -type f \( -name '*.map' -o -name '*.d.ts' -o -name '*.d.[cm]ts' \) -delete \
 && rm -r /tmp/npm

FROM $TOOLBOX_IMAGE AS stem
COPY --from=download /opt/harness /opt/harness
USER 10001
ENTRYPOINT ["/usr/local/bin/uhp-runner"]

FROM stem
COPY --from=binaries uhp-runner /usr/local/bin/uhp-runner
COPY --from=binaries licenses /usr/share/doc/uhp-operator

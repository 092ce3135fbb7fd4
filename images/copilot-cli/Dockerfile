ARG TOOLBOX_IMAGE=localhost/uhp-toolbox:local

FROM $TOOLBOX_IMAGE AS download
ARG COPILOT_CLI_VERSION=1.0.102
WORKDIR /download
# On its first start the program unpacks 230 MB into the home folder, which every checkpoint would then hold.
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export NODE_EXTRA_CA_CERTS=/run/secrets/ca-bundle; fi \
 && npm pack --loglevel=error --cache /tmp/npm "@github/copilot-linux-$(node -p process.arch)@$COPILOT_CLI_VERSION" \
 && tar -xzf ./*.tgz --no-same-owner \
 && mkdir /opt/harness \
 && mv package /opt/harness/bin \
 && HOME=/tmp/home /opt/harness/bin/copilot --no-auto-update help >/dev/null \
 && mv /tmp/home/.cache/copilot/pkg/linux-*/"$COPILOT_CLI_VERSION" /opt/harness/copilot \
 && chmod -R a+rX /opt/harness/copilot \
 && rm -r /tmp/home ./*.tgz /tmp/npm

FROM $TOOLBOX_IMAGE AS stem
COPY --from=download /opt/harness /opt/harness
USER 10001
ENTRYPOINT ["/usr/local/bin/uhp-runner"]

FROM stem
COPY --from=binaries uhp-runner /usr/local/bin/uhp-runner
COPY --from=binaries licenses /usr/share/doc/uhp-operator

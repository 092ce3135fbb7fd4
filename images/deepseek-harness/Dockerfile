ARG TOOLBOX_IMAGE=localhost/uhp-toolbox:local

FROM $TOOLBOX_IMAGE AS download
ARG DEEPSEEK_HARNESS_VERSION=0.2.1rc2
# The wheel's own command only starts the program that it holds, so the base needs no Python.
RUN --mount=type=secret,id=ca-bundle \
    if [ -s /run/secrets/ca-bundle ]; then export PIP_CERT=/run/secrets/ca-bundle; fi \
 && python3 -m pip install --quiet --root-user-action ignore --no-cache-dir --no-compile --target /opt/harness/dsh \
      "deepseek-harness-runtime-bin==$DEEPSEEK_HARNESS_VERSION" \
 && mkdir /opt/harness/bin \
 && ln -rs "/opt/harness/dsh/deepseek_harness_runtime/runtime/deepseek-harness-sdk-runtime-linux-$(node -p process.arch)" \
      /opt/harness/bin/dsh

FROM $TOOLBOX_IMAGE AS stem
COPY --from=download /opt/harness /opt/harness
USER 10001
ENTRYPOINT ["/usr/local/bin/uhp-runner"]

FROM stem
COPY --from=binaries uhp-runner /usr/local/bin/uhp-runner
COPY --from=binaries licenses /usr/share/doc/uhp-operator

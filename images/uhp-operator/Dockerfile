ARG DEBIAN_IMAGE=debian:12-slim

FROM $DEBIAN_IMAGE AS certificates
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates

FROM scratch AS stem
COPY --from=certificates /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
ENV PATH=/usr/local/bin
# Or glibc keeps the freed buffers of blobs, in an arena for each thread.
ENV MALLOC_MMAP_THRESHOLD_=1048576
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/uhp-operator"]

FROM stem
COPY --from=binaries uhp-operator /usr/local/bin/uhp-operator
# For bases whose own image lacks it.
COPY --from=binaries uhp-runner /usr/local/bin/uhp-runner
COPY --from=binaries uhpctl /usr/local/bin/uhpctl
COPY --from=binaries licenses /usr/share/doc/uhp-operator

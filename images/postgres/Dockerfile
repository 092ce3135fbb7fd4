# For tests alone: Debian's PostgreSQL, to run as a service beside an agent.
ARG TOOLBOX_IMAGE=localhost/uhp-toolbox:local

FROM $TOOLBOX_IMAGE AS stem
RUN mkdir -p /etc/postgresql-common \
 && echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.conf \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-confold postgresql-15 \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/*.bin /var/cache/apt/archives/*.deb
ENV PATH=/usr/lib/postgresql/15/bin:$PATH PGDATA=/var/lib/postgresql/data/pgdata
USER 10001
# It trusts every connection from inside its Pod, and takes no others.
CMD ["sh", "-ec", "[ -e $PGDATA/PG_VERSION ] || initdb --username postgres --auth trust --no-sync; exec postgres -h 127.0.0.1 -k /tmp -F"]

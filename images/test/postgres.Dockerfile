# A database server. Like the official image, it declares a volume, starts as root and steps down.
ARG BASE=debian:bookworm-slim
FROM ${BASE}

# A slim base has no folders for manual pages, and the client's package needs them.
RUN mkdir -p /usr/share/man/man1 /usr/share/man/man7 \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends postgresql \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb \
 && ln -s /usr/lib/postgresql/*/bin/initdb /usr/lib/postgresql/*/bin/postgres /usr/local/bin

ENV PGDATA=/data
VOLUME /data
CMD chown postgres /data \
 && exec setpriv --reuid postgres --regid postgres --init-groups \
        sh -c 'initdb --no-sync --auth trust --username "$POSTGRES_USER" && exec postgres -F'

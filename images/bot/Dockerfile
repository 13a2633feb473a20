# The review bot: jverify, git and the docker CLI. Its context is the repository's root.
#
# Each step adds only what its base lacks, so bases that have everything need no network.

# An image with cargo and a C compiler, or with jverify in /usr/local/bin.
ARG BUILDER=rust:1-bookworm
# An image with docker in /usr/local/bin, which builds the images that recipes ask for.
ARG DOCKER_CLI=docker:cli
# A Debian image, no older than the builder's.
ARG BASE=debian:bookworm-slim

FROM ${BUILDER} AS builder
COPY . /source
RUN [ -x /usr/local/bin/jverify ] || cargo install --locked --root /usr/local --path /source

FROM ${DOCKER_CLI} AS cli
# Newer versions build through a plugin.
RUN mkdir -p /usr/local/libexec/docker

FROM ${BASE}
RUN set -eu; \
    if command -v curl && command -v git && command -v git-lfs; then exit 0; fi; \
    apt-get update; \
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates curl git git-lfs; \
    rm -rf /var/lib/apt/lists/*
COPY --from=cli /usr/local/libexec/docker /usr/local/libexec/docker
COPY --from=cli /usr/local/bin/docker /usr/local/bin/
COPY --from=builder /usr/local/bin/jverify /usr/local/bin/

ENV HOME=/tmp
ENTRYPOINT ["jverify"]
CMD ["bot", "serve"]

# The helper that puts a network fence around a sandbox. It needs only sh and nft.
#
# jverify embeds this file, and builds it the first time that a sandbox is fenced.
ARG FENCE_BASE=debian:bookworm-slim
FROM ${FENCE_BASE}

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends nftables \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb

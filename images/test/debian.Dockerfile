# An everyday build image.
ARG BASE=debian:bookworm-slim
FROM ${BASE}

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates curl gcc git libc6-dev make procps python3 \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb

CMD ["bash"]

# Three real docs generators, and a browser to load their pages in.
ARG BASE=jverify-test/debian
FROM ${BASE}

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        chromium hugo mkdocs python3-sphinx \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb

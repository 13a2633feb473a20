# The least that jverify accepts: no bash, no git, and settings that trip a careless `docker run`.
ARG BASE=busybox:stable
FROM ${BASE}

# Shows whether the image's PATH survives, and whether a built `app` is ahead of it.
RUN mkdir -p /opt/image/bin \
 && printf '#!/bin/sh\necho "the image'\''s app"\n' >/opt/image/bin/app \
 && chmod 755 /opt/image/bin/app
ENV PATH=/opt/image/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

ENTRYPOINT ["/bin/false"]

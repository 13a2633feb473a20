# Toolchain folders as the official rust and golang images have them: outside HOME, named by
# variables, and writable by everyone.
ARG BASE=jverify-test/debian
ARG RUST=rust:1-slim-bookworm
FROM ${RUST} AS rust
FROM ${BASE}

COPY --from=rust /usr/local/cargo /usr/local/cargo
COPY --from=rust /usr/local/rustup /usr/local/rustup
ENV CARGO_HOME=/usr/local/cargo \
    RUSTUP_HOME=/usr/local/rustup \
    GOPATH=/go \
    PATH=/go/bin:/usr/local/cargo/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

# COPY keeps the modes of a folder's contents, but not the folder's own.
RUN chmod a+w "$CARGO_HOME" "$RUSTUP_HOME" \
 && mkdir -p /go/bin /go/src \
 && chmod -R 1777 /go \
 && cargo --version

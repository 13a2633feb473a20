# The sandbox for a recipe that names no image: Rust with clippy, rustfmt and cargo-nextest, bun, git,
# a C compiler, make, python3 and bash.
#
# jverify embeds this file and builds it with an empty context, on the classic builder too. Each step
# adds only what BASE lacks, so a base that has everything needs no network.

# A Debian or Ubuntu image with cargo on its PATH, usable by every user.
ARG BASE=rust:1
# An image that has /usr/local/bin/bun.
ARG BUN=oven/bun:1-slim

FROM ${BUN} AS bun
FROM ${BASE}
USER root

RUN set -eu; \
    command -v cargo >/dev/null || { echo "BASE must have cargo on its PATH" >&2; exit 1; }; \
    missing=; \
    for pair in bash:bash cc:gcc curl:curl git:git make:make python3:python3; do \
        command -v "${pair%:*}" >/dev/null || missing="$missing ${pair#*:}"; \
    done; \
    [ -e /usr/include/stdio.h ] || missing="$missing libc6-dev"; \
    [ -e /etc/ssl/certs/ca-certificates.crt ] || missing="$missing ca-certificates"; \
    if [ -n "$missing" ]; then \
        apt-get update; \
        DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $missing; \
        rm -rf /var/lib/apt/lists/*; \
    fi

# The official image has rustup's minimal profile. Any user may add a component or a toolchain later,
# as a rust-toolchain.toml does; only new files change mode, since a changed file is stored twice.
RUN set -eu; \
    if ! { cargo clippy --version && cargo fmt --version; } >/dev/null 2>&1; then \
        rustup component add clippy rustfmt; \
        find "$(rustup show home)" ! -type l ! -perm -o+w -exec chmod a+w {} +; \
    fi

# The makers' own build takes seconds. Compiling takes minutes, but needs only what cargo needs.
RUN set -eu; \
    if cargo nextest --version >/dev/null 2>&1; then exit 0; fi; \
    case "$(uname -m)" in \
        x86_64) platform=linux ;; \
        aarch64) platform=linux-arm ;; \
        *) platform= ;; \
    esac; \
    if [ -n "$platform" ] \
        && curl -fsSL --connect-timeout 10 --retry 2 -o /tmp/nextest.tar.gz "https://get.nexte.st/latest/$platform"; then \
        tar -xzf /tmp/nextest.tar.gz --no-same-owner -C /usr/local/bin cargo-nextest; \
    else \
        CARGO_HOME=/tmp/nextest cargo install --locked --no-track --root /usr/local cargo-nextest; \
    fi; \
    rm -rf /tmp/nextest /tmp/nextest.tar.gz; \
    cargo nextest --version

# The whole prefix, because some builds of bun keep libraries beside the program.
COPY --from=bun /usr/local /opt/bun
RUN set -eu; \
    command -v bun >/dev/null || ln -s /opt/bun/bin/bun /usr/local/bin/bun; \
    command -v bunx >/dev/null || ln -s "$(command -v bun)" /usr/local/bin/bunx; \
    bun --version

# The review bot. docs/bot.md says how to make its App, and what goes into .env.
services:
  bot:
    build:
      context: .
      dockerfile: images/bot/Dockerfile
      args:
        BUILDER: ${JVERIFY_BUILDER:-rust:1-bookworm}
        DOCKER_CLI: ${JVERIFY_DOCKER_CLI:-docker:cli}
        BASE: ${JVERIFY_BASE:-debian:bookworm-slim}
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    # Sandboxes run under this uid too. The group must be that of the engine's socket.
    user: ${JVERIFY_USER:-0:0}
    # So that it sees the host's addresses, which it fences off, and a model or a proxy on the host's loopback.
    network_mode: host
    environment:
      JVERIFY_APP_ID: ${JVERIFY_APP_ID:?the App's ID}
      JVERIFY_APP_KEY_FILE: /run/app.pem
      JVERIFY_WEBHOOK_SECRET: ${JVERIFY_WEBHOOK_SECRET:?the App's webhook secret}
      JVERIFY_HOME: ${JVERIFY_HOME:-/var/lib/jverify}
      JVERIFY_CONFIG: ${JVERIFY_HOME:-/var/lib/jverify}/config.toml
      JVERIFY_LISTEN: ${JVERIFY_LISTEN:-127.0.0.1:8080}
      # These are passed on where they are set.
      JVERIFY_JOBS:
      JVERIFY_REVIEWERS:
      JVERIFY_MODEL:
      JVERIFY_MAX_TURNS:
      JVERIFY_MAX_TOKENS:
      JVERIFY_MAX_TIME:
      ANTHROPIC_API_KEY:
      ANTHROPIC_BASE_URL:
      OPENAI_API_KEY:
      OPENAI_BASE_URL:
      GH_HOST:
      GITHUB_API_URL:
    volumes:
      # The engine resolves a sandbox's mounts on the host, so the home has the same path inside.
      - ${JVERIFY_HOME:-/var/lib/jverify}:${JVERIFY_HOME:-/var/lib/jverify}
      - ${JVERIFY_APP_KEY_FILE:?the path of the App's private key}:/run/app.pem:ro
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
    healthcheck:
      test: curl --fail --silent --noproxy '*' "http://$$JVERIFY_LISTEN/health"
      interval: 5s
      timeout: 5s
      retries: 6

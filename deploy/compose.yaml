# This file has not been run by the project.
# From the project's root: POSTGRES_PASSWORD=... docker compose -f deploy/compose.yaml up
x-node: &node
  build: { context: .., dockerfile: deploy/Dockerfile }
  environment:
    BNW_DATABASE_URL: postgresql://bnw:${POSTGRES_PASSWORD:?choose one of letters and digits}@postgres/bnw
    BNW_REDIS_URL: redis://redis:6379/0
    BNW_PUBLIC_URL: ${BNW_PUBLIC_URL:-http://127.0.0.1:8400}
  volumes: [home:/var/lib/bnw]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }
  restart: unless-stopped
  stop_grace_period: 90s  # Running calls finish first. Keep this 10 s above your longest --timeout.

services:
  web:
    <<: *node
    command: bnw up --host 0.0.0.0 --no-worker
    ports: ["127.0.0.1:8400:8400"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8400/healthz', timeout=4)"]
      interval: 10s
      timeout: 5s
      start_period: 60s
  worker:
    <<: *node
    command: bnw worker
    deploy: { replicas: 2 }
  postgres:
    image: postgres:15
    environment: { POSTGRES_USER: bnw, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD}" }
    volumes: [database:/var/lib/postgresql/data]
    healthcheck: { test: pg_isready -h 127.0.0.1 -U bnw, interval: 2s, retries: 30 }
    restart: unless-stopped
  redis:
    image: redis:7
    command: [redis-server, --save, ""]
    restart: unless-stopped

volumes:
  home:
  database:

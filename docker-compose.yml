# A cluster on one host. Run deploy/make-env once, then `docker compose up -d`. See docs/guides/operations.md.
name: stoker

x-broker: &broker
  STOKER_BROKER_URL: redis://:${REDIS_PASSWORD:?run deploy/make-env}@redis:6379/0

x-database: &database
  STOKER_DATABASE_URL: postgresql://stoker:${POSTGRES_PASSWORD:?run deploy/make-env}@postgres:5432/stoker

x-engine: &engine
  <<: [*broker, *database]
  STOKER_SECRET_KEY: ${STOKER_SECRET_KEY:?run deploy/make-env}
  STOKER_PUBLIC_URL: ${STOKER_PUBLIC_URL:-http://127.0.0.1:8004}
  STOKER_FLOWER_URL: ${STOKER_FLOWER_URL:-http://127.0.0.1:5555}
  STOKER_FETCH_ALLOW: ${STOKER_FETCH_ALLOW:-}

x-stoker: &stoker
  build: .
  init: true
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 60s
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-checked: &checked
  interval: 15s
  timeout: 10s
  retries: 4
  start_period: 30s

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    # Each API or worker process holds a connection for every busy thread.
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: stoker
      POSTGRES_DB: stoker
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/make-env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      <<: *checked
      # Over TCP, because the image's first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, stoker]
      interval: 3s

  # Redis only rings for work that the database holds, so it saves nothing.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?run deploy/make-env}", --save, "", --appendonly, "no"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run deploy/make-env}
    healthcheck:
      <<: *checked
      test: [CMD, redis-cli, -e, -p, "6379", ping]
      interval: 3s

  migrate:
    <<: *stoker
    restart: "no"
    command: [stoker, db, upgrade]
    environment: *database
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *stoker
    command: [stoker, api, --host, 0.0.0.0, --port, "8004"]
    environment:
      <<: *engine
      STOKER_TOKEN: ${STOKER_TOKEN:?run deploy/make-env}
      # Docker's default address pools. The port is the host's loopback, and a proxy there arrives from the bridge.
      STOKER_TRUSTED_PROXIES: ${STOKER_TRUSTED_PROXIES:-172.16.0.0/12,192.168.0.0/16}
    ports: ["127.0.0.1:8004:8004"]
    healthcheck:
      <<: *checked
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8004/healthcheck', timeout=8)"]

  worker:
    <<: *stoker
    command: [stoker, worker]
    environment: *engine
    deploy: {replicas: 2}
    healthcheck:
      <<: *checked
      test: [CMD, stoker, doctor, --alive, worker]

  beat:
    <<: *stoker
    command: [stoker, beat]
    environment:
      <<: [*broker, *database]  # the database is for the health check
    healthcheck:
      <<: *checked
      test: [CMD, stoker, doctor, --alive, beat]

  flower:
    <<: *stoker
    command: [stoker, flower, --host, 0.0.0.0, --port, "5555"]
    environment:
      <<: *broker
      FLOWER_BASIC_AUTH: stoker:${FLOWER_PASSWORD:?run deploy/make-env}
    ports: ["127.0.0.1:5555:5555"]
    healthcheck:
      <<: *checked
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5555/healthcheck', timeout=8)"]

volumes:
  database:

# Two web processes and a worker on PostgreSQL and Redis, for a TLS proxy on this host. See docs/operate/deployment.md.
name: wellkept

x-wellkept: &wellkept
  build: .
  restart: unless-stopped
  # For the ledger of erasures, which must outlive both the containers and the database.
  volumes: [data:/data]
  # Any other WELLKEPT_* setting goes in here too.
  env_file: .env
  environment:
    WELLKEPT_URL: ${WELLKEPT_URL:?the public address, starting with https}
    WELLKEPT_SECRET_KEY: ${WELLKEPT_SECRET_KEY:?make one with openssl rand -hex 32}
    WELLKEPT_DATABASE_URL: postgres://wellkept:${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}@database/wellkept
    WELLKEPT_BROKER_URL: redis://broker:6379/0
    WELLKEPT_HTTPS_ONLY: ${WELLKEPT_HTTPS_ONLY:-true}
    WELLKEPT_LOG_FORMAT: ${WELLKEPT_LOG_FORMAT:-json}
    # The host's proxy arrives from the bridge's gateway. The ports below are open to this host alone.
    WELLKEPT_TRUSTED_PROXIES: ${WELLKEPT_TRUSTED_PROXIES:-10.0.0.0/8,172.16.0.0/12,192.168.0.0/16}
  depends_on:
    database:
      condition: service_healthy
    broker:
      condition: service_started

x-web: &web
  <<: *wellkept
  command: [serve, --host, 0.0.0.0, --no-worker]
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz')"]
    interval: 10s
    timeout: 10s
    start_period: 60s

services:
  web-1:
    <<: *web
    ports: ["127.0.0.1:8001:8000"]
  web-2:
    <<: *web
    ports: ["127.0.0.1:8002:8000"]
  worker:
    <<: *wellkept
    command: [worker]
    stop_grace_period: 60s
  database:
    image: postgres:15
    restart: unless-stopped
    # A parallel query works in shared memory, and would report Docker's 64 MB as a full disk.
    shm_size: 1gb
    # Its log would otherwise quote a failed statement, with the words in it.
    command: [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    environment:
      POSTGRES_USER: wellkept
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=wellkept]
      interval: 5s
      start_period: 30s
  broker:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]

volumes:
  data:
  database:

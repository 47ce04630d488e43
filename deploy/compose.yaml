# Put SECRET_KEY, POSTGRES_PASSWORD (letters and digits), your provider's key and any other settings in deploy/.env.
name: descant

x-descant: &descant
  build: {context: .., dockerfile: deploy/Dockerfile}
  env_file: [{path: .env, required: false}]
  environment:
    SECRET_KEY: ${SECRET_KEY:?set it in deploy/.env}
    DATABASE_URL: postgresql://descant:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/descant
    REDIS_URL: redis://redis
    # Your proxy's requests arrive from Docker's network. Without this, every client would share one address.
    FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-172.16.0.0/12,192.168.0.0/16}
  volumes: [home:/data]
  restart: unless-stopped
  depends_on:
    migrate: {condition: service_completed_successfully}

services:
  postgres:
    image: pgvector/pgvector:pg18
    environment:
      POSTGRES_USER: descant
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [postgres:/var/lib/postgresql]
    healthcheck: {test: [CMD, pg_isready, --host=127.0.0.1, --username=descant], interval: 2s, retries: 30}
    restart: unless-stopped
  redis:
    image: redis:8
    command: [redis-server, --save, ""]
    restart: unless-stopped
  migrate:
    <<: *descant
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_started}
  web:
    <<: *descant
    ports: ["127.0.0.1:8000:8000"]
  worker:
    <<: *descant
    command: [worker]
    stop_grace_period: 60s  # DESCANT_DRAIN_SECONDS, and an action under way.
  beat:
    <<: *descant
    command: [beat]

volumes:
  home:
  postgres:

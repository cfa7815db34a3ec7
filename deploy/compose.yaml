# Put POSTGRES_PASSWORD, TENON_SECRET_KEY and a provider's key into .env beside this file. See docs/deploy.md.
x-tenon: &tenon
  build: { context: .., dockerfile: deploy/Dockerfile }
  env_file: .env
  environment:
    TENON_DATABASE_URL: postgres://tenon:${POSTGRES_PASSWORD:?}@postgres/tenon
  depends_on:
    postgres: { condition: service_healthy }
  restart: always
  stop_grace_period: 90s

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: tenon
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck: { test: pg_isready -h 127.0.0.1 -U tenon, interval: 2s, retries: 30 }
    restart: always

  server:
    <<: *tenon
    command: serve --no-worker --host 0.0.0.0
    ports: ["127.0.0.1:3500:3500"]

  worker:
    <<: *tenon
    command: worker --drain 60 --concurrency 10
    deploy: { replicas: 2 }
    mem_limit: 8g
    pids_limit: 4096
    # The sandbox makes namespaces and mounts a /proc of its own, which Docker's default profiles forbid.
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

volumes:
  database:

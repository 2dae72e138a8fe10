# Set CORPUSMILL_TOKEN and POSTGRES_PASSWORD, in the environment or in .env. Then:
#   docker compose up --build --scale worker=2

x-server: &server
  build: .
  restart: unless-stopped
  stop_grace_period: 15s
  depends_on:
    postgres:
      condition: service_healthy
  volumes:
    - data:/data
  environment:
    CORPUSMILL_TOKEN: ${CORPUSMILL_TOKEN:?set it to a long random string}
    CORPUSMILL_DATABASE_URL: postgres://corpusmill@postgres/corpusmill
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?set it to a long random string}

services:
  api:
    <<: *server
    command: [serve, --role, api]
    ports:
      - 127.0.0.1:8080:8080

  worker:
    <<: *server
    command: [serve, --role, worker]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: corpusmill
      POSTGRES_PASSWORD: *password
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, corpusmill]
      interval: 5s
      retries: 12

volumes:
  data:
  database:

# echo "FEATURIZERS_API_KEY=$(openssl rand -hex 24)" > .env
# docker compose up
# With Dask: FEATURIZERS_DASK_SCHEDULER=tcp://dask-scheduler:8786 docker compose --profile dask up
name: featurizers

x-featurizers: &featurizers
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 35s  # more than the drain and the shutdown together
  volumes:
    - data:/data
    - socket:/var/run/postgresql

x-database-url: &database-url postgresql://featurizers@/featurizers?host=/var/run/postgresql

services:
  # It has no network. Only containers that mount its socket reach it, and the image asks those for no password.
  database:
    image: postgres:17
    restart: unless-stopped
    network_mode: none
    environment:
      POSTGRES_USER: featurizers
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-featurizers}  # the image wants one, but nothing uses it
    volumes:
      - database:/var/lib/postgresql/data
      - socket:/var/run/postgresql
    healthcheck:
      # Over TCP, which the server that only initializes the database does not listen on.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=featurizers]
      interval: 2s
      retries: 30

  service:
    <<: *featurizers
    command: [serve, --no-fit-worker]
    depends_on:
      database: {condition: service_healthy}
    environment:
      FEATURIZERS_DATABASE_URL: *database-url
      FEATURIZERS_API_KEY: ${FEATURIZERS_API_KEY:-}
      # Without a key it refuses to start: before Docker 28, the LAN can reach a port published on loopback.
      FEATURIZERS_NO_AUTH: ${FEATURIZERS_NO_AUTH:-false}
      FEATURIZERS_ALLOWED_HOST: service
    ports:
      - 127.0.0.1:${FEATURIZERS_PORT:-8000}:8000

  worker:
    <<: *featurizers
    command: [worker]
    depends_on:
      database: {condition: service_healthy}
    environment:
      FEATURIZERS_DATABASE_URL: *database-url
      FEATURIZERS_DASK_SCHEDULER: ${FEATURIZERS_DASK_SCHEDULER:-}
    networks: [default, dask]
    healthcheck: {disable: true}

  # A scheduler runs whatever it is sent, so only the workers share its network.
  dask-scheduler:
    <<: *featurizers
    profiles: [dask]
    entrypoint: [dask]
    command: [scheduler, --host=dask-scheduler, --port=8786, --no-dashboard, "--dashboard-address=127.0.0.1:0"]
    volumes: []
    networks: [dask]
    healthcheck: {disable: true}

  dask-worker:
    <<: *featurizers
    profiles: [dask]
    entrypoint: [dask]
    command: [worker, "tcp://dask-scheduler:8786", --nthreads=1, --no-dashboard, "--dashboard-address=127.0.0.1:0"]
    depends_on: [dask-scheduler]
    deploy: {replicas: 2}
    volumes:
      - data:/data:ro
    networks: [dask]
    healthcheck: {disable: true}

networks:
  dask: {internal: true}

volumes:
  data:
  database:
  socket:

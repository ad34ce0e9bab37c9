# A gateway, workers, NATS, Temporal, Prometheus and Grafana. See docs/scaling.md.
name: skillcell

x-skillcell: &skillcell
  build: ..
  restart: unless-stopped
  cap_drop: [ALL]
  # Longer than `server.drainTimeout`.
  stop_grace_period: 45s
  entrypoint: [tini, --, sh, -ec]
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:3000/healthz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
    interval: 10s
    start_period: 30s

services:
  gateway:
    <<: *skillcell
    command:
      - |
        test -s /run/metrics/token || skillcell caller add prometheus --metrics --skills '' > /run/metrics/token
        exec skillcell serve --host 0.0.0.0 --nats nats://nats:4222
    environment:
      SKILLCELL_TOKEN: ${SKILLCELL_TOKEN:-}
      NATS_TOKEN: ${NATS_TOKEN:-}
      OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}
      OTEL_SERVICE_NAME: skillcell-gateway
    ports: ["127.0.0.1:3000:3000"]
    volumes: [gateway:/var/lib/skillcell, metrics-token:/run/metrics]
    security_opt: [no-new-privileges=true]
    depends_on:
      nats: { condition: service_healthy }

  worker:
    <<: *skillcell
    command:
      - |
        test -z "$$APPROVE" || skillcell approve --yes $$APPROVE
        exec skillcell worker --nats nats://nats:4222 --temporal temporal:7233 --host 0.0.0.0 --port 3000
    environment:
      APPROVE: ${APPROVE:-}
      NATS_TOKEN: ${NATS_TOKEN:-}
      OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}
      OTEL_SERVICE_NAME: skillcell-worker
    deploy:
      replicas: 2
    volumes: ["${WORKSPACE:-../examples/build}:/workspace:ro"]
    # Docker's own profiles forbid the namespaces and the /proc that a jail is made of.
    security_opt: [no-new-privileges=true, seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    depends_on:
      nats: { condition: service_healthy }
      temporal: { condition: service_healthy }

  nats:
    image: nats:2.10-alpine
    restart: unless-stopped
    command: [--jetstream, --store_dir, /data, --http_port, "8222", "--auth=${NATS_TOKEN:-}"]
    volumes: [nats:/data]
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:8222/healthz"]
      interval: 5s

  temporal:
    image: temporalio/temporal:1.8.0
    restart: unless-stopped
    command: [server, start-dev, --ip, 0.0.0.0, --db-filename, /home/temporal/temporal.db]
    ports: ["127.0.0.1:8233:8233"]
    volumes: [temporal:/home/temporal]
    healthcheck:
      test: [CMD, temporal, operator, cluster, health]
      interval: 5s
      start_period: 30s

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - metrics-token:/run/metrics:ro
      - prometheus:/prometheus
    depends_on:
      gateway: { condition: service_healthy }

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    ports: ["127.0.0.1:3001:3000"]
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/skillcell.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/skillcell.yaml:ro
      - ./grafana-dashboard.json:/etc/grafana/dashboards/skillcell.json:ro
      - grafana:/var/lib/grafana
    depends_on: [prometheus]

volumes:
  gateway:
  metrics-token:
  nats:
  temporal:
  prometheus:
  grafana:

# The whole stack on one machine: docker compose up --build
# With simulated traffic:         docker compose --profile demo up --build
# Nothing here asks for a password, so every port is published on loopback only.
name: stopscope

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-stopscope: &stopscope
  <<: *service
  build: .
  read_only: true
  depends_on: [otel-collector]

services:
  exporter:
    <<: *stopscope
    env_file:
      - path: .env
        required: false
    environment:
      OTEL_EXPORTER_OTLP_ENDPOINT: http://otel-collector:4318
      # Its records go straight to VictoriaLogs. The Collector would bring them back here.
      OTEL_LOGS_EXPORTER: none
      # Prometheus alerts here, so the receivers in .env are for Alertmanager.
      STOPSCOPE_ALERT_SLACK_URL: ""
      STOPSCOPE_ALERT_WEBHOOK_URL: ""
      STOPSCOPE_ALERTMANAGER_URL: ""
      STOPSCOPE_CALLS_URL: http://victorialogs:9428
      STOPSCOPE_STORAGE_DISABLED: "true"
      STOPSCOPE_WEB_ALLOWED_HOST: exporter,${STOPSCOPE_WEB_ALLOWED_HOST:-localhost}
      # To the container, a request through the published port comes from another machine.
      STOPSCOPE_WEB_ANONYMOUS_ROLE: ${STOPSCOPE_WEB_ANONYMOUS_ROLE:-admin}
    ports:
      - 127.0.0.1:4380:4380
      - 127.0.0.1:4381:4381
    # Room for --proxy.drain-timeout and the last export. An idle exporter stops at once.
    stop_grace_period: 10m30s

  demo:
    <<: *stopscope
    profiles: [demo]
    command: [demo, --otlp]
    # Each start sends its history again.
    restart: "no"
    environment:
      OTEL_EXPORTER_OTLP_ENDPOINT: http://otel-collector:4318
      STOPSCOPE_WEB_ANONYMOUS_ROLE: admin
      STOPSCOPE_WEB_EXTERNAL_URL: http://localhost:4382
    tmpfs: ["/tmp:mode=1777"]
    ports:
      - 127.0.0.1:4382:4381

  otel-collector:
    <<: *service
    image: otel/opentelemetry-collector-contrib:0.165.0
    command: [--config=/etc/stopscope/otel-collector.yaml]
    volumes:
      - ./otel-collector.yaml:/etc/stopscope/otel-collector.yaml:ro
    ports:
      - 127.0.0.1:4317:4317
      - 127.0.0.1:4318:4318
    # Compose stops services in reverse order, so the last exports still find their way.
    depends_on: [prometheus, victorialogs]

  victorialogs:
    <<: *service
    image: victoriametrics/victoria-logs:v1.52.0
    # It keeps no totals apart from the calls, so this is also how far back a report can go.
    command: [-storageDataPath=/victorialogs, -retentionPeriod=400d, -search.maxQueryDuration=60s, -delete.enable]
    volumes:
      - victorialogs:/victorialogs

  prometheus:
    <<: *service
    image: prom/prometheus:v3.16.0
    command:
      - --config.file=/etc/stopscope/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=35d
      - --web.enable-otlp-receiver
      - --web.external-url=http://localhost:9090
      - --enable-feature=exemplar-storage
    volumes:
      - ./deploy/prometheus/prometheus.yml:/etc/stopscope/prometheus.yml:ro
      - ./alerts/rules.yaml:/etc/stopscope/rules.yaml:ro
      - prometheus:/prometheus
    ports:
      - 127.0.0.1:9090:9090
    depends_on: [alertmanager]

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.35.0
    entrypoint: [/bin/sh, /etc/alertmanager/start.sh, /bin/alertmanager]
    environment:
      STOPSCOPE_ALERT_SLACK_URL: ${STOPSCOPE_ALERT_SLACK_URL:-}
      STOPSCOPE_ALERT_WEBHOOK_URL: ${STOPSCOPE_ALERT_WEBHOOK_URL:-}
      STOPSCOPE_ALERTMANAGER_URL: ${STOPSCOPE_ALERTMANAGER_URL:-}
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --web.external-url=http://localhost:9093
      - --cluster.listen-address=
    volumes:
      - ./deploy/alertmanager:/etc/alertmanager:ro
      - alertmanager:/alertmanager
    ports:
      - 127.0.0.1:9093:9093

  grafana:
    <<: *service
    image: grafana/grafana:13.3.1
    environment:
      # Visitors can look, and there is no admin account to guess the password of.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/stopscope/dashboards/overview.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      # Else each start replaces the image's Prometheus plugin with the latest.
      GF_PLUGINS_PREINSTALL_AUTO_UPDATE: "false"
    volumes:
      - ./deploy/grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./dashboards:/etc/stopscope/dashboards:ro
      - grafana:/var/lib/grafana
    ports:
      - 127.0.0.1:3000:3000
    depends_on: [prometheus]

volumes:
  prometheus:
  victorialogs:
  alertmanager:
  grafana:

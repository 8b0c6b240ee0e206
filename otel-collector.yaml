# Takes OTLP from the exporter and from applications, and passes metrics to Prometheus.
# Call records, Claude Code's telemetry and spans go to the exporter, which keeps the calls among them.
# docs/deploy.md says what to change for Mimir or another backend.

receivers:
  otlp:
    # These addresses suit a container. On a host, name the interface instead.
    protocols:
      grpc:
        endpoint: 0.0.0.0:4317
      http:
        endpoint: 0.0.0.0:4318

processors:
  # There is no batch processor: Prometheus rejects a request as a whole, so one
  # sender with a wrong clock would take the others' data with it.
  memory_limiter:
    check_interval: 1s
    limit_mib: 512
    spike_limit_mib: 128

exporters:
  otlp_http:
    endpoint: http://prometheus:9090/api/v1/otlp
    sending_queue:
      # One request at a time keeps each series' samples in order after an outage.
      num_consumers: 1
      sizer: bytes
      queue_size: 67108864
    retry_on_failure: &retry
      initial_interval: 1s
      max_interval: 5s
      # Never give up. When the queue is full, senders are told and count the failure.
      max_elapsed_time: 0s
  otlp_http/exporter:
    endpoint: http://exporter:4381
    sending_queue: &queue
      sizer: bytes
      queue_size: 67108864
    retry_on_failure: *retry
  # For the logs pipeline, if no exporter runs. Calls are then neither joined nor linked, and every other log is kept too.
  otlp_http/logs:
    endpoint: http://victorialogs:9428/insert/opentelemetry
    headers:
      # By default every start of every process would make a new stream.
      VL-Stream-Fields: service.name
    sending_queue: *queue
    retry_on_failure: *retry

service:
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http]
    logs:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http/exporter]
    traces:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http/exporter]
  telemetry:
    # Scraped, so that a Collector that cannot send can still say so.
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: 0.0.0.0
                port: 8888
                without_scope_info: true
                without_type_suffix: true
                without_units: true

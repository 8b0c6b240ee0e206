# Stopscope's own health. Run with "make rules".
rule_files: [../rules.yaml, opt-in.rules.yaml]
evaluation_interval: 1m
group_eval_order: [stopscope-sums, stopscope-slow, stopscope, opt-in]

tests:
  - name: a healthy pipeline has only the watchdog
    input_series:
      - {series: 'stopscope_build_info{job="proxy"}', values: 1x30}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+100x30}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="unreadable"}', values: 0 1x29}
      - {series: 'up{job="otel-collector"}', values: 1x30}
      - {series: 'stopscope_export_failures_total{job="app"}', values: 0 2x2 6x26}
      - {series: 'otelcol_exporter_send_failed_metric_points{job="otel-collector"}', values: 7x30}
    promql_expr_test:
      # Every alert that was so much as pending. With no exp_samples, there must be none.
      - eval_time: 30m
        expr: &everActive group by (alertname) (last_over_time(ALERTS{severity!="none"}[2d]))
    alert_rule_test:
      - eval_time: 30m
        alertname: StopscopeWatchdog
        exp_alerts:
          - exp_labels: {layer: self, severity: none}
            exp_annotations:
              summary: This alert always fires, to show that Stopscope's rules are being evaluated.
              dashboard_url: http://localhost:3000/d/stopscope-overview
              runbook_url: http://localhost:4381/runbooks#stopscopewatchdog

  - name: unreadable responses
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+9x20}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="unreadable"}', values: 0+1x20}
    promql_expr_test:
      - eval_time: 20m
        expr: *everActive
        exp_samples: [{labels: '{alertname="StopscopeBlind"}', value: 1}]
    alert_rule_test:
      - eval_time: 20m
        alertname: StopscopeBlind
        exp_alerts:
          - exp_labels: {job: app, layer: self, severity: warning, blind_spot: unreadable}
            exp_annotations:
              summary: Stopscope could not read 10% of the responses to app, and missed their refusals and tokens.
              dashboard_url: http://localhost:3000/d/stopscope-overview?var-job=app
              runbook_url: http://localhost:4381/runbooks#stopscopeblind

  - name: a label that overflows, in a series born at 3
    input_series:
      - {series: 'stopscope_build_info{job="app"}', values: 1x5}
      - {series: 'stopscope_label_overflow_total{job="app", label="model"}', values: _x2 3x3}
    promql_expr_test:
      - eval_time: 5m
        expr: *everActive
        exp_samples: [{labels: '{alertname="StopscopeBlind"}', value: 1}]
    alert_rule_test:
      - eval_time: 2m
        alertname: StopscopeBlind
        exp_alerts:
          - exp_labels: {job: app, layer: self, severity: warning, blind_spot: label_overflow, label: model}
            exp_annotations:
              summary: 'app reached its cap on model, and recorded 3 of its values as "other" within 20 minutes.'
              dashboard_url: http://localhost:3000/d/stopscope-overview?var-job=app
              runbook_url: http://localhost:4381/runbooks#stopscopeblind

  - name: exports that keep failing
    input_series:
      - {series: 'stopscope_export_failures_total{job="app"}', values: 0+6x5}
    promql_expr_test:
      - eval_time: 5m
        expr: *everActive
        exp_samples: [{labels: '{alertname="StopscopeBlind"}', value: 1}]
    alert_rule_test:
      - eval_time: 5m
        alertname: StopscopeBlind
        exp_alerts:
          - exp_labels: {job: app, layer: self, severity: warning, blind_spot: export}
            exp_annotations:
              summary: app failed 30 times in 5 minutes to export its metrics.
              dashboard_url: http://localhost:3000/d/stopscope-overview?var-job=app
              runbook_url: http://localhost:4381/runbooks#stopscopeblind

  - name: a store that loses data
    input_series:
      - {series: 'stopscope_storage_failures_total{job="app", reason="series_limit"}', values: 0 2x4}
    promql_expr_test:
      - eval_time: 5m
        expr: *everActive
        exp_samples: [{labels: '{alertname="StopscopeBlind"}', value: 1}]
    alert_rule_test:
      - eval_time: 2m
        alertname: StopscopeBlind
        exp_alerts:
          - exp_labels: {job: app, layer: self, severity: warning, blind_spot: storage, reason: series_limit}
            exp_annotations:
              summary: 'The store of app lost data or could not evaluate a rule (series_limit: 2 within 20 minutes).'
              dashboard_url: http://localhost:3000/d/stopscope-overview?var-job=app
              runbook_url: http://localhost:4381/runbooks#stopscopeblind

  - name: a Collector that is down
    input_series:
      - {series: 'up{job="otel-collector"}', values: 1 0x9}
      - {series: 'up{job="other"}', values: 0x10}
    promql_expr_test:
      - eval_time: 10m
        expr: *everActive
        exp_samples: [{labels: '{alertname="StopscopeBlind"}', value: 1}]
      - eval_time: 2m
        expr: &firing group by (alertname) (ALERTS{severity!="none", alertstate="firing"})
    alert_rule_test:
      - eval_time: 3m
        alertname: StopscopeBlind
        exp_alerts:
          - exp_labels: {job: otel-collector, layer: self, severity: warning, blind_spot: collector_down}
            exp_annotations:
              summary: 1 of the instances of otel-collector could not be scraped, and may not have passed metrics on.
              dashboard_url: http://localhost:3000/d/stopscope-overview?var-job=otel-collector
              runbook_url: http://localhost:4381/runbooks#stopscopeblind

  - name: a Collector that drops points
    input_series:
      - {series: 'otelcol_exporter_send_failed_metric_points{job="otel-collector", exporter="otlp_http"}', values: 0+10x10}
      - {series: 'otelcol_receiver_refused_metric_points_total{job="otel-collector", receiver="otlp"}', values: 0+2x10}
    promql_expr_test:
      - eval_time: 10m
        expr: *everActive
        exp_samples: [{labels: '{alertname="StopscopeBlind"}', value: 1}]
    alert_rule_test:
      - eval_time: 10m
        alertname: StopscopeBlind
        exp_alerts:
          - exp_labels: {job: otel-collector, layer: self, severity: warning, blind_spot: collector_loss}
            exp_annotations:
              summary: otel-collector dropped or refused about 60 metric points in 5 minutes.
              dashboard_url: http://localhost:3000/d/stopscope-overview?var-job=otel-collector
              runbook_url: http://localhost:4381/runbooks#stopscopeblind

  - name: a job that is not named may end, and a named one may be replaced
    input_series:
      - {series: 'stopscope_build_info{job="app"}', values: 1x5}
      - {series: 'stopscope_build_info{job="proxy", instance="a"}', values: 1x5}
      - {series: 'stopscope_build_info{job="proxy", instance="b"}', values: _x7 1x20}
    promql_expr_test:
      - {eval_time: 25m, expr: *everActive}

  - name: a named job with no instance left pages
    input_series:
      - {series: 'stopscope_build_info{job="proxy", instance="a"}', values: 1x5}
      - {series: 'stopscope_build_info{job="proxy", instance="b"}', values: 1x5}
      - {series: 'stopscope_build_info{job="worker-1"}', values: 1x60}
    promql_expr_test:
      - eval_time: 1h
        expr: *everActive
        exp_samples: [{labels: '{alertname="StopscopeDown"}', value: 1}]
      - {eval_time: 7m, expr: *firing}
      - eval_time: 1h
        expr: *firing
        exp_samples: [{labels: '{alertname="StopscopeDown"}', value: 1}]
    alert_rule_test:
      - eval_time: 8m
        alertname: StopscopeDown
        exp_alerts:
          - exp_labels: {job: proxy, layer: self, severity: critical}
            exp_annotations:
              summary: No instance of proxy reported for 3 minutes or more; it had 2.
              dashboard_url: http://localhost:3000/d/stopscope-overview?var-job=proxy
              runbook_url: http://localhost:4381/runbooks#stopscopedown

  - name: a receiver that keeps failing
    input_series:
      - {series: 'stopscope_build_info{job="app"}', values: 1x40}
      - {series: 'stopscope_notification_failures_total{job="app", receiver="slack"}', values: 0+1x15}
      - {series: 'stopscope_notification_failures_total{job="app", receiver="webhook"}', values: 0x8 4x6}
    promql_expr_test:
      - eval_time: 15m
        expr: *everActive
        exp_samples: [{labels: '{alertname="StopscopeBlind"}', value: 1}]
    alert_rule_test:
      - eval_time: 15m
        alertname: StopscopeBlind
        exp_alerts:
          - exp_labels: {job: app, layer: self, severity: warning, blind_spot: notification, receiver: slack}
            exp_annotations:
              summary: app failed 5 times in 5 minutes to deliver notifications to its slack receiver.
              dashboard_url: http://localhost:3000/d/stopscope-overview?var-job=app
              runbook_url: http://localhost:4381/runbooks#stopscopeblind

  - name: unpriced tokens, held between sparse calls
    input_series:
      - {series: 'stopscope_build_info{job="app"}', values: 1x40}
      - {series: 'claude_unpriced_tokens_total{job="app", operation="messages", model="claude-next"}', values: _x2 700x38}
    promql_expr_test:
      - eval_time: 40m
        expr: *everActive
        exp_samples: [{labels: '{alertname="StopscopeBlind"}', value: 1}]
    alert_rule_test:
      - eval_time: 40m
        alertname: StopscopeBlind
        exp_alerts:
          - exp_labels: {job: app, layer: self, severity: warning, blind_spot: unpriced, model: claude-next}
            exp_annotations:
              summary: 'The cost of app came out too low: 700 tokens of claude-next had no price within 20 minutes.'
              dashboard_url: http://localhost:3000/d/stopscope-overview?var-job=app
              runbook_url: http://localhost:4381/runbooks#stopscopeblind

  - name: one dropped record
    input_series:
      - {series: 'stopscope_records_dropped_total{job="app", sink="log"}', values: 0 1x4}
    alert_rule_test:
      - eval_time: 2m
        alertname: StopscopeBlind
        exp_alerts:
          - exp_labels: {job: app, layer: self, severity: warning, blind_spot: records, sink: log}
            exp_annotations:
              summary: app dropped the records of 1 of its calls within 20 minutes (sink log), so searches, causes and budgets lack them.
              dashboard_url: http://localhost:3000/d/stopscope-overview?var-job=app
              runbook_url: http://localhost:4381/runbooks#stopscopeblind

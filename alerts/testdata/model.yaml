# The model layer. Run with "make rules".
rule_files: [../rules.yaml]
evaluation_interval: 1m
group_eval_order: [stopscope-sums, stopscope-slow, stopscope]

tests:
  - name: 1% of rescued refusals is quiet
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+100x120}
      - {series: 'claude_refusals_total{job="app", operation="messages", model="claude-fable-5-2", category="cyber", fallback_iteration="0", result="handed_over"}', values: 0+1x120}
      - {series: 'claude_fallbacks_total{job="app", operation="messages", result="rescued"}', values: 0+1x120}
    promql_expr_test:
      # Every alert that was so much as pending. With no exp_samples, there must be none.
      - eval_time: 2h
        expr: &everActive group by (alertname) (last_over_time(ALERTS{severity!="none"}[2d]))

  - name: a stray refusal on thin traffic is quiet
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0 1x9 2x20}
      - {series: 'claude_refusals_total{job="app", operation="messages", model="claude-fable-5-2", category="cyber", fallback_iteration="0", result="returned"}', values: 0 1x9 2x20}
    promql_expr_test:
      - {eval_time: 30m, expr: *everActive}

  - name: from 1% to 20% is a spike within ten minutes
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+10x330}
      - {series: 'claude_refusals_total{job="app", operation="messages", model="claude-fable-5-2", category="cyber", fallback_iteration="0", result="handed_over"}', values: 0x99 1x99 2x100 4+2x29}
      - {series: 'claude_fallbacks_total{job="app", operation="messages", result="rescued"}', values: 0x99 1x99 2x100 4+2x29}
    promql_expr_test:
      - eval_time: 330m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeRefusalSpike"}', value: 1}]
      - eval_time: 300m
        expr: &firing group by (alertname) (ALERTS{severity!="none", alertstate="firing"})
      - eval_time: 305m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeRefusalSpike"}', value: 1}]
    alert_rule_test:
      - eval_time: 310m
        alertname: ClaudeRefusalSpike
        exp_alerts:
          - exp_labels: {job: app, layer: model, severity: warning}
            exp_annotations:
              summary: Refusals reached 20% of the calls of app, several times its baseline.
              dashboard_url: http://localhost:3000/d/stopscope-refusals?var-job=app
              runbook_url: http://localhost:4381/runbooks#clauderefusalspike

  - name: a new job is held against 2%
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+50x5}
      - {series: 'claude_refusals_total{job="app", operation="messages", model="claude-fable-5-2", category="cyber", fallback_iteration="0", result="handed_over"}', values: 0+15x5}
      - {series: 'claude_refusals_total{job="app", operation="messages", model="claude-fable-5-2", category="bio", fallback_iteration="0", result="handed_over"}', values: 0+5x5}
      - {series: 'claude_fallbacks_total{job="app", operation="messages", result="rescued"}', values: 0+20x5}
    promql_expr_test:
      - eval_time: 5m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeRefusalSpike"}', value: 1}]
    alert_rule_test:
      - eval_time: 1m
        alertname: ClaudeRefusalSpike
        exp_alerts:
          - exp_labels: {job: app, layer: model, severity: warning}
            exp_annotations:
              summary: Refusals reached 40% of the calls of app, several times its baseline.
              dashboard_url: http://localhost:3000/d/stopscope-refusals?var-job=app
              runbook_url: http://localhost:4381/runbooks#clauderefusalspike

  - name: a high rate that is usual for the job becomes its baseline
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+100x180}
      - {series: 'claude_refusals_total{job="app", operation="messages", model="claude-fable-5-2", category="cyber", fallback_iteration="0", result="handed_over"}', values: 0+10x180}
      - {series: 'claude_fallbacks_total{job="app", operation="messages", result="rescued"}', values: 0+10x180}
    promql_expr_test:
      - eval_time: 3h
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeRefusalSpike"}', value: 1}]
      - eval_time: 30m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeRefusalSpike"}', value: 1}]
      - {eval_time: 90m, expr: *firing}
      - {eval_time: 3h, expr: *firing}

  - name: a call that two models decline counts once
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+1000x30}
      - {series: 'claude_refusals_total{job="app", operation="messages", model="claude-fable-5-2", category="cyber", fallback_iteration="0", result="handed_over"}', values: 0+40x30}
      - {series: 'claude_refusals_total{job="app", operation="messages", model="claude-fable-5-2", category="cyber", fallback_iteration="1", result="handed_over"}', values: 0+40x30}
      - {series: 'claude_fallbacks_total{job="app", operation="messages", result="rescued"}', values: 0+40x30}
    promql_expr_test:
      - {eval_time: 30m, expr: *everActive}

  - name: refusals with no fallback series at all are unrescued
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+100x30}
      - {series: 'claude_refusals_total{job="app", operation="messages", model="claude-fable-5-2", category="cyber", fallback_iteration="0", result="returned"}', values: 0+4x30}
    promql_expr_test:
      - eval_time: 30m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeRefusalsUnrescued"}', value: 1}]
    alert_rule_test:
      - eval_time: 20m
        alertname: ClaudeRefusalsUnrescued
        exp_alerts:
          - exp_labels: {job: app, layer: model, severity: warning}
            exp_annotations:
              summary: Refusals that no fallback rescued reached 4% of the calls of app.
              dashboard_url: http://localhost:3000/d/stopscope-refusals?var-job=app
              runbook_url: http://localhost:4381/runbooks#clauderefusalsunrescued

  - name: sticky and refused fallbacks are no rescues
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+100x30}
      - {series: 'claude_refusals_total{job="app", operation="messages", model="claude-fable-5-2", category="cyber", fallback_iteration="0", result="handed_over"}', values: 0+4x30}
      - {series: 'claude_fallbacks_total{job="app", operation="messages", result="refused"}', values: 0+4x30}
      - {series: 'claude_fallbacks_total{job="app", operation="messages", result="sticky"}', values: 0+20x30}
    promql_expr_test:
      - eval_time: 30m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeRefusalsUnrescued"}', value: 1}]
      - eval_time: 20m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeRefusalsUnrescued"}', value: 1}]

  - name: two fallbacks that could not start are quiet
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+100x30}
      - {series: 'claude_refusals_total{job="app", operation="messages", model="claude-fable-5-2", category="cyber", fallback_iteration="0", result="fallback_unavailable"}', values: 0 1 2x28}
    promql_expr_test:
      - {eval_time: 30m, expr: *everActive}

  - name: more of them warn
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+1000x30}
      - {series: 'claude_refusals_total{job="app", operation="messages", model="claude-fable-5-2", category="cyber", fallback_iteration="0", result="handed_over"}', values: 0+3x30}
      - {series: 'claude_fallbacks_total{job="app", operation="messages", result="rescued"}', values: 0+3x30}
      - {series: 'claude_refusals_total{job="app", operation="messages", model="claude-fable-5-2", category="cyber", fallback_iteration="0", result="fallback_unavailable"}', values: 0+1x30}
    promql_expr_test:
      - eval_time: 30m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeFallbackUnavailable"}', value: 1}]
    alert_rule_test:
      - eval_time: 5m
        alertname: ClaudeFallbackUnavailable
        exp_alerts:
          - exp_labels: {job: app, layer: model, severity: warning}
            exp_annotations:
              summary: For 25% of the refusals of app the fallback model could not start.
              dashboard_url: http://localhost:3000/d/stopscope-refusals?var-job=app
              runbook_url: http://localhost:4381/runbooks#claudefallbackunavailable

  - name: a batch with 4% refused is quiet
    input_series:
      - {series: 'claude_requests_total{job="app", operation="batch_item", outcome="completed"}', values: 0 1000}
      - {series: 'claude_stop_reasons_total{job="app", operation="batch_item", stop_reason="refusal"}', values: 0 40}
    promql_expr_test:
      - {eval_time: 10m, expr: *everActive}

  - name: a refused batch raises its own alert and no other
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+10x40}
      - {series: 'claude_requests_total{job="app", operation="batch_item", outcome="completed"}', values: 0 300}
      - {series: 'claude_stop_reasons_total{job="app", operation="batch_item", stop_reason="refusal"}', values: 0 100}
      - {series: 'claude_refusals_total{job="app", operation="batch_item", fallback_iteration="0"}', values: 0 100}
    promql_expr_test:
      - eval_time: 40m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeBatchRefusals"}', value: 1}]
      - eval_time: 30m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeBatchRefusals"}', value: 1}]
      - {eval_time: 32m, expr: *firing}
    alert_rule_test:
      - eval_time: 1m
        alertname: ClaudeBatchRefusals
        exp_alerts:
          - exp_labels: {job: app, layer: model, severity: warning}
            exp_annotations:
              summary: 33.3% of the batch items that app read within 30 minutes were refused, though the batch counts them as succeeded.
              dashboard_url: http://localhost:3000/d/stopscope-refusals?var-job=app
              runbook_url: http://localhost:4381/runbooks#claudebatchrefusals

  - name: so does one in the first scrape of its process
    input_series:
      - {series: 'stopscope_build_info{job="app"}', values: _ 1x5}
      - {series: 'process_start_time_seconds{job="app"}', values: _ 30x5}
      - {series: 'claude_requests_total{job="app", operation="batch_item", outcome="completed"}', values: _ 300x5}
      - {series: 'claude_stop_reasons_total{job="app", operation="batch_item", stop_reason="refusal"}', values: _ 100x5}
    promql_expr_test:
      - eval_time: 5m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeBatchRefusals"}', value: 1}]
      - eval_time: 1m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeBatchRefusals"}', value: 1}]

  - name: a stop sequence is no truncation
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+100x30}
      - {series: 'claude_stop_reasons_total{job="app", operation="messages", stop_reason="stop_sequence"}', values: 0+50x30}
      - {series: 'claude_stop_reasons_total{job="app", operation="messages", stop_reason="max_tokens"}', values: 0+2x30}
    promql_expr_test:
      - {eval_time: 30m, expr: *everActive}

  - name: cut-off answers warn
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+100x30}
      - {series: 'claude_stop_reasons_total{job="app", operation="messages", stop_reason="max_tokens"}', values: 0+4x30}
      - {series: 'claude_stop_reasons_total{job="app", operation="messages", stop_reason="model_context_window_exceeded"}', values: 0+4x30}
    promql_expr_test:
      - eval_time: 30m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeTruncationHigh"}', value: 1}]
    alert_rule_test:
      - eval_time: 20m
        alertname: ClaudeTruncationHigh
        exp_alerts:
          - exp_labels: {job: app, layer: model, severity: warning}
            exp_annotations:
              summary: Answers cut off by max_tokens or the context window reached 8% of those to app.
              dashboard_url: http://localhost:3000/d/stopscope-refusals?var-job=app
              runbook_url: http://localhost:4381/runbooks#claudetruncationhigh

  - name: cache pre-warms are no cut-off answers
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+10x30}
      - {series: 'claude_requests_total{job="app", operation="cache_warm", outcome="completed"}', values: 0+50x30}
      - {series: 'claude_stop_reasons_total{job="app", operation="cache_warm", stop_reason="max_tokens"}', values: 0+50x30}
    promql_expr_test:
      - eval_time: 30m
        expr: *everActive

  - name: empty and failed answers warn together, and other anomalies do not count
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+100x10}
      - {series: 'claude_anomalies_total{job="app", operation="messages", kind="empty_end_turn"}', values: 0+8x10}
      - {series: 'claude_anomalies_total{job="app", operation="messages", kind="failed_answer"}', values: 0+8x10}
      - {series: 'claude_requests_total{job="other", operation="messages", outcome="completed"}', values: 0+100x10}
      - {series: 'claude_anomalies_total{job="other", operation="messages", kind="empty_end_turn"}', values: 0+8x10}
      - {series: 'claude_anomalies_total{job="other", operation="messages", kind="no_usage"}', values: 0+50x10}
    alert_rule_test:
      - eval_time: 10m
        alertname: ClaudeUnusableAnswers
        exp_alerts:
          - exp_labels: {job: app, layer: model, severity: warning}
            exp_annotations:
              summary: Empty or failed answers reached 16% of those to app.
              dashboard_url: http://localhost:3000/d/stopscope-refusals?var-job=app
              runbook_url: http://localhost:4381/runbooks#claudeunusableanswers

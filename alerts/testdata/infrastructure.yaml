# The infrastructure layer. Run with "make rules".
rule_files: [../rules.yaml]
evaluation_interval: 1m
group_eval_order: [stopscope-sums, stopscope-slow, stopscope]

tests:
  - name: ordinary errors are quiet
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+1000x120}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error"}', values: 0+5x120}
      - {series: 'claude_errors_total{job="app", operation="messages", class="infrastructure"}', values: 0+5x120}
    promql_expr_test:
      # Every alert that was so much as pending. With no exp_samples, there must be none.
      - eval_time: 2h
        expr: &everActive group by (alertname) (last_over_time(ALERTS{severity!="none"}[2d]))

  - name: one call that fails three times on thin traffic is quiet
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0x9 1x60}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error"}', values: 0x20 3x50}
      - {series: 'claude_errors_total{job="app", operation="messages", class="infrastructure"}', values: 0x20 3x50}
    promql_expr_test:
      - {eval_time: 70m, expr: *everActive}

  - name: errors that end sooner than a burst of long calls are quiet
    input_series:
      - {series: 'claude_requests_active{job="app", operation="messages"}', values: 0 490x2 0x20}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0x3 490x20}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error"}', values: 0 10x23}
      - {series: 'claude_errors_total{job="app", operation="messages", class="infrastructure"}', values: 0 10x23}
    promql_expr_test:
      - {eval_time: 20m, expr: *everActive}

  - name: errors of batch items are quiet
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+10x20}
      - {series: 'claude_requests_total{job="app", operation="batch_item", outcome="error"}', values: 0 500x20}
      - {series: 'claude_errors_total{job="app", operation="batch_item", class="infrastructure"}', values: 0 500x20}
    promql_expr_test:
      - {eval_time: 20m, expr: *everActive}

  - name: a restart that resets the counters is quiet
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+1000x20 100+1000x20}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error"}', values: 0+5x20 stale 0+5x19}
      - {series: 'claude_errors_total{job="app", operation="messages", class="infrastructure"}', values: 0+5x20 stale 0+5x19}
    promql_expr_test:
      - {eval_time: 40m, expr: *everActive}

  - name: old errors are not counted again after a gap
    input_series:
      - {series: 'stopscope_build_info{job="app"}', values: 1x10 _x20 1x20}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 100+1x10 _x20 130+1x20}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error"}', values: 900x10 _x20 900x20}
      - {series: 'claude_errors_total{job="app", operation="messages", class="infrastructure"}', values: 900x10 _x20 900x20}
    promql_expr_test:
      - {eval_time: 50m, expr: *everActive}

  - name: half of the attempts failing pages within five minutes, and ends
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+10x60 605+5x19 710+10x30}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error"}', values: 0x60 5+5x19 100x30}
      - {series: 'claude_errors_total{job="app", operation="messages", class="infrastructure"}', values: 0x60 5+5x19 100x30}
    promql_expr_test:
      - eval_time: 110m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeInfrastructureErrors"}', value: 1}]
      - eval_time: 60m
        expr: &firing group by (alertname) (ALERTS{severity!="none", alertstate="firing"})
      - eval_time: 64m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeInfrastructureErrors"}', value: 1}]
      - {eval_time: 92m, expr: *firing}
    alert_rule_test:
      - eval_time: 70m
        alertname: ClaudeInfrastructureErrors
        exp_alerts:
          - exp_labels: {job: app, layer: infrastructure, severity: critical}
            exp_annotations:
              summary: Infrastructure errors reached 50% of the requests of app.
              dashboard_url: http://localhost:3000/d/stopscope-errors?var-job=app
              runbook_url: http://localhost:4381/runbooks#claudeinfrastructureerrors

  - name: short-lived processes add up
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error", instance="p0"}', values: 0 3}
      - {series: 'claude_errors_total{job="app", operation="messages", class="infrastructure", instance="p0"}', values: 0 3}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error", instance="p1"}', values: _x1 0 3}
      - {series: 'claude_errors_total{job="app", operation="messages", class="infrastructure", instance="p1"}', values: _x1 0 3}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error", instance="p2"}', values: _x2 0 3}
      - {series: 'claude_errors_total{job="app", operation="messages", class="infrastructure", instance="p2"}', values: _x2 0 3}
    promql_expr_test:
      - eval_time: 5m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeInfrastructureErrors"}', value: 1}]
      - {eval_time: 2m, expr: *firing}
      - eval_time: 4m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeInfrastructureErrors"}', value: 1}]

  - name: a slow burn is a warning
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+97x120}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error"}', values: 0+3x120}
      - {series: 'claude_errors_total{job="app", operation="messages", class="infrastructure"}', values: 0+3x120}
    promql_expr_test:
      - eval_time: 2h
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeInfrastructureErrors"}', value: 1}]
    alert_rule_test:
      - eval_time: 2h
        alertname: ClaudeInfrastructureErrors
        exp_alerts:
          - exp_labels: {job: app, layer: infrastructure, severity: warning}
            exp_annotations:
              summary: Infrastructure errors reached 3% of an hour's requests of app, over twice what the objective allows.
              dashboard_url: http://localhost:3000/d/stopscope-errors?var-job=app
              runbook_url: http://localhost:4381/runbooks#claudeinfrastructureerrors

  - name: five failures in an hour with no completed call page until one completes
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0x150 1x20}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error"}', values: 0x4 1x9 2x9 3x9 4x9 5x125}
      - {series: 'claude_errors_total{job="app", operation="messages", class="infrastructure"}', values: 0x4 1x9 2x9 3x9 4x9 5x125}
    promql_expr_test:
      - eval_time: 170m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeInfrastructureErrors"}', value: 1}]
      - {eval_time: 44m, expr: *firing}
      - eval_time: 47m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeInfrastructureErrors"}', value: 1}]
      - eval_time: 150m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeInfrastructureErrors"}', value: 1}]
      - {eval_time: 162m, expr: *firing}

  - name: one long call is no stall
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+10x30 300x60}
      - {series: 'claude_requests_active{job="app", operation="messages"}', values: 1x90}
    promql_expr_test:
      - {eval_time: 90m, expr: *everActive}

  - name: a few long calls that start together are no stall
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0x20 4x10}
      - {series: 'claude_requests_active{job="app", operation="messages"}', values: 0 4x19 0x10}
    promql_expr_test:
      - {eval_time: 30m, expr: *everActive}

  - name: calls cancelled as a job shuts down are no stall
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+100x30}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="canceled"}', values: 0+1x29 60}
      - {series: 'claude_stalls_total{job="app", operation="messages"}', values: 0+1x29 60}
    promql_expr_test:
      - {eval_time: 2h, expr: *everActive}

  - name: one wave of cancellations is no stall
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="canceled"}', values: 0 20x30}
      - {series: 'claude_stalls_total{job="app", operation="messages"}', values: 0 20x30}
    promql_expr_test:
      - {eval_time: 30m, expr: *everActive}

  - name: streams that people stop midway are no stall
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+10x10 100x15}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="canceled"}', values: 0x10 10+10x15}
      - {series: 'claude_requests_active{job="app", operation="messages"}', values: 5+1x25}
    promql_expr_test:
      - {eval_time: 25m, expr: *everActive}

  - name: callers who keep giving up on one of two models are a stall, which names it
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", model="haiku", outcome="completed"}', values: 0+10x40}
      - {series: 'claude_requests_total{job="app", operation="messages", model="opus", outcome="completed"}', values: 0+10x10 100x20 110+10x10}
      - {series: 'claude_requests_total{job="app", operation="messages", model="opus", outcome="canceled"}', values: 0x10 10+10x19 200x11}
      - {series: 'claude_stalls_total{job="app", operation="messages", model="opus"}', values: 0x10 10+10x19 200x11}
    promql_expr_test:
      - eval_time: 40m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeCallsStalled"}', value: 1}]
      - eval_time: 15m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeCallsStalled"}', value: 1}]
      - {eval_time: 37m, expr: *firing}
    alert_rule_test:
      - eval_time: 25m
        alertname: ClaudeCallsStalled
        exp_alerts:
          - exp_labels: {job: app, model: opus, layer: infrastructure, severity: critical}
            exp_annotations:
              summary: 'Calls of app to opus stalled: 50 hung or were given up, and next to none completed.'
              dashboard_url: http://localhost:3000/d/stopscope-errors?var-job=app
              runbook_url: http://localhost:4381/runbooks#claudecallsstalled

  - name: calls that stay in flight are a stall, whatever stray errors end meanwhile
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+10x10 100x40}
      - {series: 'claude_requests_active{job="app", operation="messages"}', values: 3x10 1000x40}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error"}', values: 0x10 2+2x40}
      - {series: 'claude_errors_total{job="app", operation="messages", class="rate_limit"}', values: 0x10 2+2x40}
    promql_expr_test:
      - eval_time: 50m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeCallsStalled"}', value: 1}]
      - {eval_time: 11m, expr: *firing}
      - eval_time: 15m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeCallsStalled"}', value: 1}]

  - name: two workers that hang from the start are a stall
    input_series:
      - {series: 'claude_requests_active{job="app", operation="messages"}', values: 2x40}
    promql_expr_test:
      - eval_time: 40m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeCallsStalled"}', value: 1}]
      - {eval_time: 29m, expr: *firing}
      - eval_time: 32m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeCallsStalled"}', value: 1}]

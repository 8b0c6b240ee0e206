# The spend layer. Run with "make rules".
rule_files: [../rules.yaml]
evaluation_interval: 1m
group_eval_order: [stopscope-sums, stopscope-slow, stopscope]

tests:
  - name: an error from a process that exits at once fires at the next evaluation
    interval: 1s
    input_series:
      - {series: 'stopscope_build_info{job="app"}', values: _x2 1}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error", workspace="w"}', values: _ 0 1}
      - {series: 'claude_errors_total{job="app", operation="messages", class="spend_limit", cause="tier_cap", workspace="w"}', values: _ 0 1}
    promql_expr_test:
      # Every alert that was so much as pending. With no exp_samples, there must be none.
      - eval_time: 1h
        expr: &everActive group by (alertname) (last_over_time(ALERTS{severity!="none"}[2d]))
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitReached"}', value: 1}]
      - eval_time: 1m
        expr: &firing group by (alertname) (ALERTS{severity!="none", alertstate="firing"})
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitReached"}', value: 1}]
      - eval_time: 1h
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitReached"}', value: 1}]
    alert_rule_test:
      - eval_time: 1m
        alertname: ClaudeSpendLimitReached
        exp_alerts:
          - exp_labels: {job: app, layer: spend, severity: critical, workspace: w}
            exp_annotations:
              summary: A spend limit rejected 1 of the requests of app in workspace w within 20 minutes.
              dashboard_url: http://localhost:3000/d/stopscope-errors?var-job=app
              runbook_url: http://localhost:4381/runbooks#claudespendlimitreached

  - name: so does one from a process that sends one sample and no zero
    interval: 1s
    input_series:
      - {series: 'stopscope_build_info{job="app"}', values: _x361 1}
      - {series: 'claude_errors_total{job="app", operation="messages", class="spend_limit", cause="tier_cap"}', values: _x361 1}
    promql_expr_test:
      - eval_time: 7m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitReached"}', value: 1}]
      - eval_time: 7m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitReached"}', value: 1}]

  - name: a scraped series that is born at 1 fires
    input_series:
      - {series: 'stopscope_build_info{job="app"}', values: 1x40}
      - {series: 'claude_errors_total{job="app", operation="messages", class="spend_limit", cause="tier_cap"}', values: _x20 1x20}
    promql_expr_test:
      - eval_time: 21m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitReached"}', value: 1}]
      - {eval_time: 19m, expr: *firing}
      - eval_time: 20m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitReached"}', value: 1}]

  - name: so does one that a restart brings back with its old value
    input_series:
      - {series: 'stopscope_build_info{job="app"}', values: 1x60}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+10x60}
      - {series: 'claude_errors_total{job="app", operation="messages", class="spend_limit", cause="tier_cap"}', values: 1x29 stale _x19 1x10}
    promql_expr_test:
      - eval_time: 51m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitReached"}', value: 1}]
      - {eval_time: 49m, expr: *firing}
      - eval_time: 50m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitReached"}', value: 1}]

  - name: an old error does not fire again after a gap
    input_series:
      - {series: 'stopscope_build_info{job="app"}', values: 1x29 stale _x119 1x20}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+10x29 stale _x119 300+10x20}
      - {series: 'claude_errors_total{job="app", operation="messages", class="spend_limit", cause="tier_cap"}', values: 0 1x28 stale _x119 1x20}
    promql_expr_test:
      - eval_time: 170m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitReached"}', value: 1}]
      - {eval_time: 22m, expr: *firing}
      - {eval_time: 150m, expr: *firing}
      - {eval_time: 155m, expr: *firing}
      - {eval_time: 166m, expr: *firing}

  - name: an error made during a gap fires after it
    input_series:
      - {series: 'stopscope_build_info{job="app"}', values: 1x29 _x60 1x20}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+10x29 _x60 300x20}
      - {series: 'claude_errors_total{job="app", operation="messages", class="spend_limit", cause="tier_cap"}', values: 1x29 _x60 2x20}
    promql_expr_test:
      - eval_time: 95m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitReached"}', value: 1}]
      - {eval_time: 89m, expr: *firing}
      - eval_time: 90m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitReached"}', value: 1}]

  - name: it holds between sparse calls, and ends with a completed one in its workspace
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed", workspace="other"}', values: 0+10x130}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed", workspace="w"}', values: 0x119 1x10}
      - {series: 'claude_errors_total{job="app", operation="messages", class="spend_limit", cause="tier_cap", workspace="w"}', values: 0 1x69 2x59}
    promql_expr_test:
      - eval_time: 130m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitReached"}', value: 1}]
      - eval_time: 30m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitReached"}', value: 1}]
      - eval_time: 70m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitReached"}', value: 1}]
      - eval_time: 119m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitReached"}', value: 1}]
      - {eval_time: 121m, expr: *firing}

  - name: a completed call ends an alert that names no workspace
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed", workspace="w"}', values: 0+10x25}
      - {series: 'claude_errors_total{job="app", operation="messages", class="spend_limit", cause="tier_cap"}', values: 0 1x24}
    promql_expr_test:
      - eval_time: 20m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitReached"}', value: 1}]
      - eval_time: 15m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitReached"}', value: 1}]
      - {eval_time: 22m, expr: *firing}

  - name: a limit that stops every call raises nothing else
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+100x5 500x30}
      - {series: 'claude_requests_active{job="app", operation="messages"}', values: 20x35}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error"}', values: 0x5 300+300x29}
      - {series: 'claude_errors_total{job="app", operation="messages", class="spend_limit", cause="tier_cap"}', values: 0x5 300+300x29}
    promql_expr_test:
      - eval_time: 35m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitReached"}', value: 1}]

  - name: a batch that cannot be created fires
    input_series:
      - {series: 'claude_errors_total{job="app", operation="batches", class="spend_limit", cause="tier_cap"}', values: 0 1}
    promql_expr_test:
      - eval_time: 2m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitReached"}', value: 1}]

  - name: the items of an old batch are quiet
    input_series:
      - {series: 'claude_errors_total{job="app", operation="batch_item", class="spend_limit", cause="tier_cap"}', values: 0 50}
    promql_expr_test:
      - {eval_time: 2m, expr: *everActive}

  - name: 429s with no retry-after beside completed calls are only a rate limit
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+10x30}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error"}', values: 0+10x30}
      - {series: 'claude_errors_total{job="app", operation="messages", class="rate_limit", cause="no_retry_after"}', values: 0+10x30}
    promql_expr_test:
      - eval_time: 30m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeRateLimited"}', value: 1}]

  - name: minutes of them with no completed call are suspect, and no rate limit
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed", workspace="w"}', values: 0+10x10 100x29 110+10x20}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error", workspace="w"}', values: 0x10 10+10x29 300x20}
      - {series: 'claude_errors_total{job="app", operation="messages", class="rate_limit", cause="no_retry_after", workspace="w"}', values: 0x10 10+10x29 300x20}
    promql_expr_test:
      - eval_time: 1h
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitSuspected"}', value: 1}]
      - {eval_time: 11m, expr: *firing}
      - eval_time: 14m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitSuspected"}', value: 1}]
      - eval_time: 40m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitSuspected"}', value: 1}]
      - {eval_time: 46m, expr: *firing}
      - {eval_time: 52m, expr: *firing}
    alert_rule_test:
      - eval_time: 25m
        alertname: ClaudeSpendLimitSuspected
        exp_alerts:
          - exp_labels: {job: app, layer: spend, severity: warning, workspace: w}
            exp_annotations:
              summary: 429s with no retry-after reached 100% of the requests of app in workspace w while next to none completed, which may be a spend limit.
              dashboard_url: http://localhost:3000/d/stopscope-errors?var-job=app
              runbook_url: http://localhost:4381/runbooks#claudespendlimitsuspected

  - name: a spend limit on a route that is not read
    input_series:
      - {series: 'stopscope_build_info{job="app"}', values: 1x40}
      - {series: 'claude_errors_total{job="app", operation="other", class="spend_limit", cause="org_limit"}', values: _x2 1x3}
    promql_expr_test:
      - eval_time: 4m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeSpendLimitReached"}', value: 1}]
    alert_rule_test:
      - eval_time: 4m
        alertname: ClaudeSpendLimitReached
        exp_alerts:
          - exp_labels: {job: app, layer: spend, severity: critical}
            exp_annotations:
              summary: A spend limit rejected 1 of the requests of app within 20 minutes.
              dashboard_url: http://localhost:3000/d/stopscope-errors?var-job=app
              runbook_url: http://localhost:4381/runbooks#claudespendlimitreached

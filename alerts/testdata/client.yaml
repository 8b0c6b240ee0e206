# The client layer. Run with "make rules".
rule_files: [../rules.yaml]
evaluation_interval: 1m
group_eval_order: [stopscope-sums, stopscope-slow, stopscope]

tests:
  - name: a small share of each class is quiet
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+97x60}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error"}', values: 0+3x60}
      - {series: 'claude_errors_total{job="app", operation="messages", class="rate_limit"}', values: 0+1x60}
      - {series: 'claude_errors_total{job="app", operation="messages", class="auth"}', values: 0+1x60}
      - {series: 'claude_errors_total{job="app", operation="messages", class="request"}', values: 0+1x60}
    promql_expr_test:
      # Every alert that was so much as pending. With no exp_samples, there must be none.
      - eval_time: 1h
        expr: &everActive group by (alertname) (last_over_time(ALERTS{severity!="none"}[2d]))

  - name: four failures with no completed call are quiet
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error"}', values: 0 1 2 3 4x70}
      - {series: 'claude_errors_total{job="app", operation="messages", class="auth"}', values: 0 1 2 3 4x70}
    promql_expr_test:
      - {eval_time: 70m, expr: *everActive}

  - name: a rate limit is held against its own workspace
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed", workspace="big"}', values: 0+1000x30}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed", workspace="w"}', values: 0+8x30}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error", workspace="w"}', values: 0+2x30}
      - {series: 'claude_errors_total{job="app", operation="messages", class="rate_limit", workspace="w"}', values: 0+2x30}
    promql_expr_test:
      - eval_time: 30m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeRateLimited"}', value: 1}]
      - eval_time: 10m
        expr: &firing group by (alertname) (ALERTS{severity!="none", alertstate="firing"})
    alert_rule_test:
      - eval_time: 20m
        alertname: ClaudeRateLimited
        exp_alerts:
          - exp_labels: {job: app, layer: client, severity: warning, workspace: w}
            exp_annotations:
              summary: Rate limits reached 20% of the requests of app in workspace w.
              dashboard_url: http://localhost:3000/d/stopscope-errors?var-job=app
              runbook_url: http://localhost:4381/runbooks#clauderatelimited

  - name: one that names no workspace is held against the job
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed", workspace="w"}', values: 0+1000x30}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error"}', values: 0+2x30}
      - {series: 'claude_errors_total{job="app", operation="messages", class="rate_limit"}', values: 0+2x30}
    promql_expr_test:
      - {eval_time: 30m, expr: *everActive}

  - name: a revoked key pages, and ends
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+10x20 200x9 210+10x20}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error"}', values: 0x20 10+10x9 100x20}
      - {series: 'claude_errors_total{job="app", operation="messages", class="auth"}', values: 0x20 10+10x9 100x20}
    promql_expr_test:
      - eval_time: 50m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeAuthFailing"}', value: 1}]
      - eval_time: 24m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeAuthFailing"}', value: 1}]
      - {eval_time: 42m, expr: *firing}
    alert_rule_test:
      - eval_time: 27m
        alertname: ClaudeAuthFailing
        exp_alerts:
          - exp_labels: {job: app, layer: client, severity: critical}
            exp_annotations:
              summary: Failures of authentication or permission reached 100% of the requests of app.
              dashboard_url: http://localhost:3000/d/stopscope-errors?var-job=app
              runbook_url: http://localhost:4381/runbooks#claudeauthfailing

  - name: stray errors of another class stay quiet while no call completes
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error"}', values: 0+1000x30}
      - {series: 'claude_errors_total{job="app", operation="messages", class="auth"}', values: 0+998x30}
      - {series: 'claude_errors_total{job="app", operation="messages", class="infrastructure"}', values: 0+2x30}
    promql_expr_test:
      - eval_time: 30m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeAuthFailing"}', value: 1}]

  - name: a revoked key pages on thin traffic, and holds between calls
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error"}', values: 0x4 1x9 2x9 3x9 4x9 5x79 6x40}
      - {series: 'claude_errors_total{job="app", operation="messages", class="auth"}', values: 0x4 1x9 2x9 3x9 4x9 5x79 6x40}
    promql_expr_test:
      - eval_time: 160m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeAuthFailing"}', value: 1}]
      - {eval_time: 44m, expr: *firing}
      - eval_time: 48m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeAuthFailing"}', value: 1}]
      - eval_time: 120m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeAuthFailing"}', value: 1}]
      - eval_time: 160m
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeAuthFailing"}', value: 1}]

  - name: bad requests warn
    input_series:
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="completed"}', values: 0+9x30}
      - {series: 'claude_requests_total{job="app", operation="messages", outcome="error"}', values: 0+1x30}
      - {series: 'claude_errors_total{job="app", operation="messages", class="request"}', values: 0+1x30}
    promql_expr_test:
      - eval_time: 30m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeBadRequests"}', value: 1}]
    alert_rule_test:
      - eval_time: 30m
        alertname: ClaudeBadRequests
        exp_alerts:
          - exp_labels: {job: app, layer: client, severity: warning}
            exp_annotations:
              summary: Bad requests reached 10% of the requests of app.
              dashboard_url: http://localhost:3000/d/stopscope-errors?var-job=app
              runbook_url: http://localhost:4381/runbooks#claudebadrequests

  - name: one low reading of headroom is quiet
    input_series:
      - {series: 'claude_ratelimit_limit{job="app", workspace="w", model="claude-fable-5-2", resource="input_tokens"}', values: 1000x2}
      - {series: 'claude_ratelimit_remaining{job="app", workspace="w", model="claude-fable-5-2", resource="input_tokens"}', values: 0x2}
    promql_expr_test:
      - {eval_time: 30m, expr: 'last_over_time(ALERTS{severity!="none", alertstate="firing"}[1h])'}

  - name: a limit of 0 is quiet
    input_series:
      - {series: 'claude_ratelimit_limit{job="app", workspace="w", model="claude-fable-5-2", resource="input_tokens"}', values: 0x20}
      - {series: 'claude_ratelimit_remaining{job="app", workspace="w", model="claude-fable-5-2", resource="input_tokens"}', values: 0x20}
    promql_expr_test:
      - {eval_time: 20m, expr: *everActive}

  - name: a limit that stays nearly used up warns
    input_series:
      - {series: 'claude_ratelimit_limit{job="app", workspace="w", model="claude-fable-5-2", resource="input_tokens"}', values: 1000x40}
      - {series: 'claude_ratelimit_remaining{job="app", workspace="w", model="claude-fable-5-2", resource="input_tokens"}', values: 500x9 40x30}
    promql_expr_test:
      - eval_time: 40m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudeRateLimitHeadroomLow"}', value: 1}]
      - {eval_time: 15m, expr: *firing}
    alert_rule_test:
      - eval_time: 25m
        alertname: ClaudeRateLimitHeadroomLow
        exp_alerts:
          - exp_labels: {job: app, layer: client, severity: warning, workspace: w, model: claude-fable-5-2, resource: input_tokens}
            exp_annotations:
              summary: app was down to 4% of its input_tokens limit for claude-fable-5-2 in workspace w.
              dashboard_url: http://localhost:3000/d/stopscope-errors?var-job=app
              runbook_url: http://localhost:4381/runbooks#clauderatelimitheadroomlow

  - name: a subscription's limit has its own alert, which stands in for the rate limit
    input_series:
      - {series: 'claude_requests_total{job="claude-code", operation="messages", outcome="error"}', values: 0+10x30}
      - {series: 'claude_errors_total{job="claude-code", operation="messages", class="rate_limit", cause="plan_limit"}', values: 0+10x30}
      - {series: 'claude_ratelimit_limit{job="claude-code", resource="plan_5h"}', values: 100x30}
      - {series: 'claude_ratelimit_remaining{job="claude-code", resource="plan_5h"}', values: 0x30}
    promql_expr_test:
      - eval_time: 30m
        expr: *everActive
        exp_samples: [{labels: '{alertname="ClaudePlanLimitReached"}', value: 1}]
    alert_rule_test:
      - eval_time: 1m
        alertname: ClaudePlanLimitReached
        exp_alerts:
          - exp_labels: {job: claude-code, layer: client, severity: warning}
            exp_annotations:
              summary: A subscription's 5-hour or weekly limit rejected 10 of the requests of claude-code within 20 minutes.
              dashboard_url: http://localhost:3000/d/stopscope-errors?var-job=claude-code
              runbook_url: http://localhost:4381/runbooks#claudeplanlimitreached

  - name: a loop that goes on warns with its cost, unless it is cheap or short
    input_series:
      - {series: 'claude_mistakes_total{job="agent", operation="messages", mistake="tool_loop"}', values: 0+10x5}
      - {series: 'claude_mistake_cost_usd_total{job="agent", operation="messages", mistake="tool_loop"}', values: 0+0.5x5}
      - {series: 'claude_mistakes_total{job="cheap", operation="messages", mistake="tool_loop"}', values: 0+10x5}
      - {series: 'claude_mistake_cost_usd_total{job="cheap", operation="messages", mistake="tool_loop"}', values: 0+0.01x5}
      - {series: 'claude_mistakes_total{job="short", operation="messages", mistake="tool_loop"}', values: 0+1x5}
      - {series: 'claude_mistake_cost_usd_total{job="short", operation="messages", mistake="tool_loop"}', values: 0+2x5}
    alert_rule_test:
      - eval_time: 5m
        alertname: ClaudeToolLoop
        exp_alerts:
          - exp_labels: {job: agent, layer: client, severity: warning}
            exp_annotations:
              summary: Conversations of agent kept repeating one turn, which cost $2.50 within an hour.
              dashboard_url: http://localhost:3000/d/stopscope-cost?var-job=agent
              runbook_url: http://localhost:4381/runbooks#claudetoolloop

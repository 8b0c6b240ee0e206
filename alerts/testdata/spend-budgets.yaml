# Budgets and surges. Run with "make rules".
rule_files: [../rules.yaml]
evaluation_interval: 1m
group_eval_order: [stopscope-sums, stopscope-slow, stopscope]

tests:
  - name: a forecast warns with its date, does not flap, and gives way to the passed limit
    input_series:
      - {series: 'stopscope_build_info{job="exporter"}', values: 1x60}
      - {series: 'claude_budget_limit_usd{job="exporter", budget="search", team="web"}', values: 5000x60}
      - {series: 'claude_budget_spent_usd{job="exporter", budget="search", team="web"}', values: 2000x29 5001x9 0x20}
      - {series: 'claude_budget_forecast_usd{job="exporter", budget="search", team="web"}', values: 4900x9 6000x9 4900x9 6000x9 4000x20}
      - {series: 'claude_budget_runs_out_timestamp_seconds{job="exporter", budget="search", team="web"}', values: _x10 1798207200x9 stale}
    promql_expr_test:
      - eval_time: 9m
        expr: &firing group by (alertname) (ALERTS{severity!="none", alertstate="firing"})
      - {eval_time: 29m, expr: *firing, exp_samples: &atRisk [{labels: '{alertname="ClaudeBudgetAtRisk"}', value: 1}]}
      - {eval_time: 30m, expr: *firing, exp_samples: &exceeded [{labels: '{alertname="ClaudeBudgetExceeded"}', value: 1}]}
      - {eval_time: 40m, expr: *firing}
    alert_rule_test:
      - eval_time: 10m
        alertname: ClaudeBudgetAtRisk
        exp_alerts:
          - exp_labels: {job: exporter, budget: search, team: web, layer: spend, severity: warning}
            exp_annotations:
              summary: Budget search is at risk, with 40% of its limit spent.
              description: It spent $2000.00 of $5000.00. The forecast for the period is $6000.00. It runs out on 2026-12-25 at about 14:00 UTC.
              dashboard_url: http://localhost:3000/d/stopscope-cost
              runbook_url: http://localhost:4381/runbooks#claudebudgetatrisk

  - name: 80% warns with no forecast, and a budget that is taken out of the file ends
    input_series:
      - {series: 'stopscope_build_info{job="exporter"}', values: 1x30}
      - {series: 'claude_budget_limit_usd{job="exporter", budget="search"}', values: 100x19}
      - {series: 'claude_budget_spent_usd{job="exporter", budget="search"}', values: 79x9 80x9}
    promql_expr_test:
      - {eval_time: 9m, expr: *firing}
      - {eval_time: 10m, expr: *firing, exp_samples: *atRisk}
      - {eval_time: 22m, expr: *firing}

  - name: neither a restart nor a log that cannot be read ends an alert
    input_series:
      - {series: 'stopscope_build_info{job="exporter", instance="a"}', values: 1x9 stale}
      - {series: 'claude_budget_limit_usd{job="exporter", instance="a", budget="search"}', values: 100x9 stale}
      - {series: 'claude_budget_spent_usd{job="exporter", instance="a", budget="search"}', values: 120x9 stale}
      - {series: 'stopscope_build_info{job="exporter", instance="b"}', values: _x30 1x90}
      - {series: 'claude_budget_limit_usd{job="exporter", instance="b", budget="search"}', values: _x30 100x90}
      - {series: 'claude_budget_partial{job="exporter", instance="b", budget="search"}', values: _x30 2x90}
    promql_expr_test:
      - {eval_time: 29m, expr: *firing, exp_samples: *exceeded}
      - eval_time: 2h
        expr: *firing
        exp_samples: [{labels: '{alertname="ClaudeBudgetExceeded"}', value: 1}, {labels: '{alertname="StopscopeBlind"}', value: 1}]
    alert_rule_test:
      - eval_time: 2h
        alertname: ClaudeBudgetExceeded
        exp_alerts:
          - exp_labels: {job: exporter, budget: search, layer: spend, severity: critical}
            exp_annotations:
              summary: Budget search reached 120% of its limit, which blocks no call.
              description: It spent at least $120.00 of $100.00.
              dashboard_url: http://localhost:3000/d/stopscope-cost
              runbook_url: http://localhost:4381/runbooks#claudebudgetexceeded

  - name: of six jobs that spend more after six hours, only the runaway fires, and for as long as it runs
    input_series:
      - {series: 'claude_cost_usd_total{job="runaway", operation="messages"}', values: 0+0.25x360 95+5x149 840.25+0.25x40}
      - {series: 'claude_cost_usd_total{job="morning", operation="messages"}', values: 0+0.25x360 91.25+1.25x190}
      - {series: 'claude_cost_usd_total{job="small", operation="messages"}', values: 0+0.005x360 1.9+0.1x190}
      - {series: 'claude_cost_usd_total{job="new", operation="messages"}', values: _x240 0+0.25x120 35+5x190}
      - {series: 'claude_cost_usd_total{job="burst", operation="messages"}', values: 0+0.25x360 190+100x2 390.25+0.25x187}
      - {series: 'claude_cost_usd_total{job="batches", operation="messages"}', values: 0+0.25x551}
      - {series: 'claude_cost_usd_total{job="batches", operation="batch_item"}', values: 0x360 50+50x190}
    promql_expr_test:
      - eval_time: 551m
        expr: group by (alertname, job) (last_over_time(ALERTS{severity!="none"}[1d]))
        exp_samples: [{labels: '{alertname="ClaudeSpendSurge", job="runaway"}', value: 1}]
      - {eval_time: 372m, expr: *firing, exp_samples: [{labels: '{alertname="ClaudeSpendSurge"}', value: 1}]}
      - {eval_time: 535m, expr: *firing}
    alert_rule_test:
      - eval_time: 500m
        alertname: ClaudeSpendSurge
        exp_alerts:
          - exp_labels: {job: runaway, layer: spend, severity: warning}
            exp_annotations:
              summary: The spending of runaway reached $300.00 an hour, far above its usual.
              dashboard_url: http://localhost:3000/d/stopscope-cost?var-job=runaway
              runbook_url: http://localhost:4381/runbooks#claudespendsurge

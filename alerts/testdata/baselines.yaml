# The alerts that hold a job against its own past. Run with "make rules".
rule_files: [../rules.yaml]
evaluation_interval: 1m
group_eval_order: [stopscope-sums, stopscope-slow, stopscope]

tests:
  - name: threefold slower answers warn and stay so, and longer or shorter ones do not
    input_series:
      - {series: 'claude_requests_total{job="slow", operation="messages", model="opus", outcome="completed"}', values: 0+10x120}
      - {series: 'claude_answer_time_seconds_total{job="slow", operation="messages", model="opus"}', values: 0+100x60 6300+300x59}
      - {series: 'claude_tokens_total{job="slow", operation="messages", model="opus", type="output"}', values: 0+5000x60 305000+5000x59}
      - {series: 'claude_requests_total{job="longer", operation="messages", model="opus", outcome="completed"}', values: 0+10x120}
      - {series: 'claude_answer_time_seconds_total{job="longer", operation="messages", model="opus"}', values: 0+100x60 6500+500x59}
      - {series: 'claude_tokens_total{job="longer", operation="messages", model="opus", type="output"}', values: 0+5000x60 325000+25000x59}
      - {series: 'claude_requests_total{job="shorter", operation="messages", model="opus", outcome="completed"}', values: 0+10x120}
      - {series: 'claude_answer_time_seconds_total{job="shorter", operation="messages", model="opus"}', values: 0+100x60 6050+50x59}
      - {series: 'claude_tokens_total{job="shorter", operation="messages", model="opus", type="output"}', values: 0+5000x60 300500+500x59}
    alert_rule_test:
      - {eval_time: 65m, alertname: ClaudeSlowResponses}
      - eval_time: 75m
        alertname: ClaudeSlowResponses
        exp_alerts: &slow
          - exp_labels: {job: slow, model: opus, layer: infrastructure, severity: warning}
            exp_annotations:
              summary: opus took 3.0 times as long as usual for each token of its answers to slow.
              dashboard_url: http://localhost:3000/d/stopscope-errors?var-job=slow
              runbook_url: http://localhost:4381/runbooks#claudeslowresponses
      - {eval_time: 2h, alertname: ClaudeSlowResponses, exp_alerts: *slow}

  - name: a cache that breaks after an hour warns with the dollars, unless they are few, or it is one deploy's misses
    input_series:
      - {series: 'claude_requests_total{job="broken", operation="messages", outcome="completed"}', values: 0+10x120}
      - {series: 'claude_tokens_total{job="broken", operation="messages", type="cache_read"}', values: 0+900x60 54000x59}
      - {series: 'claude_tokens_total{job="broken", operation="messages", type="cache_write_5m"}', values: 0+100x60 7000+1000x59}
      - {series: 'claude_cost_usd_total{job="broken", operation="messages", type="cache_write_5m"}', values: 0+0.2x60 14+2x59}
      - {series: 'claude_requests_total{job="cheap", operation="messages", outcome="completed"}', values: 0+10x120}
      - {series: 'claude_tokens_total{job="cheap", operation="messages", type="cache_read"}', values: 0+900x60 54000x59}
      - {series: 'claude_tokens_total{job="cheap", operation="messages", type="cache_write_5m"}', values: 0+100x60 7000+1000x59}
      - {series: 'claude_cost_usd_total{job="cheap", operation="messages", type="cache_write_5m"}', values: 0+0.001x60 0.07+0.01x59}
      - {series: 'claude_requests_total{job="deployed", operation="messages", outcome="completed"}', values: 0+10x120}
      - {series: 'claude_tokens_total{job="deployed", operation="messages", type="cache_read"}', values: 0+900x60 54000x4 54900+900x54}
      - {series: 'claude_tokens_total{job="deployed", operation="messages", type="cache_write_5m"}', values: 0+100x60 7000+1000x4 11100+100x54}
      - {series: 'claude_cost_usd_total{job="deployed", operation="messages", type="cache_write_5m"}', values: 0+0.2x60 14+2x4 22.2+0.2x54}
    alert_rule_test:
      - {eval_time: 65m, alertname: ClaudeCacheBroken}
      - eval_time: 75m
        alertname: ClaudeCacheBroken
        exp_alerts: &broken
          - exp_labels: {job: broken, layer: spend, severity: warning}
            exp_annotations:
              summary: The prompt cache of broken was hit far less than usual, at an extra cost of about $97.20 an hour.
              dashboard_url: http://localhost:3000/d/stopscope-cost?var-job=broken
              runbook_url: http://localhost:4381/runbooks#claudecachebroken
      - {eval_time: 2h, alertname: ClaudeCacheBroken, exp_alerts: *broken}

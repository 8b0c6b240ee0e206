# Written by go test ./alerts -update.
groups:
    - name: opt-in
      rules:
        - record: stopscope:instances:count
          expr: count by (job) (last_over_time(stopscope_build_info{job=~"proxy|worker-.*"}[2m]))
        - alert: StopscopeDown
          expr: last_over_time(stopscope:instances:count[1d]) unless stopscope:instances:count
          for: 1m
          labels:
            layer: self
            severity: critical
          annotations:
            dashboard_url: http://localhost:3000/d/stopscope-overview?var-job={{ urlquery $labels.job }}
            runbook_url: http://localhost:4381/runbooks#stopscopedown
            summary: No instance of {{ $labels.job }} reported for 3 minutes or more; it had {{ printf "%.0f" $value }}.

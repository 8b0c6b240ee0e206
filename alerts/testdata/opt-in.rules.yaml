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
            dashboard_url: http://localhost:3000/d/stopscope-overview?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"StopscopeDown\",severity=\"critical\",job=%[1]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
            runbook_url: http://localhost:4381/runbooks#stopscopedown
            summary: No instance of {{ $labels.job }} has reported for 3 minutes or more; it had {{ printf "%.0f" $value }}.

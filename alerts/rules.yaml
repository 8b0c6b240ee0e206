# Written by "exporter generate". Change its flags rather than this file; see docs/alerts.md.
# The first group has the alerts, and the second records what the dashboards read.
# In each, a rule reads what those above it have just recorded.
groups:
  - name: stopscope
    interval: 10s
    rules:
      - record: stopscope:errors_by_model:count5m
        expr: |-
          sum by (job, workspace, class, cause, model) (
            round(increase(claude_errors_total{operation="messages"}[5m])) and resets(claude_errors_total{operation="messages"}[5m]) > 0
            or last_over_time(claude_errors_total{operation="messages"}[5m]) - (
              claude_errors_total{operation="messages"} offset 5m <= min_over_time(claude_errors_total{operation="messages"}[5m])
              or 0 * claude_errors_total{operation="messages"}
                and count_over_time(claude_errors_total{operation="messages"}[5m]) < on (job, instance) group_left () max by (job, instance) (count_over_time(stopscope_build_info[5m]))
              or min_over_time(claude_errors_total{operation="messages"}[5m])
            )
          )
      - record: stopscope:requests:count5m
        expr: |-
          sum by (job, workspace, outcome) (
            round(increase(claude_requests_total{operation="messages"}[5m])) and resets(claude_requests_total{operation="messages"}[5m]) > 0
            or last_over_time(claude_requests_total{operation="messages"}[5m]) - (
              claude_requests_total{operation="messages"} offset 5m <= min_over_time(claude_requests_total{operation="messages"}[5m])
              or 0 * claude_requests_total{operation="messages"}
                and count_over_time(claude_requests_total{operation="messages"}[5m]) < on (job, instance) group_left () max by (job, instance) (count_over_time(stopscope_build_info[5m]))
              or min_over_time(claude_requests_total{operation="messages"}[5m])
            )
          )
      - record: stopscope:errors:count5m
        expr: sum by (job, workspace, class, cause) (stopscope:errors_by_model:count5m)
      - record: stopscope:requests_active:sum
        expr: sum by (job) (claude_requests_active{operation="messages"})
      - record: stopscope:requests_active:backlog
        expr: stopscope:requests_active:sum > sum by (job) (stopscope:requests:count5m)
      - record: stopscope:workspace_attempts:count5m
        expr: |-
          (sum by (job, workspace) (stopscope:requests:count5m{workspace!=""}) or sum by (job) (stopscope:requests:count5m)) + on (job) group_left () stopscope:requests_active:backlog
          or sum by (job, workspace) (stopscope:requests:count5m{workspace!=""})
          or sum by (job) (stopscope:requests:count5m)
      - record: stopscope:workspace_completed:count5m
        expr: |-
          sum by (job, workspace) (stopscope:requests:count5m{outcome="completed",workspace!=""})
          or sum by (job) (stopscope:requests:count5m{outcome="completed"})
      - record: stopscope:attempts:count5m
        expr: stopscope:workspace_attempts:count5m{workspace=""}
      - record: stopscope:completed:count5m
        expr: stopscope:workspace_completed:count5m{workspace=""}
      - record: stopscope:spend_limit_errors:count15m
        expr: |-
          sum by (job, workspace, cause) (
            round(increase(claude_errors_total{class="spend_limit",operation!="batch_item"}[15m]))
              and resets(claude_errors_total{class="spend_limit",operation!="batch_item"}[15m]) > 0
            or last_over_time(claude_errors_total{class="spend_limit",operation!="batch_item"}[15m]) - (
              claude_errors_total{class="spend_limit",operation!="batch_item"} offset 15m <= min_over_time(claude_errors_total{class="spend_limit",operation!="batch_item"}[15m])
              or 0 * claude_errors_total{class="spend_limit",operation!="batch_item"}
                and count_over_time(claude_errors_total{class="spend_limit",operation!="batch_item"}[15m]) < on (job, instance) group_left () max by (job, instance) (count_over_time(stopscope_build_info[15m]))
              or last_over_time(claude_errors_total{class="spend_limit",operation!="batch_item"}[3d] offset 15m) <= min_over_time(claude_errors_total{class="spend_limit",operation!="batch_item"}[15m])
              or 0 * min_over_time(claude_errors_total{class="spend_limit",operation!="batch_item"}[15m])
            )
          )
      - record: stopscope:spend_limit_errors:latch
        expr: |-
          sum by (job, workspace) (stopscope:spend_limit_errors:count15m) > 0
          or 0 * (max_over_time(stopscope:workspace_completed:count5m[10m]) > 0)
      - alert: ClaudeSpendLimitReached
        expr: last_over_time(stopscope:spend_limit_errors:latch[3h]) > 0 or max_over_time(stopscope:spend_limit_errors:latch[30s]) > 0
        labels:
          layer: spend
          severity: critical
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-errors?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"ClaudeSpendLimitReached\",severity=\"critical\",job=%[1]q,workspace=%[2]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job $labels.workspace | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#claudespendlimitreached
          summary: '{{ $age := printf "time() - min(ALERTS_FOR_STATE{alertname=\"ClaudeSpendLimitReached\",severity=\"critical\",job=%[1]q,workspace=%[2]q} or vector(time())) + 60" $labels.job $labels.workspace | query | first | value }}{{ if printf "stopscope:workspace_completed:count5m{job=%[1]q,workspace=%[2]q} > 0 and on () stopscope:spend_limit_errors:count15m{job=%[1]q,workspace=%[2]q} offset 5m > 0 unless on () (stopscope:errors:count5m{job=%[1]q,workspace=%[2]q,class=\"spend_limit\"} > 0 or delta(stopscope:spend_limit_errors:count15m{job=%[1]q,workspace=%[2]q}[5m]) > 0) or stopscope:workspace_completed:count5m{job=%[1]q,workspace=%[2]q} > 0 unless on () stopscope:spend_limit_errors:count15m{job=%[1]q,workspace=%[2]q} > 0" $labels.job $labels.workspace | query }}Recovering. At its peak: A spend limit rejected {{ with printf "sum(max_over_time(stopscope:spend_limit_errors:count15m{job=%[1]q,workspace=%[2]q}[%.0[3]fs]))" $labels.job $labels.workspace $age | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }} of the attempts of {{ $labels.job }}{{ with $labels.workspace }} in workspace {{ . }}{{ end }} within 15 minutes.{{ else if printf "stopscope:spend_limit_errors:count15m{job=%[1]q,workspace=%[2]q} > 0" $labels.job $labels.workspace | query }}A spend limit has rejected {{ printf "%.0f" $value }} of the attempts of {{ $labels.job }}{{ with $labels.workspace }} in workspace {{ . }}{{ end }} within 15 minutes.{{ else }}A spend limit rejected attempts of {{ $labels.job }}{{ with $labels.workspace }} in workspace {{ . }}{{ end }} over 15 minutes ago, and no call is known to have completed since.{{ end }}{{ with printf "topk(1, stopscope:spend_limit_errors:count15m{job=%[1]q,workspace=%[2]q} > 0) or on () topk(1, max_over_time(stopscope:spend_limit_errors:count15m{job=%[1]q,workspace=%[2]q}[%.0[3]fs]) > 0)" $labels.job $labels.workspace $age | query }}{{ with first . }} The cause is {{ .Labels.cause }}.{{ end }}{{ end }}'
      - record: stopscope:plan_limit_errors:count15m
        expr: |-
          sum by (job, workspace, cause) (
            round(increase(claude_errors_total{cause="plan_limit",operation!="batch_item"}[15m]))
              and resets(claude_errors_total{cause="plan_limit",operation!="batch_item"}[15m]) > 0
            or last_over_time(claude_errors_total{cause="plan_limit",operation!="batch_item"}[15m]) - (
              claude_errors_total{cause="plan_limit",operation!="batch_item"} offset 15m <= min_over_time(claude_errors_total{cause="plan_limit",operation!="batch_item"}[15m])
              or 0 * claude_errors_total{cause="plan_limit",operation!="batch_item"}
                and count_over_time(claude_errors_total{cause="plan_limit",operation!="batch_item"}[15m]) < on (job, instance) group_left () max by (job, instance) (count_over_time(stopscope_build_info[15m]))
              or last_over_time(claude_errors_total{cause="plan_limit",operation!="batch_item"}[3d] offset 15m) <= min_over_time(claude_errors_total{cause="plan_limit",operation!="batch_item"}[15m])
              or 0 * min_over_time(claude_errors_total{cause="plan_limit",operation!="batch_item"}[15m])
            )
          )
      - record: stopscope:plan_limit_errors:latch
        expr: |-
          sum by (job, workspace) (stopscope:plan_limit_errors:count15m) > 0
          or 0 * (max_over_time(stopscope:workspace_completed:count5m[10m]) > 0)
      - alert: ClaudePlanLimitReached
        expr: last_over_time(stopscope:plan_limit_errors:latch[3h]) > 0 or max_over_time(stopscope:plan_limit_errors:latch[30s]) > 0
        labels:
          layer: client
          severity: warning
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-errors?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"ClaudePlanLimitReached\",severity=\"warning\",job=%[1]q,workspace=%[2]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job $labels.workspace | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#claudeplanlimitreached
          summary: '{{ $age := printf "time() - min(ALERTS_FOR_STATE{alertname=\"ClaudePlanLimitReached\",severity=\"warning\",job=%[1]q,workspace=%[2]q} or vector(time())) + 60" $labels.job $labels.workspace | query | first | value }}{{ if printf "stopscope:workspace_completed:count5m{job=%[1]q,workspace=%[2]q} > 0 and on () stopscope:plan_limit_errors:count15m{job=%[1]q,workspace=%[2]q} offset 5m > 0 unless on () (stopscope:errors:count5m{job=%[1]q,workspace=%[2]q,cause=\"plan_limit\"} > 0 or delta(stopscope:plan_limit_errors:count15m{job=%[1]q,workspace=%[2]q}[5m]) > 0) or stopscope:workspace_completed:count5m{job=%[1]q,workspace=%[2]q} > 0 unless on () stopscope:plan_limit_errors:count15m{job=%[1]q,workspace=%[2]q} > 0" $labels.job $labels.workspace | query }}Recovering. At its peak: A subscription''s 5-hour or weekly limit rejected {{ with printf "sum(max_over_time(stopscope:plan_limit_errors:count15m{job=%[1]q,workspace=%[2]q}[%.0[3]fs]))" $labels.job $labels.workspace $age | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }} of the attempts of {{ $labels.job }}{{ with $labels.workspace }} in workspace {{ . }}{{ end }} within 15 minutes.{{ else if printf "stopscope:plan_limit_errors:count15m{job=%[1]q,workspace=%[2]q} > 0" $labels.job $labels.workspace | query }}A subscription''s 5-hour or weekly limit has rejected {{ printf "%.0f" $value }} of the attempts of {{ $labels.job }}{{ with $labels.workspace }} in workspace {{ . }}{{ end }} within 15 minutes.{{ else }}A subscription''s 5-hour or weekly limit rejected attempts of {{ $labels.job }}{{ with $labels.workspace }} in workspace {{ . }}{{ end }} over 15 minutes ago, and no call is known to have completed since.{{ end }}'
      - record: stopscope:infrastructure_errors:count5m
        expr: sum by (job) (stopscope:errors:count5m{class="infrastructure"})
      - record: stopscope:infrastructure_errors:count15m
        expr: |-
          sum without (_part) (
            stopscope:infrastructure_errors:count5m or label_replace(stopscope:infrastructure_errors:count5m offset 5m, "_part", "2", "", "")
            or label_replace(stopscope:infrastructure_errors:count5m offset 10m, "_part", "3", "", "")
          )
      - record: stopscope:attempts:count15m
        expr: |-
          sum without (_part) (
            stopscope:attempts:count5m or label_replace(stopscope:attempts:count5m offset 5m, "_part", "2", "", "")
            or label_replace(stopscope:attempts:count5m offset 10m, "_part", "3", "", "")
          )
      - record: stopscope:completed:count15m
        expr: |-
          sum without (_part) (
            stopscope:completed:count5m or label_replace(stopscope:completed:count5m offset 5m, "_part", "2", "", "")
            or label_replace(stopscope:completed:count5m offset 10m, "_part", "3", "", "")
          )
      - record: stopscope:infrastructure_errors:count30m
        expr: sum_over_time(stopscope:infrastructure_errors:count5m[30m:5m])
      - record: stopscope:attempts:count30m
        expr: sum_over_time(stopscope:attempts:count5m[30m:5m])
      - record: stopscope:completed:count30m
        expr: sum_over_time(stopscope:completed:count5m[30m:5m])
      - record: stopscope:infrastructure_errors:count1h
        expr: sum_over_time(stopscope:infrastructure_errors:count5m[1h:5m])
      - record: stopscope:attempts:count1h
        expr: sum_over_time(stopscope:attempts:count5m[1h:5m])
      - record: stopscope:completed:count1h
        expr: sum_over_time(stopscope:completed:count5m[1h:5m])
      - record: stopscope:infrastructure_errors:latch
        expr: |-
          (
            (
              stopscope:infrastructure_errors:count5m / (stopscope:attempts:count5m > 0) > 0.25 and stopscope:infrastructure_errors:count5m >= 5
              or stopscope:infrastructure_errors:count15m / (stopscope:attempts:count15m > 0) > 0.25
                and stopscope:infrastructure_errors:count15m >= 5
                unless stopscope:completed:count15m > 0
              or stopscope:infrastructure_errors:count30m / (stopscope:attempts:count30m > 0) > 0.25
                and stopscope:infrastructure_errors:count30m >= 5
                unless stopscope:completed:count30m > 0
              or stopscope:infrastructure_errors:count1h / (stopscope:attempts:count1h > 0) > 0.25 and stopscope:infrastructure_errors:count1h >= 5
                unless stopscope:completed:count1h > 0
            )
              and stopscope:infrastructure_errors:count5m > 0
              unless max_over_time(stopscope:completed:count5m[2m]) > 0
          ) > 0.01
          or 0 * (stopscope:completed:count5m > 0)
      - record: stopscope:errors_by_model:count1m
        expr: |-
          sum by (job, workspace, class, cause, model) (
            round(increase(claude_errors_total{operation="messages"}[1m])) and resets(claude_errors_total{operation="messages"}[1m]) > 0
            or last_over_time(claude_errors_total{operation="messages"}[1m]) - (
              claude_errors_total{operation="messages"} offset 1m <= min_over_time(claude_errors_total{operation="messages"}[1m])
              or 0 * claude_errors_total{operation="messages"}
                and count_over_time(claude_errors_total{operation="messages"}[1m]) < on (job, instance) group_left () max by (job, instance) (count_over_time(stopscope_build_info[1m]))
              or min_over_time(claude_errors_total{operation="messages"}[1m])
            )
          )
      - record: stopscope:errors:count1m
        expr: sum by (job, workspace, class, cause) (stopscope:errors_by_model:count1m)
      - record: stopscope:infrastructure_errors:count1m
        expr: sum by (job) (stopscope:errors:count1m{class="infrastructure"})
      - record: stopscope:requests:count1m
        expr: |-
          sum by (job, workspace, outcome) (
            round(increase(claude_requests_total{operation="messages"}[1m])) and resets(claude_requests_total{operation="messages"}[1m]) > 0
            or last_over_time(claude_requests_total{operation="messages"}[1m]) - (
              claude_requests_total{operation="messages"} offset 1m <= min_over_time(claude_requests_total{operation="messages"}[1m])
              or 0 * claude_requests_total{operation="messages"}
                and count_over_time(claude_requests_total{operation="messages"}[1m]) < on (job, instance) group_left () max by (job, instance) (count_over_time(stopscope_build_info[1m]))
              or min_over_time(claude_requests_total{operation="messages"}[1m])
            )
          )
      - record: stopscope:workspace_attempts:count1m
        expr: |-
          (sum by (job, workspace) (stopscope:requests:count1m{workspace!=""}) or sum by (job) (stopscope:requests:count1m)) + on (job) group_left () stopscope:requests_active:backlog
          or sum by (job, workspace) (stopscope:requests:count1m{workspace!=""})
          or sum by (job) (stopscope:requests:count1m)
      - record: stopscope:attempts:count1m
        expr: stopscope:workspace_attempts:count1m{workspace=""}
      - record: stopscope:infrastructure_errors:count6h
        expr: sum_over_time(stopscope:infrastructure_errors:count5m[6h:5m])
      - record: stopscope:attempts:count6h
        expr: sum_over_time(stopscope:attempts:count5m[6h:5m])
      - record: stopscope:infrastructure_errors:fast_burn
        expr: |-
          (
            stopscope:infrastructure_errors:count1m / (stopscope:attempts:count1m > 0) > 1.5 * stopscope:infrastructure_errors:count5m / (stopscope:attempts:count5m > 0)
              and stopscope:infrastructure_errors:count1m >= 5
            or stopscope:infrastructure_errors:count5m / (stopscope:attempts:count5m > 0)
          )
            and (
              stopscope:infrastructure_errors:count5m / (stopscope:attempts:count5m > 0) > 0.25 and stopscope:infrastructure_errors:count5m >= 8
              or stopscope:infrastructure_errors:count5m / (stopscope:attempts:count5m > 0) > 0.144
                and stopscope:infrastructure_errors:count5m >= 3
                and stopscope:infrastructure_errors:count1h / (stopscope:attempts:count1h > 0) > 0.144
                and stopscope:infrastructure_errors:count1h >= 5
                and stopscope:infrastructure_errors:count1h > 0.144 * stopscope:attempts:count1h + 2 * sqrt(0.144 * stopscope:attempts:count1h)
              or stopscope:infrastructure_errors:count15m / (stopscope:attempts:count15m > 0) > 0.06
                and stopscope:infrastructure_errors:count15m >= 5
                and stopscope:infrastructure_errors:count6h / (stopscope:attempts:count6h > 0) > 0.06
                and stopscope:infrastructure_errors:count6h >= 5
                and stopscope:infrastructure_errors:count6h > 0.06 * stopscope:attempts:count6h + 2 * sqrt(0.06 * stopscope:attempts:count6h)
                and stopscope:infrastructure_errors:count5m / (stopscope:attempts:count5m > 0) > 0.01
            )
          or last_over_time(stopscope:infrastructure_errors:latch[3h]) > 0
      - record: stopscope:infrastructure_errors_critical:breach
        expr: stopscope:infrastructure_errors:fast_burn
      - record: stopscope:infrastructure_errors_critical:latch
        expr: |-
          1 + 0 * (
            stopscope:infrastructure_errors_critical:breach and stopscope:infrastructure_errors_critical:breach offset 30s
              and count_over_time(stopscope:infrastructure_errors_critical:breach[30s:10s]) >= 3
              and (
                stopscope:infrastructure_errors:count1m / (stopscope:attempts:count1m > 0) >= 0.75 * stopscope:infrastructure_errors:count5m / (stopscope:attempts:count5m > 0)
                  and stopscope:infrastructure_errors:count1m / (stopscope:attempts:count1m > 0) > 0.01
                  and stopscope:infrastructure_errors:count1m >= 2
                  and stopscope:infrastructure_errors:count5m offset 1m50s >= 3
                  and stopscope:infrastructure_errors:count5m offset 1m50s > 0.02 * stopscope:attempts:count5m offset 1m50s
                or last_over_time(stopscope:infrastructure_errors:latch[3h]) > 0
              )
          )
          or 0 * (
            last_over_time(stopscope:infrastructure_errors_critical:breach[15m])
              unless last_over_time(stopscope:infrastructure_errors_critical:breach[5m])
          )
      - alert: ClaudeInfrastructureErrors
        expr: |-
          last_over_time(stopscope:infrastructure_errors_critical:breach[5m])
            and last_over_time(stopscope:infrastructure_errors_critical:latch[3h]) > 0
        labels:
          layer: infrastructure
          severity: critical
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-errors?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"ClaudeInfrastructureErrors\",severity=\"critical\",job=%[1]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#claudeinfrastructureerrors
          summary: '{{ $age := printf "time() - min(ALERTS_FOR_STATE{alertname=\"ClaudeInfrastructureErrors\",severity=\"critical\",job=%[1]q} or vector(time())) + 300" $labels.job | query | first | value }}{{ $ongoing := printf "stopscope:infrastructure_errors_critical:breach{job=%[1]q} unless (stopscope:infrastructure_errors_critical:breach{job=%[1]q} * stopscope:attempts:count1m{job=%[1]q} > 5 unless stopscope:infrastructure_errors:count1m{job=%[1]q} > stopscope:infrastructure_errors_critical:breach{job=%[1]q} * stopscope:attempts:count1m{job=%[1]q} / 4)" $labels.job | query }}{{ if not $ongoing }}Recovering. At its peak: {{ with printf "max_over_time(stopscope:infrastructure_errors_critical:breach{job=%[1]q}[%.0[2]fs])" $labels.job $age | query }}{{ with first . }}{{ $value = .Value }}{{ end }}{{ end }}{{ end }}{{ printf "%.3g" $value | humanizePercentage }} of the attempts of {{ $labels.job }} {{ if $ongoing }}are{{ else }}were{{ end }} failing with infrastructure errors.{{ with printf "sort_desc(topk(5, sum by (model) (sum_over_time(stopscope:errors_by_model:count5m{job=%[1]q,class=\"infrastructure\",model!=\"\"}[%.0[2]fs])) / scalar(sum(sum_over_time(stopscope:errors_by_model:count5m{job=%[1]q,class=\"infrastructure\"}[%.0[2]fs]))) >= 0.01))" $labels.job $age | query }} Errors by model:{{ range $i, $m := . }}{{ if $i }},{{ end }} {{ $m.Labels.model }} {{ printf "%.3g" $m.Value | humanizePercentage }}{{ end }}.{{ end }}{{ if $ongoing }}{{ with printf "max_over_time(stopscope:infrastructure_errors_critical:breach{job=%[1]q}[%.0[2]fs]) > 1.25 * stopscope:infrastructure_errors_critical:breach{job=%[1]q}" $labels.job $age | query }}{{ with first . }} The peak was {{ printf "%.3g" .Value | humanizePercentage }}.{{ end }}{{ end }}{{ else }}{{ with printf "round(sum_over_time(stopscope:infrastructure_errors:count1m{job=%[1]q}[%.0[2]fs:1m])) > 1" $labels.job $age | query }}{{ with first . }} In all it hit about {{ printf "%.0f" .Value }} attempts.{{ end }}{{ end }}{{ end }}'
      - record: stopscope:infrastructure_errors_warning:breach
        expr: |-
          stopscope:infrastructure_errors:count1h / (stopscope:attempts:count1h > 0) > 0.02 and stopscope:infrastructure_errors:count1h >= 5
            and stopscope:infrastructure_errors:count6h / (stopscope:attempts:count6h > 0) > 0.02
            and stopscope:infrastructure_errors:count6h >= 5
            and stopscope:infrastructure_errors:count6h > 0.02 * stopscope:attempts:count6h + 2 * sqrt(0.02 * stopscope:attempts:count6h)
            unless last_over_time(stopscope:infrastructure_errors:fast_burn[1h])
      - record: stopscope:infrastructure_errors_warning:latch
        expr: |-
          1 + 0 * (
            stopscope:infrastructure_errors_warning:breach and stopscope:infrastructure_errors_warning:breach offset 15m
              and count_over_time(stopscope:infrastructure_errors_warning:breach[15m:10s]) >= 90
              and (
                stopscope:infrastructure_errors:count1m / (stopscope:attempts:count1m > 0) >= 0.75 * stopscope:infrastructure_errors:count5m / (stopscope:attempts:count5m > 0)
                  and stopscope:infrastructure_errors:count1m / (stopscope:attempts:count1m > 0) > 0.01
                  and stopscope:infrastructure_errors:count1m >= 1
              )
          )
          or 0 * (
            last_over_time(stopscope:infrastructure_errors_warning:breach[25m])
              unless last_over_time(stopscope:infrastructure_errors_warning:breach[15m])
          )
      - alert: ClaudeInfrastructureErrors
        expr: |-
          last_over_time(stopscope:infrastructure_errors_warning:breach[15m])
            and last_over_time(stopscope:infrastructure_errors_warning:latch[3h]) > 0
        labels:
          layer: infrastructure
          severity: warning
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-errors?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"ClaudeInfrastructureErrors\",severity=\"warning\",job=%[1]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#claudeinfrastructureerrors
          summary: '{{ $age := printf "time() - min(ALERTS_FOR_STATE{alertname=\"ClaudeInfrastructureErrors\",severity=\"warning\",job=%[1]q} or vector(time())) + 900" $labels.job | query | first | value }}{{ $ongoing := printf "stopscope:infrastructure_errors_warning:breach{job=%[1]q} unless (stopscope:infrastructure_errors_warning:breach{job=%[1]q} * stopscope:attempts:count1m{job=%[1]q} > 5 unless stopscope:infrastructure_errors:count1m{job=%[1]q} > stopscope:infrastructure_errors_warning:breach{job=%[1]q} * stopscope:attempts:count1m{job=%[1]q} / 4)" $labels.job | query }}{{ if not $ongoing }}Recovering. At its peak: {{ with printf "max_over_time(stopscope:infrastructure_errors_warning:breach{job=%[1]q}[%.0[2]fs])" $labels.job $age | query }}{{ with first . }}{{ $value = .Value }}{{ end }}{{ end }}{{ end }}{{ printf "%.3g" $value | humanizePercentage }} of the attempts of {{ $labels.job }} failed with infrastructure errors within an hour. The objective allows 1%.{{ with printf "sort_desc(topk(5, sum by (model) (sum_over_time(stopscope:errors_by_model:count5m{job=%[1]q,class=\"infrastructure\",model!=\"\"}[%.0[2]fs])) / scalar(sum(sum_over_time(stopscope:errors_by_model:count5m{job=%[1]q,class=\"infrastructure\"}[%.0[2]fs]))) >= 0.01))" $labels.job $age | query }} Errors by model:{{ range $i, $m := . }}{{ if $i }},{{ end }} {{ $m.Labels.model }} {{ printf "%.3g" $m.Value | humanizePercentage }}{{ end }}.{{ end }}{{ if $ongoing }}{{ with printf "max_over_time(stopscope:infrastructure_errors_warning:breach{job=%[1]q}[%.0[2]fs]) > 1.25 * stopscope:infrastructure_errors_warning:breach{job=%[1]q}" $labels.job $age | query }}{{ with first . }} The peak was {{ printf "%.3g" .Value | humanizePercentage }}.{{ end }}{{ end }}{{ else }}{{ with printf "round(sum_over_time(stopscope:infrastructure_errors:count1m{job=%[1]q}[%.0[2]fs:1m])) > 1" $labels.job $age | query }}{{ with first . }} In all it hit about {{ printf "%.0f" .Value }} attempts.{{ end }}{{ end }}{{ end }}'
      - record: stopscope:canceled:count5m
        expr: sum by (job) (stopscope:requests:count5m{outcome="canceled"})
      - record: stopscope:canceled:count15m
        expr: |-
          sum without (_part) (
            stopscope:canceled:count5m or label_replace(stopscope:canceled:count5m offset 5m, "_part", "2", "", "")
            or label_replace(stopscope:canceled:count5m offset 10m, "_part", "3", "", "")
          )
      - record: stopscope:canceled:count30m
        expr: sum_over_time(stopscope:canceled:count5m[30m:5m])
      - record: stopscope:canceled:count1h
        expr: sum_over_time(stopscope:canceled:count5m[1h:5m])
      - record: stopscope:canceled:latch
        expr: |-
          (
            (
              stopscope:canceled:count5m / (stopscope:attempts:count5m > 0) > 0.25 and stopscope:canceled:count5m >= 5
              or stopscope:canceled:count15m / (stopscope:attempts:count15m > 0) > 0.25 and stopscope:canceled:count15m >= 5
                unless stopscope:completed:count15m > 0
              or stopscope:canceled:count30m / (stopscope:attempts:count30m > 0) > 0.25 and stopscope:canceled:count30m >= 5
                unless stopscope:completed:count30m > 0
              or stopscope:canceled:count1h / (stopscope:attempts:count1h > 0) > 0.25 and stopscope:canceled:count1h >= 5
                unless stopscope:completed:count1h > 0
            )
              and stopscope:canceled:count5m > 0
              unless max_over_time(stopscope:completed:count5m[2m]) > 0
          ) > 0
            and max_over_time(stopscope:canceled:count5m[1h] offset 5m) > 0
          or 0 * (stopscope:completed:count5m > 0)
      - record: stopscope:requests_active:fresh
        expr: sum by (job) (last_over_time(claude_requests_active{operation="messages"}[1m30s]))
      - record: stopscope:canceled:count1m
        expr: sum by (job) (stopscope:requests:count1m{outcome="canceled"})
      - record: stopscope:requests_active:waiting
        expr: |-
          stopscope:requests_active:fresh + sum by (job) (stopscope:canceled:count1m + stopscope:canceled:count1m offset 1m)
          or stopscope:requests_active:fresh
      - record: stopscope:workspace_completed:count1m
        expr: |-
          sum by (job, workspace) (stopscope:requests:count1m{outcome="completed",workspace!=""})
          or sum by (job) (stopscope:requests:count1m{outcome="completed"})
      - record: stopscope:completed:count1m
        expr: stopscope:workspace_completed:count1m{workspace=""}
      - record: stopscope:job_completed:count1m
        expr: sum by (job) (stopscope:completed:count1m)
      - record: stopscope:stall:latch
        expr: |-
          stopscope:requests_active:waiting >= 5 and stopscope:requests_active:fresh > 0 and stopscope:job_completed:count1m
            and sum by (job) (stopscope:completed:count5m offset 3m) >= 10
            and max_over_time(stopscope:job_completed:count1m[2m]) <= 0.01 * sum by (job) (stopscope:completed:count5m offset 3m)
            and (
              stopscope:requests_active:waiting > stopscope:requests_active:fresh offset 2m
              or min_over_time(stopscope:job_completed:count1m[30m] offset 3m) > 0 and stopscope:job_completed:count1m offset 33m
            )
            unless sum by (job) (stopscope:errors:count5m) >= stopscope:requests_active:waiting
          or 0 * (stopscope:job_completed:count1m > 0)
      - record: stopscope:calls_stalled_critical:breach
        expr: |-
          stopscope:canceled:count1h and last_over_time(stopscope:canceled:latch[3h]) > 0
          or 0 * (last_over_time(stopscope:canceled:latch[3h]) > 0)
          or stopscope:requests_active:sum > 0
            and (
              min_over_time(stopscope:requests_active:sum[10m]) >= 3 and stopscope:requests_active:sum offset 10m >= 3
                unless on (job) max_over_time(stopscope:completed:count5m[5m]) > 0
                and sum by (job) (stopscope:completed:count1h) >= 50
              or min_over_time(stopscope:requests_active:sum[30m]) >= 2 and stopscope:requests_active:sum offset 30m >= 2
                unless on (job) max_over_time(stopscope:completed:count5m[25m]) > 0
            )
            unless sum by (job) (stopscope:errors:count5m) >= stopscope:requests_active:sum
          or stopscope:requests_active:waiting > 0 and last_over_time(stopscope:stall:latch[3h]) > 0
      - record: stopscope:calls_stalled_critical:latch
        expr: |-
          1 + 0 * (
            stopscope:calls_stalled_critical:breach and stopscope:calls_stalled_critical:breach offset 1m
              and count_over_time(stopscope:calls_stalled_critical:breach[1m:10s]) >= 6
            or stopscope:calls_stalled_critical:breach
              and (stopscope:requests_active:waiting > 0 and last_over_time(stopscope:stall:latch[3h]) > 0)
          )
          or 0 * (
            last_over_time(stopscope:calls_stalled_critical:breach[10m30s])
              unless last_over_time(stopscope:calls_stalled_critical:breach[30s])
          )
      - alert: ClaudeCallsStalled
        expr: last_over_time(stopscope:calls_stalled_critical:breach[30s]) and last_over_time(stopscope:calls_stalled_critical:latch[3h]) > 0
        labels:
          layer: infrastructure
          severity: critical
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-errors?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"ClaudeCallsStalled\",severity=\"critical\",job=%[1]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#claudecallsstalled
          summary: '{{ $age := printf "time() - min(ALERTS_FOR_STATE{alertname=\"ClaudeCallsStalled\",severity=\"critical\",job=%[1]q} or vector(time())) + 60" $labels.job | query | first | value }}{{ $ongoing := printf "stopscope:calls_stalled_critical:breach{job=%[1]q}" $labels.job | query }}{{ if not $ongoing }}Recovering. At its peak: {{ with printf "max_over_time(stopscope:calls_stalled_critical:breach{job=%[1]q}[%.0[2]fs])" $labels.job $age | query }}{{ with first . }}{{ $value = .Value }}{{ end }}{{ end }}{{ end }}Calls of {{ $labels.job }} {{ if $ongoing }}are{{ else }}were{{ end }} not completing, with {{ printf "%.0f" $value }} of its attempts hanging or given up within an hour.'
      - record: stopscope:rate_limit_errors:count5m
        expr: sum by (job, workspace) (stopscope:errors:count5m{cause!="plan_limit",class="rate_limit"})
      - record: stopscope:no_retry_after_errors:count5m
        expr: sum by (job, workspace) (stopscope:errors:count5m{cause="no_retry_after"})
      - record: stopscope:no_retry_after_errors:count1m
        expr: sum by (job, workspace) (stopscope:errors:count1m{cause="no_retry_after"})
      - record: stopscope:no_retry_after_errors:count15m
        expr: |-
          sum without (_part) (
            stopscope:no_retry_after_errors:count5m or label_replace(stopscope:no_retry_after_errors:count5m offset 5m, "_part", "2", "", "")
            or label_replace(stopscope:no_retry_after_errors:count5m offset 10m, "_part", "3", "", "")
          )
      - record: stopscope:workspace_attempts:count15m
        expr: |-
          sum without (_part) (
            stopscope:workspace_attempts:count5m or label_replace(stopscope:workspace_attempts:count5m offset 5m, "_part", "2", "", "")
            or label_replace(stopscope:workspace_attempts:count5m offset 10m, "_part", "3", "", "")
          )
      - record: stopscope:workspace_completed:count15m
        expr: |-
          sum without (_part) (
            stopscope:workspace_completed:count5m or label_replace(stopscope:workspace_completed:count5m offset 5m, "_part", "2", "", "")
            or label_replace(stopscope:workspace_completed:count5m offset 10m, "_part", "3", "", "")
          )
      - record: stopscope:no_retry_after_errors:count30m
        expr: sum_over_time(stopscope:no_retry_after_errors:count5m[30m:5m])
      - record: stopscope:workspace_attempts:count30m
        expr: sum_over_time(stopscope:workspace_attempts:count5m[30m:5m])
      - record: stopscope:workspace_completed:count30m
        expr: sum_over_time(stopscope:workspace_completed:count5m[30m:5m])
      - record: stopscope:no_retry_after_errors:count1h
        expr: sum_over_time(stopscope:no_retry_after_errors:count5m[1h:5m])
      - record: stopscope:workspace_attempts:count1h
        expr: sum_over_time(stopscope:workspace_attempts:count5m[1h:5m])
      - record: stopscope:workspace_completed:count1h
        expr: sum_over_time(stopscope:workspace_completed:count5m[1h:5m])
      - record: stopscope:no_retry_after_errors:latch
        expr: |-
          stopscope:no_retry_after_errors:count1m / (stopscope:workspace_attempts:count1m > 0) > 0.75
            and stopscope:no_retry_after_errors:count1m >= 3
            and stopscope:no_retry_after_errors:count5m offset 1m50s >= 3
            and stopscope:no_retry_after_errors:count5m offset 1m50s > 0.02 * stopscope:workspace_attempts:count5m offset 1m50s
            and stopscope:no_retry_after_errors:count5m >= 15
            unless max_over_time(stopscope:workspace_completed:count1m[30s]) > 0
          or (
            (
              stopscope:no_retry_after_errors:count5m / (stopscope:workspace_attempts:count5m > 0) > 0.25
                and stopscope:no_retry_after_errors:count5m >= 5
              or stopscope:no_retry_after_errors:count15m / (stopscope:workspace_attempts:count15m > 0) > 0.25
                and stopscope:no_retry_after_errors:count15m >= 5
                unless stopscope:workspace_completed:count15m > 0
              or stopscope:no_retry_after_errors:count30m / (stopscope:workspace_attempts:count30m > 0) > 0.25
                and stopscope:no_retry_after_errors:count30m >= 5
                unless stopscope:workspace_completed:count30m > 0
              or stopscope:no_retry_after_errors:count1h / (stopscope:workspace_attempts:count1h > 0) > 0.25
                and stopscope:no_retry_after_errors:count1h >= 5
                unless stopscope:workspace_completed:count1h > 0
            )
              and stopscope:no_retry_after_errors:count5m > 0
              unless max_over_time(stopscope:workspace_completed:count5m[2m]) > 0
          )
            and max_over_time(stopscope:no_retry_after_errors:count5m[1h] offset 10m) > 0
            unless max_over_time(stopscope:workspace_completed:count5m[5m]) > 0
          or 0 * (stopscope:workspace_completed:count1m > 0)
      - record: stopscope:spend_limit_suspected_warning:breach
        expr: last_over_time(stopscope:no_retry_after_errors:latch[3h]) > 0
      - alert: ClaudeSpendLimitSuspected
        expr: last_over_time(stopscope:spend_limit_suspected_warning:breach[30s])
        labels:
          layer: spend
          severity: warning
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-errors?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"ClaudeSpendLimitSuspected\",severity=\"warning\",job=%[1]q,workspace=%[2]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job $labels.workspace | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#claudespendlimitsuspected
          summary: '{{ $age := printf "time() - min(ALERTS_FOR_STATE{alertname=\"ClaudeSpendLimitSuspected\",severity=\"warning\",job=%[1]q,workspace=%[2]q} or vector(time())) + 60" $labels.job $labels.workspace | query | first | value }}{{ $ongoing := printf "stopscope:spend_limit_suspected_warning:breach{job=%[1]q,workspace=%[2]q}" $labels.job $labels.workspace | query }}{{ if not $ongoing }}Recovering. At its peak: {{ with printf "max_over_time(stopscope:spend_limit_suspected_warning:breach{job=%[1]q,workspace=%[2]q}[%.0[3]fs])" $labels.job $labels.workspace $age | query }}{{ with first . }}{{ $value = .Value }}{{ end }}{{ end }}{{ end }}{{ $labels.job }} {{ if $ongoing }}is{{ else }}was{{ end }} completing no call{{ with $labels.workspace }} in workspace {{ . }}{{ end }}, and {{ printf "%.3g" $value | humanizePercentage }} of its attempts {{ if $ongoing }}get{{ else }}got{{ end }} a 429 with no retry-after header. That may be a spend limit.'
      - record: stopscope:rate_limit_errors:count15m
        expr: |-
          sum without (_part) (
            stopscope:rate_limit_errors:count5m or label_replace(stopscope:rate_limit_errors:count5m offset 5m, "_part", "2", "", "")
            or label_replace(stopscope:rate_limit_errors:count5m offset 10m, "_part", "3", "", "")
          )
      - record: stopscope:rate_limit_errors:count30m
        expr: sum_over_time(stopscope:rate_limit_errors:count5m[30m:5m])
      - record: stopscope:rate_limit_errors:count1h
        expr: sum_over_time(stopscope:rate_limit_errors:count5m[1h:5m])
      - record: stopscope:rate_limit_errors:latch
        expr: |-
          (
            (
              stopscope:rate_limit_errors:count5m / (stopscope:workspace_attempts:count5m > 0) > 0.25
                and stopscope:rate_limit_errors:count5m >= 5
              or stopscope:rate_limit_errors:count15m / (stopscope:workspace_attempts:count15m > 0) > 0.25
                and stopscope:rate_limit_errors:count15m >= 5
                unless stopscope:workspace_completed:count15m > 0
              or stopscope:rate_limit_errors:count30m / (stopscope:workspace_attempts:count30m > 0) > 0.25
                and stopscope:rate_limit_errors:count30m >= 5
                unless stopscope:workspace_completed:count30m > 0
              or stopscope:rate_limit_errors:count1h / (stopscope:workspace_attempts:count1h > 0) > 0.25
                and stopscope:rate_limit_errors:count1h >= 5
                unless stopscope:workspace_completed:count1h > 0
            )
              and stopscope:rate_limit_errors:count5m > 0
              unless max_over_time(stopscope:workspace_completed:count5m[2m]) > 0
          ) > 0.05
          or 0 * (stopscope:workspace_completed:count5m > 0)
      - record: stopscope:rate_limit_errors:count1m
        expr: sum by (job, workspace) (stopscope:errors:count1m{cause!="plan_limit",class="rate_limit"})
      - record: stopscope:rate_limited_warning:breach
        expr: |-
          (
            (
              stopscope:rate_limit_errors:count1m / (stopscope:workspace_attempts:count1m > 0) > 1.5 * stopscope:rate_limit_errors:count5m / (stopscope:workspace_attempts:count5m > 0)
                and stopscope:rate_limit_errors:count1m >= 5
              or stopscope:rate_limit_errors:count5m / (stopscope:workspace_attempts:count5m > 0)
            )
              and stopscope:rate_limit_errors:count5m / (stopscope:workspace_attempts:count5m > 0) > 0.05
              and stopscope:rate_limit_errors:count15m / (stopscope:workspace_attempts:count15m > 0) > 0.05
              and stopscope:rate_limit_errors:count15m >= 5
              and stopscope:rate_limit_errors:count15m > 0.05 * stopscope:workspace_attempts:count15m + 2 * sqrt(0.05 * stopscope:workspace_attempts:count15m)
            or last_over_time(stopscope:rate_limit_errors:latch[3h]) > 0
          )
            unless (
              last_over_time(stopscope:no_retry_after_errors:latch[3h]) > 0
              or stopscope:no_retry_after_errors:count5m > 0 unless stopscope:workspace_completed:count5m > 0
            )
      - record: stopscope:rate_limited_warning:latch
        expr: |-
          1 + 0 * (
            stopscope:rate_limited_warning:breach and stopscope:rate_limited_warning:breach offset 10m
              and count_over_time(stopscope:rate_limited_warning:breach[10m:10s]) >= 60
              and (
                stopscope:rate_limit_errors:count1m / (stopscope:workspace_attempts:count1m > 0) >= 0.75 * stopscope:rate_limit_errors:count5m / (stopscope:workspace_attempts:count5m > 0)
                  and stopscope:rate_limit_errors:count1m / (stopscope:workspace_attempts:count1m > 0) > 0.05
                  and stopscope:rate_limit_errors:count1m >= 1
                or last_over_time(stopscope:rate_limit_errors:latch[3h]) > 0
              )
            or stopscope:rate_limited_warning:breach
              and (
                stopscope:rate_limit_errors:count1m / (stopscope:workspace_attempts:count1m > 0) > 0.75
                  and stopscope:rate_limit_errors:count1m >= 3
                  and stopscope:rate_limit_errors:count5m offset 1m50s >= 3
                  and stopscope:rate_limit_errors:count5m offset 1m50s > 0.02 * stopscope:workspace_attempts:count5m offset 1m50s
                  unless stopscope:no_retry_after_errors:count1m > stopscope:rate_limit_errors:count1m / 2
              )
          )
          or 0 * (last_over_time(stopscope:rate_limited_warning:breach[15m]) unless last_over_time(stopscope:rate_limited_warning:breach[5m]))
      - alert: ClaudeRateLimited
        expr: last_over_time(stopscope:rate_limited_warning:breach[5m]) and last_over_time(stopscope:rate_limited_warning:latch[3h]) > 0
        labels:
          layer: client
          severity: warning
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-errors?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"ClaudeRateLimited\",severity=\"warning\",job=%[1]q,workspace=%[2]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job $labels.workspace | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#clauderatelimited
          summary: '{{ $age := printf "time() - min(ALERTS_FOR_STATE{alertname=\"ClaudeRateLimited\",severity=\"warning\",job=%[1]q,workspace=%[2]q} or vector(time())) + 600" $labels.job $labels.workspace | query | first | value }}{{ $ongoing := printf "stopscope:rate_limited_warning:breach{job=%[1]q,workspace=%[2]q} unless (stopscope:rate_limited_warning:breach{job=%[1]q,workspace=%[2]q} * stopscope:workspace_attempts:count1m{job=%[1]q,workspace=%[2]q} > 5 unless stopscope:rate_limit_errors:count1m{job=%[1]q,workspace=%[2]q} > stopscope:rate_limited_warning:breach{job=%[1]q,workspace=%[2]q} * stopscope:workspace_attempts:count1m{job=%[1]q,workspace=%[2]q} / 4)" $labels.job $labels.workspace | query }}{{ if not $ongoing }}Recovering. At its peak: {{ with printf "max_over_time(stopscope:rate_limited_warning:breach{job=%[1]q,workspace=%[2]q}[%.0[3]fs])" $labels.job $labels.workspace $age | query }}{{ with first . }}{{ $value = .Value }}{{ end }}{{ end }}{{ end }}{{ printf "%.3g" $value | humanizePercentage }} of the attempts of {{ $labels.job }}{{ with $labels.workspace }} in workspace {{ . }}{{ end }} {{ if $ongoing }}are{{ else }}were{{ end }} rate limited.{{ with printf "sort_desc(topk(5, sum by (model) (sum_over_time(stopscope:errors_by_model:count5m{job=%[1]q,workspace=%[2]q,class=\"rate_limit\",model!=\"\"}[%.0[3]fs])) / scalar(sum(sum_over_time(stopscope:errors_by_model:count5m{job=%[1]q,workspace=%[2]q,class=\"rate_limit\"}[%.0[3]fs]))) >= 0.01))" $labels.job $labels.workspace $age | query }} Errors by model:{{ range $i, $m := . }}{{ if $i }},{{ end }} {{ $m.Labels.model }} {{ printf "%.3g" $m.Value | humanizePercentage }}{{ end }}.{{ end }}{{ if $ongoing }}{{ with printf "max_over_time(stopscope:rate_limited_warning:breach{job=%[1]q,workspace=%[2]q}[%.0[3]fs]) > 1.25 * stopscope:rate_limited_warning:breach{job=%[1]q,workspace=%[2]q}" $labels.job $labels.workspace $age | query }}{{ with first . }} The peak was {{ printf "%.3g" .Value | humanizePercentage }}.{{ end }}{{ end }}{{ else }}{{ with printf "round(sum_over_time(stopscope:rate_limit_errors:count1m{job=%[1]q,workspace=%[2]q}[%.0[3]fs:1m])) > 1" $labels.job $labels.workspace $age | query }}{{ with first . }} In all it hit about {{ printf "%.0f" .Value }} attempts.{{ end }}{{ end }}{{ end }}'
      - record: stopscope:ratelimit_headroom:ratio
        expr: |-
          min by (job, workspace, model, resource) (
            last_over_time(claude_ratelimit_remaining{resource!~"plan_.*"}[2m]) / (last_over_time(claude_ratelimit_limit{resource!~"plan_.*"}[2m]) > 0)
          )
      - record: stopscope:rate_limit_headroom_low_warning:breach
        expr: avg_over_time(stopscope:ratelimit_headroom:ratio[5m]) < 0.1 and stopscope:ratelimit_headroom:ratio
      - record: stopscope:rate_limit_headroom_low_warning:latch
        expr: |-
          1 + 0 * (
            stopscope:rate_limit_headroom_low_warning:breach and stopscope:rate_limit_headroom_low_warning:breach offset 5m
              and count_over_time(stopscope:rate_limit_headroom_low_warning:breach[5m:10s]) >= 30
              and (stopscope:ratelimit_headroom:ratio < 0.1)
          )
          or 0 * (
            last_over_time(stopscope:rate_limit_headroom_low_warning:breach[15m])
              unless last_over_time(stopscope:rate_limit_headroom_low_warning:breach[5m])
          )
      - alert: ClaudeRateLimitHeadroomLow
        expr: |-
          last_over_time(stopscope:rate_limit_headroom_low_warning:breach[5m])
            and last_over_time(stopscope:rate_limit_headroom_low_warning:latch[3h]) > 0
        labels:
          layer: client
          severity: warning
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-errors?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"ClaudeRateLimitHeadroomLow\",severity=\"warning\",job=%[1]q,resource=%[2]q,model=%[3]q,workspace=%[4]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job $labels.resource $labels.model $labels.workspace | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#clauderatelimitheadroomlow
          summary: '{{ $age := printf "time() - min(ALERTS_FOR_STATE{alertname=\"ClaudeRateLimitHeadroomLow\",severity=\"warning\",job=%[1]q,resource=%[2]q,model=%[3]q,workspace=%[4]q} or vector(time())) + 300" $labels.job $labels.resource $labels.model $labels.workspace | query | first | value }}{{ $ongoing := printf "stopscope:rate_limit_headroom_low_warning:breach{job=%[1]q,resource=%[2]q,model=%[3]q,workspace=%[4]q}" $labels.job $labels.resource $labels.model $labels.workspace | query }}{{ if not $ongoing }}Recovering. At its lowest: {{ with printf "min_over_time(stopscope:rate_limit_headroom_low_warning:breach{job=%[1]q,resource=%[2]q,model=%[3]q,workspace=%[4]q}[%.0[5]fs])" $labels.job $labels.resource $labels.model $labels.workspace $age | query }}{{ with first . }}{{ $value = .Value }}{{ end }}{{ end }}{{ end }}{{ $labels.job }} {{ if $ongoing }}has{{ else }}had{{ end }} {{ printf "%.3g" $value | humanizePercentage }} left of its {{ $labels.resource }} limit for {{ $labels.model }}{{ with $labels.workspace }} in workspace {{ . }}{{ end }}.'
      - record: stopscope:auth_errors:count5m
        expr: sum by (job) (stopscope:errors:count5m{class="auth"})
      - record: stopscope:auth_errors:count15m
        expr: |-
          sum without (_part) (
            stopscope:auth_errors:count5m or label_replace(stopscope:auth_errors:count5m offset 5m, "_part", "2", "", "")
            or label_replace(stopscope:auth_errors:count5m offset 10m, "_part", "3", "", "")
          )
      - record: stopscope:auth_errors:count30m
        expr: sum_over_time(stopscope:auth_errors:count5m[30m:5m])
      - record: stopscope:auth_errors:count1h
        expr: sum_over_time(stopscope:auth_errors:count5m[1h:5m])
      - record: stopscope:auth_errors:latch
        expr: |-
          (
            (
              stopscope:auth_errors:count5m / (stopscope:attempts:count5m > 0) > 0.25 and stopscope:auth_errors:count5m >= 5
              or stopscope:auth_errors:count15m / (stopscope:attempts:count15m > 0) > 0.25 and stopscope:auth_errors:count15m >= 5
                unless stopscope:completed:count15m > 0
              or stopscope:auth_errors:count30m / (stopscope:attempts:count30m > 0) > 0.25 and stopscope:auth_errors:count30m >= 5
                unless stopscope:completed:count30m > 0
              or stopscope:auth_errors:count1h / (stopscope:attempts:count1h > 0) > 0.25 and stopscope:auth_errors:count1h >= 5
                unless stopscope:completed:count1h > 0
            )
              and stopscope:auth_errors:count5m > 0
              unless max_over_time(stopscope:completed:count5m[2m]) > 0
          ) > 0.05
          or 0 * (stopscope:completed:count5m > 0)
      - record: stopscope:auth_errors:count1m
        expr: sum by (job) (stopscope:errors:count1m{class="auth"})
      - record: stopscope:auth_failing_critical:breach
        expr: |-
          (
            stopscope:auth_errors:count1m / (stopscope:attempts:count1m > 0) > 1.5 * stopscope:auth_errors:count5m / (stopscope:attempts:count5m > 0)
              and stopscope:auth_errors:count1m >= 5
            or stopscope:auth_errors:count5m / (stopscope:attempts:count5m > 0)
          )
            and stopscope:auth_errors:count5m / (stopscope:attempts:count5m > 0) > 0.05
            and stopscope:auth_errors:count15m / (stopscope:attempts:count15m > 0) > 0.05
            and stopscope:auth_errors:count15m >= 5
            and stopscope:auth_errors:count15m > 0.05 * stopscope:attempts:count15m + 2 * sqrt(0.05 * stopscope:attempts:count15m)
          or last_over_time(stopscope:auth_errors:latch[3h]) > 0
      - record: stopscope:auth_failing_critical:latch
        expr: |-
          1 + 0 * (
            stopscope:auth_failing_critical:breach and stopscope:auth_failing_critical:breach offset 2m
              and count_over_time(stopscope:auth_failing_critical:breach[2m:10s]) >= 12
              and (
                stopscope:auth_errors:count1m / (stopscope:attempts:count1m > 0) >= 0.75 * stopscope:auth_errors:count5m / (stopscope:attempts:count5m > 0)
                  and stopscope:auth_errors:count1m / (stopscope:attempts:count1m > 0) > 0.05
                  and stopscope:auth_errors:count1m >= 1
                or last_over_time(stopscope:auth_errors:latch[3h]) > 0
              )
            or stopscope:auth_failing_critical:breach
              and (
                stopscope:auth_errors:count1m / (stopscope:attempts:count1m > 0) > 0.75 and stopscope:auth_errors:count1m >= 3
                  and stopscope:auth_errors:count5m offset 1m50s >= 3
                  and stopscope:auth_errors:count5m offset 1m50s > 0.02 * stopscope:attempts:count5m offset 1m50s
              )
          )
          or 0 * (last_over_time(stopscope:auth_failing_critical:breach[15m]) unless last_over_time(stopscope:auth_failing_critical:breach[5m]))
      - alert: ClaudeAuthFailing
        expr: last_over_time(stopscope:auth_failing_critical:breach[5m]) and last_over_time(stopscope:auth_failing_critical:latch[3h]) > 0
        labels:
          layer: client
          severity: critical
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-errors?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"ClaudeAuthFailing\",severity=\"critical\",job=%[1]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#claudeauthfailing
          summary: '{{ $age := printf "time() - min(ALERTS_FOR_STATE{alertname=\"ClaudeAuthFailing\",severity=\"critical\",job=%[1]q} or vector(time())) + 300" $labels.job | query | first | value }}{{ $ongoing := printf "stopscope:auth_failing_critical:breach{job=%[1]q} unless (stopscope:auth_failing_critical:breach{job=%[1]q} * stopscope:attempts:count1m{job=%[1]q} > 5 unless stopscope:auth_errors:count1m{job=%[1]q} > stopscope:auth_failing_critical:breach{job=%[1]q} * stopscope:attempts:count1m{job=%[1]q} / 4)" $labels.job | query }}{{ if not $ongoing }}Recovering. At its peak: {{ with printf "max_over_time(stopscope:auth_failing_critical:breach{job=%[1]q}[%.0[2]fs])" $labels.job $age | query }}{{ with first . }}{{ $value = .Value }}{{ end }}{{ end }}{{ end }}{{ printf "%.3g" $value | humanizePercentage }} of the attempts of {{ $labels.job }} {{ if $ongoing }}are{{ else }}were{{ end }} failing authentication or {{ if $ongoing }}lack{{ else }}lacked{{ end }} permission.{{ with printf "sort_desc(topk(5, sum by (model) (sum_over_time(stopscope:errors_by_model:count5m{job=%[1]q,class=\"auth\",model!=\"\"}[%.0[2]fs])) / scalar(sum(sum_over_time(stopscope:errors_by_model:count5m{job=%[1]q,class=\"auth\"}[%.0[2]fs]))) >= 0.01))" $labels.job $age | query }} Errors by model:{{ range $i, $m := . }}{{ if $i }},{{ end }} {{ $m.Labels.model }} {{ printf "%.3g" $m.Value | humanizePercentage }}{{ end }}.{{ end }}{{ if $ongoing }}{{ with printf "max_over_time(stopscope:auth_failing_critical:breach{job=%[1]q}[%.0[2]fs]) > 1.25 * stopscope:auth_failing_critical:breach{job=%[1]q}" $labels.job $age | query }}{{ with first . }} The peak was {{ printf "%.3g" .Value | humanizePercentage }}.{{ end }}{{ end }}{{ else }}{{ with printf "round(sum_over_time(stopscope:auth_errors:count1m{job=%[1]q}[%.0[2]fs:1m])) > 1" $labels.job $age | query }}{{ with first . }} In all it hit about {{ printf "%.0f" .Value }} attempts.{{ end }}{{ end }}{{ end }}'
      - record: stopscope:request_errors:count5m
        expr: sum by (job) (stopscope:errors:count5m{class="request"})
      - record: stopscope:request_errors:count15m
        expr: |-
          sum without (_part) (
            stopscope:request_errors:count5m or label_replace(stopscope:request_errors:count5m offset 5m, "_part", "2", "", "")
            or label_replace(stopscope:request_errors:count5m offset 10m, "_part", "3", "", "")
          )
      - record: stopscope:request_errors:count30m
        expr: sum_over_time(stopscope:request_errors:count5m[30m:5m])
      - record: stopscope:request_errors:count1h
        expr: sum_over_time(stopscope:request_errors:count5m[1h:5m])
      - record: stopscope:request_errors:latch
        expr: |-
          (
            (
              stopscope:request_errors:count5m / (stopscope:attempts:count5m > 0) > 0.25 and stopscope:request_errors:count5m >= 5
              or stopscope:request_errors:count15m / (stopscope:attempts:count15m > 0) > 0.25 and stopscope:request_errors:count15m >= 5
                unless stopscope:completed:count15m > 0
              or stopscope:request_errors:count30m / (stopscope:attempts:count30m > 0) > 0.25 and stopscope:request_errors:count30m >= 5
                unless stopscope:completed:count30m > 0
              or stopscope:request_errors:count1h / (stopscope:attempts:count1h > 0) > 0.25 and stopscope:request_errors:count1h >= 5
                unless stopscope:completed:count1h > 0
            )
              and stopscope:request_errors:count5m > 0
              unless max_over_time(stopscope:completed:count5m[2m]) > 0
          ) > 0.05
          or 0 * (stopscope:completed:count5m > 0)
      - record: stopscope:request_errors:count1m
        expr: sum by (job) (stopscope:errors:count1m{class="request"})
      - record: stopscope:bad_requests_warning:breach
        expr: |-
          (
            stopscope:request_errors:count1m / (stopscope:attempts:count1m > 0) > 1.5 * stopscope:request_errors:count5m / (stopscope:attempts:count5m > 0)
              and stopscope:request_errors:count1m >= 5
            or stopscope:request_errors:count5m / (stopscope:attempts:count5m > 0)
          )
            and stopscope:request_errors:count5m / (stopscope:attempts:count5m > 0) > 0.05
            and stopscope:request_errors:count15m / (stopscope:attempts:count15m > 0) > 0.05
            and stopscope:request_errors:count15m >= 5
            and stopscope:request_errors:count15m > 0.05 * stopscope:attempts:count15m + 2 * sqrt(0.05 * stopscope:attempts:count15m)
          or last_over_time(stopscope:request_errors:latch[3h]) > 0
      - record: stopscope:bad_requests_warning:latch
        expr: |-
          1 + 0 * (
            stopscope:bad_requests_warning:breach and stopscope:bad_requests_warning:breach offset 5m
              and count_over_time(stopscope:bad_requests_warning:breach[5m:10s]) >= 30
              and (
                stopscope:request_errors:count1m / (stopscope:attempts:count1m > 0) >= 0.75 * stopscope:request_errors:count5m / (stopscope:attempts:count5m > 0)
                  and stopscope:request_errors:count1m / (stopscope:attempts:count1m > 0) > 0.05
                  and stopscope:request_errors:count1m >= 1
                or last_over_time(stopscope:request_errors:latch[3h]) > 0
              )
            or stopscope:bad_requests_warning:breach
              and (
                stopscope:request_errors:count1m / (stopscope:attempts:count1m > 0) > 0.75 and stopscope:request_errors:count1m >= 3
                  and stopscope:request_errors:count5m offset 1m50s >= 3
                  and stopscope:request_errors:count5m offset 1m50s > 0.02 * stopscope:attempts:count5m offset 1m50s
              )
          )
          or 0 * (last_over_time(stopscope:bad_requests_warning:breach[15m]) unless last_over_time(stopscope:bad_requests_warning:breach[5m]))
      - alert: ClaudeBadRequests
        expr: last_over_time(stopscope:bad_requests_warning:breach[5m]) and last_over_time(stopscope:bad_requests_warning:latch[3h]) > 0
        labels:
          layer: client
          severity: warning
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-errors?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"ClaudeBadRequests\",severity=\"warning\",job=%[1]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#claudebadrequests
          summary: '{{ $age := printf "time() - min(ALERTS_FOR_STATE{alertname=\"ClaudeBadRequests\",severity=\"warning\",job=%[1]q} or vector(time())) + 300" $labels.job | query | first | value }}{{ $ongoing := printf "stopscope:bad_requests_warning:breach{job=%[1]q} unless (stopscope:bad_requests_warning:breach{job=%[1]q} * stopscope:attempts:count1m{job=%[1]q} > 5 unless stopscope:request_errors:count1m{job=%[1]q} > stopscope:bad_requests_warning:breach{job=%[1]q} * stopscope:attempts:count1m{job=%[1]q} / 4)" $labels.job | query }}{{ if not $ongoing }}Recovering. At its peak: {{ with printf "max_over_time(stopscope:bad_requests_warning:breach{job=%[1]q}[%.0[2]fs])" $labels.job $age | query }}{{ with first . }}{{ $value = .Value }}{{ end }}{{ end }}{{ end }}{{ printf "%.3g" $value | humanizePercentage }} of the attempts of {{ $labels.job }} {{ if $ongoing }}are{{ else }}were{{ end }} rejected as bad requests.{{ with printf "sort_desc(topk(5, sum by (model) (sum_over_time(stopscope:errors_by_model:count5m{job=%[1]q,class=\"request\",model!=\"\"}[%.0[2]fs])) / scalar(sum(sum_over_time(stopscope:errors_by_model:count5m{job=%[1]q,class=\"request\"}[%.0[2]fs]))) >= 0.01))" $labels.job $age | query }} Errors by model:{{ range $i, $m := . }}{{ if $i }},{{ end }} {{ $m.Labels.model }} {{ printf "%.3g" $m.Value | humanizePercentage }}{{ end }}.{{ end }}{{ if $ongoing }}{{ with printf "max_over_time(stopscope:bad_requests_warning:breach{job=%[1]q}[%.0[2]fs]) > 1.25 * stopscope:bad_requests_warning:breach{job=%[1]q}" $labels.job $age | query }}{{ with first . }} The peak was {{ printf "%.3g" .Value | humanizePercentage }}.{{ end }}{{ end }}{{ else }}{{ with printf "round(sum_over_time(stopscope:request_errors:count1m{job=%[1]q}[%.0[2]fs:1m])) > 1" $labels.job $age | query }}{{ with first . }} In all it hit about {{ printf "%.0f" .Value }} attempts.{{ end }}{{ end }}{{ end }}'
      - record: stopscope:declines_by_cause:count5m
        expr: |-
          sum by (job, category, model) (
            round(increase(claude_refusals_total{fallback_iteration="0",operation="messages"}[5m]))
              and resets(claude_refusals_total{fallback_iteration="0",operation="messages"}[5m]) > 0
            or last_over_time(claude_refusals_total{fallback_iteration="0",operation="messages"}[5m]) - (
              claude_refusals_total{fallback_iteration="0",operation="messages"} offset 5m <= min_over_time(claude_refusals_total{fallback_iteration="0",operation="messages"}[5m])
              or 0 * claude_refusals_total{fallback_iteration="0",operation="messages"}
                and count_over_time(claude_refusals_total{fallback_iteration="0",operation="messages"}[5m]) < on (job, instance) group_left () max by (job, instance) (count_over_time(stopscope_build_info[5m]))
              or min_over_time(claude_refusals_total{fallback_iteration="0",operation="messages"}[5m])
            )
          )
      - record: stopscope:declines:count5m
        expr: sum by (job) (stopscope:declines_by_cause:count5m)
      - record: stopscope:declines:baseline
        expr: clamp_min(((sum_over_time(stopscope:declines:count5m[1d:5m] offset 1h) or 0 * stopscope:completed:count5m) + 200 * 0.02) / ((sum_over_time(stopscope:completed:count5m[1d:5m] offset 1h) or 0 * stopscope:completed:count5m) + 200), 0.005)
      - record: stopscope:declines_by_cause:count1m
        expr: |-
          sum by (job, category, model) (
            round(increase(claude_refusals_total{fallback_iteration="0",operation="messages"}[1m]))
              and resets(claude_refusals_total{fallback_iteration="0",operation="messages"}[1m]) > 0
            or last_over_time(claude_refusals_total{fallback_iteration="0",operation="messages"}[1m]) - (
              claude_refusals_total{fallback_iteration="0",operation="messages"} offset 1m <= min_over_time(claude_refusals_total{fallback_iteration="0",operation="messages"}[1m])
              or 0 * claude_refusals_total{fallback_iteration="0",operation="messages"}
                and count_over_time(claude_refusals_total{fallback_iteration="0",operation="messages"}[1m]) < on (job, instance) group_left () max by (job, instance) (count_over_time(stopscope_build_info[1m]))
              or min_over_time(claude_refusals_total{fallback_iteration="0",operation="messages"}[1m])
            )
          )
      - record: stopscope:declines:count1m
        expr: sum by (job) (stopscope:declines_by_cause:count1m)
      - record: stopscope:declines:count15m
        expr: |-
          sum without (_part) (
            stopscope:declines:count5m or label_replace(stopscope:declines:count5m offset 5m, "_part", "2", "", "")
            or label_replace(stopscope:declines:count5m offset 10m, "_part", "3", "", "")
          )
      - record: stopscope:refusal_spike_warning:breach
        expr: |-
          (
            stopscope:declines:count1m / (stopscope:completed:count1m > 0) > 1.5 * stopscope:declines:count5m / (stopscope:completed:count5m > 0)
              and stopscope:declines:count1m >= 5
            or stopscope:declines:count5m / (stopscope:completed:count5m > 0)
          )
            and (
              stopscope:declines:count1m >= 5 and stopscope:declines:count1m > 3 * stopscope:declines:baseline * stopscope:completed:count1m
                and stopscope:declines:count1m * ln(stopscope:declines:count1m / (stopscope:declines:baseline * stopscope:completed:count1m)) - stopscope:declines:count1m + stopscope:declines:baseline * stopscope:completed:count1m > 14
              or stopscope:declines:count5m / (stopscope:completed:count5m > 0) > 3 * stopscope:declines:baseline
                and (
                  stopscope:declines:count5m >= 5 and stopscope:declines:count5m > 3 * stopscope:declines:baseline * stopscope:completed:count5m
                    and stopscope:declines:count5m * ln(stopscope:declines:count5m / (stopscope:declines:baseline * stopscope:completed:count5m)) - stopscope:declines:count5m + stopscope:declines:baseline * stopscope:completed:count5m > 10
                  or stopscope:declines:count15m >= 5 and stopscope:declines:count15m > 3 * stopscope:declines:baseline * stopscope:completed:count15m
                    and stopscope:declines:count15m * ln(stopscope:declines:count15m / (stopscope:declines:baseline * stopscope:completed:count15m)) - stopscope:declines:count15m + stopscope:declines:baseline * stopscope:completed:count15m > 10
                )
            )
      - record: stopscope:refusal_spike_warning:latch
        expr: |-
          1 + 0 * (
            stopscope:refusal_spike_warning:breach
              and (
                stopscope:declines:count1m / (stopscope:completed:count1m > 0) >= 0.75 * stopscope:declines:count5m / (stopscope:completed:count5m > 0)
                  and stopscope:declines:count1m / (stopscope:completed:count1m > 0) > 0
                  and stopscope:declines:count1m >= 1
              )
          )
          or 0 * (last_over_time(stopscope:refusal_spike_warning:breach[20m]) unless last_over_time(stopscope:refusal_spike_warning:breach[10m]))
      - alert: ClaudeRefusalSpike
        expr: last_over_time(stopscope:refusal_spike_warning:breach[10m]) and last_over_time(stopscope:refusal_spike_warning:latch[3h]) > 0
        labels:
          layer: model
          severity: warning
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-refusals?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"ClaudeRefusalSpike\",severity=\"warning\",job=%[1]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#clauderefusalspike
          summary: '{{ $age := printf "time() - min(ALERTS_FOR_STATE{alertname=\"ClaudeRefusalSpike\",severity=\"warning\",job=%[1]q} or vector(time())) + 600" $labels.job | query | first | value }}{{ $ongoing := printf "stopscope:refusal_spike_warning:breach{job=%[1]q} unless (stopscope:refusal_spike_warning:breach{job=%[1]q} * stopscope:completed:count1m{job=%[1]q} > 5 unless stopscope:declines:count1m{job=%[1]q} > stopscope:refusal_spike_warning:breach{job=%[1]q} * stopscope:completed:count1m{job=%[1]q} / 4)" $labels.job | query }}{{ if not $ongoing }}Recovering. At its peak: {{ with printf "max_over_time(stopscope:refusal_spike_warning:breach{job=%[1]q}[%.0[2]fs])" $labels.job $age | query }}{{ with first . }}{{ $value = .Value }}{{ end }}{{ end }}{{ end }}{{ printf "%.3g" $value | humanizePercentage }} of the calls of {{ $labels.job }} {{ if $ongoing }}are{{ else }}were{{ end }} declined{{ with printf "stopscope:declines:baseline{job=%[1]q}" $labels.job | query }}{{ with first . }}, against a baseline of {{ printf "%.3g" .Value | humanizePercentage }}{{ end }}{{ end }}.{{ with printf "topk(1, sum_over_time(stopscope:declines_by_cause:count5m{job=%[1]q}[%.0[2]fs]) > 0)" $labels.job $age | query }}{{ with first . }} The leading category {{ if $ongoing }}is{{ else }}was{{ end }} {{ .Labels.category }}, on {{ .Labels.model }}.{{ end }}{{ end }}{{ if $ongoing }}{{ with printf "max_over_time(stopscope:refusal_spike_warning:breach{job=%[1]q}[%.0[2]fs]) > 1.25 * stopscope:refusal_spike_warning:breach{job=%[1]q}" $labels.job $age | query }}{{ with first . }} The peak was {{ printf "%.3g" .Value | humanizePercentage }}.{{ end }}{{ end }}{{ else }}{{ with printf "round(sum_over_time(stopscope:declines:count1m{job=%[1]q}[%.0[2]fs:1m])) > 1" $labels.job $age | query }}{{ with first . }} In all it hit about {{ printf "%.0f" .Value }} attempts.{{ end }}{{ end }}{{ end }}'
      - record: stopscope:rescues:count5m
        expr: |-
          sum by (job) (
            round(increase(claude_fallbacks_total{operation="messages",result="rescued"}[5m]))
              and resets(claude_fallbacks_total{operation="messages",result="rescued"}[5m]) > 0
            or last_over_time(claude_fallbacks_total{operation="messages",result="rescued"}[5m]) - (
              claude_fallbacks_total{operation="messages",result="rescued"} offset 5m <= min_over_time(claude_fallbacks_total{operation="messages",result="rescued"}[5m])
              or 0 * claude_fallbacks_total{operation="messages",result="rescued"}
                and count_over_time(claude_fallbacks_total{operation="messages",result="rescued"}[5m]) < on (job, instance) group_left () max by (job, instance) (count_over_time(stopscope_build_info[5m]))
              or min_over_time(claude_fallbacks_total{operation="messages",result="rescued"}[5m])
            )
          )
      - record: stopscope:unrescued:count5m
        expr: stopscope:declines:count5m - stopscope:rescues:count5m or stopscope:declines:count5m or -stopscope:rescues:count5m
      - record: stopscope:rescues:count1m
        expr: |-
          sum by (job) (
            round(increase(claude_fallbacks_total{operation="messages",result="rescued"}[1m]))
              and resets(claude_fallbacks_total{operation="messages",result="rescued"}[1m]) > 0
            or last_over_time(claude_fallbacks_total{operation="messages",result="rescued"}[1m]) - (
              claude_fallbacks_total{operation="messages",result="rescued"} offset 1m <= min_over_time(claude_fallbacks_total{operation="messages",result="rescued"}[1m])
              or 0 * claude_fallbacks_total{operation="messages",result="rescued"}
                and count_over_time(claude_fallbacks_total{operation="messages",result="rescued"}[1m]) < on (job, instance) group_left () max by (job, instance) (count_over_time(stopscope_build_info[1m]))
              or min_over_time(claude_fallbacks_total{operation="messages",result="rescued"}[1m])
            )
          )
      - record: stopscope:unrescued:count1m
        expr: stopscope:declines:count1m - stopscope:rescues:count1m or stopscope:declines:count1m or -stopscope:rescues:count1m
      - record: stopscope:unrescued:count15m
        expr: |-
          sum without (_part) (
            stopscope:unrescued:count5m or label_replace(stopscope:unrescued:count5m offset 5m, "_part", "2", "", "")
            or label_replace(stopscope:unrescued:count5m offset 10m, "_part", "3", "", "")
          )
      - record: stopscope:refusals_unrescued_warning:breach
        expr: |-
          (
            stopscope:unrescued:count1m / (stopscope:completed:count1m > 0) > 1.5 * stopscope:unrescued:count5m / (stopscope:completed:count5m > 0)
              and stopscope:unrescued:count1m >= 5
            or stopscope:unrescued:count5m / (stopscope:completed:count5m > 0)
          )
            and stopscope:unrescued:count5m / (stopscope:completed:count5m > 0) > 0.02
            and stopscope:unrescued:count15m / (stopscope:completed:count15m > 0) > 0.02
            and stopscope:unrescued:count15m >= 5
            and stopscope:unrescued:count15m > 0.02 * stopscope:completed:count15m + 2 * sqrt(0.02 * stopscope:completed:count15m)
      - record: stopscope:refusals_unrescued_warning:latch
        expr: |-
          1 + 0 * (
            stopscope:refusals_unrescued_warning:breach and stopscope:refusals_unrescued_warning:breach offset 5m
              and count_over_time(stopscope:refusals_unrescued_warning:breach[5m:10s]) >= 30
              and (
                stopscope:unrescued:count1m / (stopscope:completed:count1m > 0) >= 0.75 * stopscope:unrescued:count5m / (stopscope:completed:count5m > 0)
                  and stopscope:unrescued:count1m / (stopscope:completed:count1m > 0) > 0.02
                  and stopscope:unrescued:count1m >= 1
              )
          )
          or 0 * (
            last_over_time(stopscope:refusals_unrescued_warning:breach[20m])
              unless last_over_time(stopscope:refusals_unrescued_warning:breach[10m])
          )
      - alert: ClaudeRefusalsUnrescued
        expr: |-
          last_over_time(stopscope:refusals_unrescued_warning:breach[10m])
            and last_over_time(stopscope:refusals_unrescued_warning:latch[3h]) > 0
        labels:
          layer: model
          severity: warning
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-refusals?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"ClaudeRefusalsUnrescued\",severity=\"warning\",job=%[1]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#clauderefusalsunrescued
          summary: '{{ $age := printf "time() - min(ALERTS_FOR_STATE{alertname=\"ClaudeRefusalsUnrescued\",severity=\"warning\",job=%[1]q} or vector(time())) + 600" $labels.job | query | first | value }}{{ $ongoing := printf "stopscope:refusals_unrescued_warning:breach{job=%[1]q} unless (stopscope:refusals_unrescued_warning:breach{job=%[1]q} * stopscope:completed:count1m{job=%[1]q} > 5 unless stopscope:unrescued:count1m{job=%[1]q} > stopscope:refusals_unrescued_warning:breach{job=%[1]q} * stopscope:completed:count1m{job=%[1]q} / 4)" $labels.job | query }}{{ if not $ongoing }}Recovering. At its peak: {{ with printf "max_over_time(stopscope:refusals_unrescued_warning:breach{job=%[1]q}[%.0[2]fs])" $labels.job $age | query }}{{ with first . }}{{ $value = .Value }}{{ end }}{{ end }}{{ end }}{{ printf "%.3g" $value | humanizePercentage }} of the calls of {{ $labels.job }} {{ if $ongoing }}end{{ else }}ended{{ end }} in a refusal that no fallback {{ if $ongoing }}rescues{{ else }}rescued{{ end }}.{{ if $ongoing }}{{ with printf "max_over_time(stopscope:refusals_unrescued_warning:breach{job=%[1]q}[%.0[2]fs]) > 1.25 * stopscope:refusals_unrescued_warning:breach{job=%[1]q}" $labels.job $age | query }}{{ with first . }} The peak was {{ printf "%.3g" .Value | humanizePercentage }}.{{ end }}{{ end }}{{ else }}{{ with printf "round(sum_over_time(stopscope:unrescued:count1m{job=%[1]q}[%.0[2]fs:1m])) > 1" $labels.job $age | query }}{{ with first . }} In all it hit about {{ printf "%.0f" .Value }} attempts.{{ end }}{{ end }}{{ end }}'
      - record: stopscope:fallbacks_unavailable:count5m
        expr: |-
          sum by (job) (
            round(increase(claude_refusals_total{operation="messages",result="fallback_unavailable"}[5m]))
              and resets(claude_refusals_total{operation="messages",result="fallback_unavailable"}[5m]) > 0
            or last_over_time(claude_refusals_total{operation="messages",result="fallback_unavailable"}[5m]) - (
              claude_refusals_total{operation="messages",result="fallback_unavailable"} offset 5m <= min_over_time(claude_refusals_total{operation="messages",result="fallback_unavailable"}[5m])
              or 0 * claude_refusals_total{operation="messages",result="fallback_unavailable"}
                and count_over_time(claude_refusals_total{operation="messages",result="fallback_unavailable"}[5m]) < on (job, instance) group_left () max by (job, instance) (count_over_time(stopscope_build_info[5m]))
              or min_over_time(claude_refusals_total{operation="messages",result="fallback_unavailable"}[5m])
            )
          )
      - record: stopscope:fallbacks_unavailable:count15m
        expr: |-
          sum without (_part) (
            stopscope:fallbacks_unavailable:count5m or label_replace(stopscope:fallbacks_unavailable:count5m offset 5m, "_part", "2", "", "")
            or label_replace(stopscope:fallbacks_unavailable:count5m offset 10m, "_part", "3", "", "")
          )
      - record: stopscope:fallbacks_unavailable:count1h
        expr: sum_over_time(stopscope:fallbacks_unavailable:count5m[1h:5m])
      - record: stopscope:declines:count1h
        expr: sum_over_time(stopscope:declines:count5m[1h:5m])
      - record: stopscope:fallbacks_unavailable:count1m
        expr: |-
          sum by (job) (
            round(increase(claude_refusals_total{operation="messages",result="fallback_unavailable"}[1m]))
              and resets(claude_refusals_total{operation="messages",result="fallback_unavailable"}[1m]) > 0
            or last_over_time(claude_refusals_total{operation="messages",result="fallback_unavailable"}[1m]) - (
              claude_refusals_total{operation="messages",result="fallback_unavailable"} offset 1m <= min_over_time(claude_refusals_total{operation="messages",result="fallback_unavailable"}[1m])
              or 0 * claude_refusals_total{operation="messages",result="fallback_unavailable"}
                and count_over_time(claude_refusals_total{operation="messages",result="fallback_unavailable"}[1m]) < on (job, instance) group_left () max by (job, instance) (count_over_time(stopscope_build_info[1m]))
              or min_over_time(claude_refusals_total{operation="messages",result="fallback_unavailable"}[1m])
            )
          )
      - record: stopscope:fallback_unavailable_warning:breach
        expr: |-
          stopscope:fallbacks_unavailable:count15m / (stopscope:declines:count15m > 0) > 0.1
            and stopscope:fallbacks_unavailable:count15m >= 3
          or stopscope:fallbacks_unavailable:count1h / (stopscope:declines:count1h > 0) > 0.1 and stopscope:fallbacks_unavailable:count1h >= 3
            unless (stopscope:declines:count15m >= 10 unless stopscope:fallbacks_unavailable:count15m / (stopscope:declines:count15m > 0) > 0.1)
      - record: stopscope:fallback_unavailable_warning:latch
        expr: |-
          1 + 0 * (stopscope:fallback_unavailable_warning:breach and (stopscope:fallbacks_unavailable:count1m > 0))
          or 0 * (
            last_over_time(stopscope:fallback_unavailable_warning:breach[20m])
              unless last_over_time(stopscope:fallback_unavailable_warning:breach[10m])
          )
      - alert: ClaudeFallbackUnavailable
        expr: |-
          last_over_time(stopscope:fallback_unavailable_warning:breach[10m])
            and last_over_time(stopscope:fallback_unavailable_warning:latch[3h]) > 0
        labels:
          layer: model
          severity: warning
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-refusals?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"ClaudeFallbackUnavailable\",severity=\"warning\",job=%[1]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#claudefallbackunavailable
          summary: '{{ $age := printf "time() - min(ALERTS_FOR_STATE{alertname=\"ClaudeFallbackUnavailable\",severity=\"warning\",job=%[1]q} or vector(time())) + 600" $labels.job | query | first | value }}{{ $ongoing := printf "stopscope:fallback_unavailable_warning:breach{job=%[1]q}" $labels.job | query }}{{ if not $ongoing }}Recovering. At its peak: {{ with printf "max_over_time(stopscope:fallback_unavailable_warning:breach{job=%[1]q}[%.0[2]fs])" $labels.job $age | query }}{{ with first . }}{{ $value = .Value }}{{ end }}{{ end }}{{ end }}For {{ printf "%.3g" $value | humanizePercentage }} of the declined calls of {{ $labels.job }} the fallback model could not start.'
      - record: stopscope:batch_refusals:count30m
        expr: |-
          sum by (job) (
            round(increase(claude_stop_reasons_total{operation="batch_item",stop_reason="refusal"}[30m]))
              and resets(claude_stop_reasons_total{operation="batch_item",stop_reason="refusal"}[30m]) > 0
            or last_over_time(claude_stop_reasons_total{operation="batch_item",stop_reason="refusal"}[30m]) - (
              claude_stop_reasons_total{operation="batch_item",stop_reason="refusal"} offset 30m <= min_over_time(claude_stop_reasons_total{operation="batch_item",stop_reason="refusal"}[30m])
              or 0 * claude_stop_reasons_total{operation="batch_item",stop_reason="refusal"}
                and count_over_time(claude_stop_reasons_total{operation="batch_item",stop_reason="refusal"}[30m]) < on (job, instance) group_left () max by (job, instance) (count_over_time(stopscope_build_info[30m]))
              or last_over_time(claude_stop_reasons_total{operation="batch_item",stop_reason="refusal"}[3d] offset 30m) <= min_over_time(claude_stop_reasons_total{operation="batch_item",stop_reason="refusal"}[30m])
              or 0 * min_over_time(claude_stop_reasons_total{operation="batch_item",stop_reason="refusal"}[30m])
            )
          )
      - record: stopscope:batch_items:count30m
        expr: |-
          sum by (job) (
            round(increase(claude_requests_total{operation="batch_item"}[30m]))
              and resets(claude_requests_total{operation="batch_item"}[30m]) > 0
            or last_over_time(claude_requests_total{operation="batch_item"}[30m]) - (
              claude_requests_total{operation="batch_item"} offset 30m <= min_over_time(claude_requests_total{operation="batch_item"}[30m])
              or 0 * claude_requests_total{operation="batch_item"}
                and count_over_time(claude_requests_total{operation="batch_item"}[30m]) < on (job, instance) group_left () max by (job, instance) (count_over_time(stopscope_build_info[30m]))
              or last_over_time(claude_requests_total{operation="batch_item"}[3d] offset 30m) <= min_over_time(claude_requests_total{operation="batch_item"}[30m])
              or 0 * min_over_time(claude_requests_total{operation="batch_item"}[30m])
            )
          )
      - alert: ClaudeBatchRefusals
        expr: stopscope:batch_refusals:count30m / (stopscope:batch_items:count30m > 0) > 0.05 and stopscope:batch_refusals:count30m >= 5
        labels:
          layer: model
          severity: warning
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-refusals?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"ClaudeBatchRefusals\",severity=\"warning\",job=%[1]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#claudebatchrefusals
          summary: '{{ printf "%.3g" $value | humanizePercentage }} of the batch items that {{ $labels.job }} read within 30 minutes were refused. The batch counts them as succeeded.'
      - record: stopscope:truncated:count5m
        expr: |-
          sum by (job) (
            round(increase(claude_stop_reasons_total{operation="messages",stop_reason=~"max_tokens|model_context_window_exceeded"}[5m]))
              and resets(claude_stop_reasons_total{operation="messages",stop_reason=~"max_tokens|model_context_window_exceeded"}[5m]) > 0
            or last_over_time(claude_stop_reasons_total{operation="messages",stop_reason=~"max_tokens|model_context_window_exceeded"}[5m]) - (
              claude_stop_reasons_total{operation="messages",stop_reason=~"max_tokens|model_context_window_exceeded"} offset 5m <= min_over_time(claude_stop_reasons_total{operation="messages",stop_reason=~"max_tokens|model_context_window_exceeded"}[5m])
              or 0 * claude_stop_reasons_total{operation="messages",stop_reason=~"max_tokens|model_context_window_exceeded"}
                and count_over_time(claude_stop_reasons_total{operation="messages",stop_reason=~"max_tokens|model_context_window_exceeded"}[5m]) < on (job, instance) group_left () max by (job, instance) (count_over_time(stopscope_build_info[5m]))
              or min_over_time(claude_stop_reasons_total{operation="messages",stop_reason=~"max_tokens|model_context_window_exceeded"}[5m])
            )
          )
      - record: stopscope:truncated:count1m
        expr: |-
          sum by (job) (
            round(increase(claude_stop_reasons_total{operation="messages",stop_reason=~"max_tokens|model_context_window_exceeded"}[1m]))
              and resets(claude_stop_reasons_total{operation="messages",stop_reason=~"max_tokens|model_context_window_exceeded"}[1m]) > 0
            or last_over_time(claude_stop_reasons_total{operation="messages",stop_reason=~"max_tokens|model_context_window_exceeded"}[1m]) - (
              claude_stop_reasons_total{operation="messages",stop_reason=~"max_tokens|model_context_window_exceeded"} offset 1m <= min_over_time(claude_stop_reasons_total{operation="messages",stop_reason=~"max_tokens|model_context_window_exceeded"}[1m])
              or 0 * claude_stop_reasons_total{operation="messages",stop_reason=~"max_tokens|model_context_window_exceeded"}
                and count_over_time(claude_stop_reasons_total{operation="messages",stop_reason=~"max_tokens|model_context_window_exceeded"}[1m]) < on (job, instance) group_left () max by (job, instance) (count_over_time(stopscope_build_info[1m]))
              or min_over_time(claude_stop_reasons_total{operation="messages",stop_reason=~"max_tokens|model_context_window_exceeded"}[1m])
            )
          )
      - record: stopscope:truncated:count15m
        expr: |-
          sum without (_part) (
            stopscope:truncated:count5m or label_replace(stopscope:truncated:count5m offset 5m, "_part", "2", "", "")
            or label_replace(stopscope:truncated:count5m offset 10m, "_part", "3", "", "")
          )
      - record: stopscope:truncation_high_warning:breach
        expr: |-
          (
            stopscope:truncated:count1m / (stopscope:completed:count1m > 0) > 1.5 * stopscope:truncated:count5m / (stopscope:completed:count5m > 0)
              and stopscope:truncated:count1m >= 5
            or stopscope:truncated:count5m / (stopscope:completed:count5m > 0)
          )
            and stopscope:truncated:count5m / (stopscope:completed:count5m > 0) > 0.05
            and stopscope:truncated:count15m / (stopscope:completed:count15m > 0) > 0.05
            and stopscope:truncated:count15m >= 5
            and stopscope:truncated:count15m > 0.05 * stopscope:completed:count15m + 2 * sqrt(0.05 * stopscope:completed:count15m)
      - record: stopscope:truncation_high_warning:latch
        expr: |-
          1 + 0 * (
            stopscope:truncation_high_warning:breach and stopscope:truncation_high_warning:breach offset 5m
              and count_over_time(stopscope:truncation_high_warning:breach[5m:10s]) >= 30
              and (
                stopscope:truncated:count1m / (stopscope:completed:count1m > 0) >= 0.75 * stopscope:truncated:count5m / (stopscope:completed:count5m > 0)
                  and stopscope:truncated:count1m / (stopscope:completed:count1m > 0) > 0.05
                  and stopscope:truncated:count1m >= 1
              )
          )
          or 0 * (
            last_over_time(stopscope:truncation_high_warning:breach[20m]) unless last_over_time(stopscope:truncation_high_warning:breach[10m])
          )
      - alert: ClaudeTruncationHigh
        expr: last_over_time(stopscope:truncation_high_warning:breach[10m]) and last_over_time(stopscope:truncation_high_warning:latch[3h]) > 0
        labels:
          layer: model
          severity: warning
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-refusals?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"ClaudeTruncationHigh\",severity=\"warning\",job=%[1]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#claudetruncationhigh
          summary: '{{ $age := printf "time() - min(ALERTS_FOR_STATE{alertname=\"ClaudeTruncationHigh\",severity=\"warning\",job=%[1]q} or vector(time())) + 600" $labels.job | query | first | value }}{{ $ongoing := printf "stopscope:truncation_high_warning:breach{job=%[1]q} unless (stopscope:truncation_high_warning:breach{job=%[1]q} * stopscope:completed:count1m{job=%[1]q} > 5 unless stopscope:truncated:count1m{job=%[1]q} > stopscope:truncation_high_warning:breach{job=%[1]q} * stopscope:completed:count1m{job=%[1]q} / 4)" $labels.job | query }}{{ if not $ongoing }}Recovering. At its peak: {{ with printf "max_over_time(stopscope:truncation_high_warning:breach{job=%[1]q}[%.0[2]fs])" $labels.job $age | query }}{{ with first . }}{{ $value = .Value }}{{ end }}{{ end }}{{ end }}{{ printf "%.3g" $value | humanizePercentage }} of the answers to {{ $labels.job }} {{ if $ongoing }}are{{ else }}were{{ end }} cut off by max_tokens or the context window.{{ if $ongoing }}{{ with printf "max_over_time(stopscope:truncation_high_warning:breach{job=%[1]q}[%.0[2]fs]) > 1.25 * stopscope:truncation_high_warning:breach{job=%[1]q}" $labels.job $age | query }}{{ with first . }} The peak was {{ printf "%.3g" .Value | humanizePercentage }}.{{ end }}{{ end }}{{ else }}{{ with printf "round(sum_over_time(stopscope:truncated:count1m{job=%[1]q}[%.0[2]fs:1m])) > 1" $labels.job $age | query }}{{ with first . }} In all it hit about {{ printf "%.0f" .Value }} attempts.{{ end }}{{ end }}{{ end }}'
      - record: stopscope:budget:unreadable
        expr: max by (job, budget) (claude_budget_partial and last_over_time(claude_budget_partial[2m])) == 2
      - record: stopscope:budget:away
        expr: |-
          group by (job, budget) (last_over_time(claude_budget_limit_usd[1h]))
            unless on (job) (stopscope_build_info and last_over_time(stopscope_build_info[2m]))
      - record: stopscope:budget:limit_usd
        expr: |-
          max by (job, budget) (claude_budget_limit_usd and last_over_time(claude_budget_limit_usd[2m]))
          or last_over_time(stopscope:budget:limit_usd[15m] offset 1ms) and stopscope:budget:away
      - record: stopscope:budget:spent_usd
        expr: |-
          last_over_time(stopscope:budget:spent_usd[15m] offset 1ms) and stopscope:budget:unreadable
          or max by (job, budget) (claude_budget_spent_usd and last_over_time(claude_budget_spent_usd[2m]))
          or last_over_time(stopscope:budget:spent_usd[15m] offset 1ms) and stopscope:budget:away
      - record: stopscope:budget:forecast_usd
        expr: |-
          last_over_time(stopscope:budget:forecast_usd[15m] offset 1ms) and stopscope:budget:unreadable
          or max by (job, budget) (claude_budget_forecast_usd and last_over_time(claude_budget_forecast_usd[2m]))
          or last_over_time(stopscope:budget:forecast_usd[15m] offset 1ms) and stopscope:budget:away
      - record: stopscope:budget:overrun_usd
        expr: |-
          stopscope:budget:forecast_usd > stopscope:budget:limit_usd
          or stopscope:budget:forecast_usd > 0.95 * stopscope:budget:limit_usd and last_over_time(stopscope:budget:overrun_usd[15m] offset 1ms)
      - alert: ClaudeBudgetAtRisk
        expr: |-
          (
            stopscope:budget:spent_usd / stopscope:budget:limit_usd >= 0.8
            or stopscope:budget:spent_usd / stopscope:budget:limit_usd and stopscope:budget:overrun_usd
          )
            unless stopscope:budget:spent_usd > stopscope:budget:limit_usd
        labels:
          layer: spend
          severity: warning
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-cost?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"ClaudeBudgetAtRisk\",severity=\"warning\",job=%[1]q,budget=%[2]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job $labels.budget | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}
          runbook_url: http://localhost:4381/runbooks#claudebudgetatrisk
          summary: Budget {{ $labels.budget }} has spent {{ with printf "claude_budget_partial{job=%[1]q,budget=%[2]q} > 0" $labels.job $labels.budget | query }}{{ with first . }}at least {{ end }}{{ end }}{{ with printf "stopscope:budget:spent_usd{job=%[1]q,budget=%[2]q}" $labels.job $labels.budget | query }}{{ with first . }}${{ printf "%.2f" .Value }}{{ end }}{{ end }} of its {{ with printf "stopscope:budget:limit_usd{job=%[1]q,budget=%[2]q}" $labels.job $labels.budget | query }}{{ with first . }}${{ printf "%.2f" .Value }}{{ end }}{{ end }} ({{ printf "%.3g" $value | humanizePercentage }}).{{ with printf "stopscope:budget:forecast_usd{job=%[1]q,budget=%[2]q}" $labels.job $labels.budget | query }}{{ with first . }} The forecast for the period is ${{ printf "%.2f" .Value }}.{{ end }}{{ end }}{{ with printf "claude_budget_runs_out_timestamp_seconds{job=%[1]q,budget=%[2]q} and on (job, budget) stopscope:budget:overrun_usd" $labels.job $labels.budget | query }}{{ with first . }} It runs out on {{ (toTime .Value).Format "2006-01-02 at about 15:04" }} UTC.{{ end }}{{ end }}
      - alert: ClaudeBudgetExceeded
        expr: stopscope:budget:spent_usd / stopscope:budget:limit_usd and stopscope:budget:spent_usd > stopscope:budget:limit_usd
        labels:
          layer: spend
          severity: critical
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-cost?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"ClaudeBudgetExceeded\",severity=\"critical\",job=%[1]q,budget=%[2]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job $labels.budget | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}
          runbook_url: http://localhost:4381/runbooks#claudebudgetexceeded
          summary: Budget {{ $labels.budget }} has spent {{ with printf "claude_budget_partial{job=%[1]q,budget=%[2]q} > 0" $labels.job $labels.budget | query }}{{ with first . }}at least {{ end }}{{ end }}{{ with printf "stopscope:budget:spent_usd{job=%[1]q,budget=%[2]q}" $labels.job $labels.budget | query }}{{ with first . }}${{ printf "%.2f" .Value }}{{ end }}{{ end }} of its {{ with printf "stopscope:budget:limit_usd{job=%[1]q,budget=%[2]q}" $labels.job $labels.budget | query }}{{ with first . }}${{ printf "%.2f" .Value }}{{ end }}{{ end }} ({{ printf "%.3g" $value | humanizePercentage }}). No call is blocked.
      - alert: StopscopeBlind
        expr: count by (job) (stopscope:budget:unreadable)
        for: 10m
        labels:
          blind_spot: budgets
          layer: self
          severity: warning
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-overview?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"StopscopeBlind\",severity=\"warning\",blind_spot=\"budgets\",job=%[1]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#stopscopeblind
          summary: '{{ $labels.job }} cannot read the call log, so {{ printf "%.0f" $value }} of its budgets stand still.'
      - record: stopscope:cost_usd:hourly
        expr: |-
          12 * sum by (job) (
            round(increase(claude_cost_usd_total{operation="messages"}[5m])) and resets(claude_cost_usd_total{operation="messages"}[5m]) > 0
            or last_over_time(claude_cost_usd_total{operation="messages"}[5m]) - (
              claude_cost_usd_total{operation="messages"} offset 5m <= min_over_time(claude_cost_usd_total{operation="messages"}[5m])
              or 0 * claude_cost_usd_total{operation="messages"}
                and count_over_time(claude_cost_usd_total{operation="messages"}[5m]) < on (job, instance) group_left () max by (job, instance) (count_over_time(stopscope_build_info[5m]))
              or min_over_time(claude_cost_usd_total{operation="messages"}[5m])
            )
          )
      - record: stopscope:cost_usd:peak2h
        expr: max_over_time(stopscope:cost_usd:hourly[2h])
      - record: stopscope:cost_usd:surge_bar
        expr: |-
          last_over_time(stopscope:cost_usd:surge_bar[15m] offset 1ms) < stopscope:cost_usd:hourly
            unless stopscope:cost_usd:surge_bar offset 1d
          or (
            max without (_part) (
              label_replace(6 * avg_over_time(stopscope:cost_usd:hourly[1h] offset 15m), "_part", "before", "", "")
              or label_replace(2 * max without (_day) (label_replace(stopscope:cost_usd:peak2h offset 23h, "_day", "1", "", "") or label_replace(stopscope:cost_usd:peak2h offset 1d23h, "_day", "2", "", "") or label_replace(stopscope:cost_usd:peak2h offset 2d23h, "_day", "3", "", "") or label_replace(stopscope:cost_usd:peak2h offset 3d23h, "_day", "4", "", "") or label_replace(stopscope:cost_usd:peak2h offset 4d23h, "_day", "5", "", "") or label_replace(stopscope:cost_usd:peak2h offset 5d23h, "_day", "6", "", "") or label_replace(stopscope:cost_usd:peak2h offset 6d23h, "_day", "7", "", "")), "_part", "same time", "", "")
              or label_replace(quantile_over_time(0.7, stopscope:cost_usd:peak2h[1w:2h] offset 15m) and min_over_time(stopscope:cost_usd:hourly[1h] offset 15m) > 0 and stopscope:cost_usd:hourly offset 1h15m or 4 * quantile_over_time(0.9, stopscope:cost_usd:peak2h[1w:2h] offset 15m), "_part", "busy", "", "")
              or label_replace(0 * stopscope:cost_usd:hourly + 10, "_part", "least", "", "")
            )
              and (stopscope:cost_usd:peak2h offset 6h or count_over_time(stopscope:cost_usd:peak2h[1w:2h] offset 6h))
          ) < min_over_time(stopscope:cost_usd:hourly[10m])
            and stopscope:cost_usd:hourly offset 9m
      - record: stopscope:cost_usd:before_surge
        expr: |-
          (
            last_over_time(stopscope:cost_usd:before_surge[15m] offset 1ms) or avg_over_time(stopscope:cost_usd:hourly[1h] offset 15m)
            or 0 * stopscope:cost_usd:hourly
          )
            and stopscope:cost_usd:surge_bar
      - record: stopscope:spend_surge_warning:breach
        expr: stopscope:cost_usd:hourly and stopscope:cost_usd:before_surge
      - alert: ClaudeSpendSurge
        expr: last_over_time(stopscope:spend_surge_warning:breach[15m])
        labels:
          layer: spend
          severity: warning
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-cost?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"ClaudeSpendSurge\",severity=\"warning\",job=%[1]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#claudespendsurge
          summary: '{{ $age := printf "time() - min(ALERTS_FOR_STATE{alertname=\"ClaudeSpendSurge\",severity=\"warning\",job=%[1]q} or vector(time())) + 900" $labels.job | query | first | value }}{{ $ongoing := printf "stopscope:spend_surge_warning:breach{job=%[1]q}" $labels.job | query }}{{ if not $ongoing }}Recovering. At its peak: {{ with printf "max_over_time(stopscope:spend_surge_warning:breach{job=%[1]q}[%.0[2]fs])" $labels.job $age | query }}{{ with first . }}{{ $value = .Value }}{{ end }}{{ end }}{{ end }}{{ $labels.job }} {{ if $ongoing }}is{{ else }}was{{ end }} spending ${{ printf "%.2f" $value }} an hour{{ with printf "last_over_time(stopscope:cost_usd:before_surge{job=%[1]q}[20m])" $labels.job | query }}{{ with first . }}, against ${{ printf "%.2f" .Value }} before the surge{{ end }}{{ end }}.'
      - record: stopscope:unreadable:count5m
        expr: sum by (job) (stopscope:requests:count5m{outcome="unreadable"})
      - record: stopscope:unreadable:count15m
        expr: |-
          sum without (_part) (
            stopscope:unreadable:count5m or label_replace(stopscope:unreadable:count5m offset 5m, "_part", "2", "", "")
            or label_replace(stopscope:unreadable:count5m offset 10m, "_part", "3", "", "")
          )
      - record: stopscope:unreadable:count30m
        expr: sum_over_time(stopscope:unreadable:count5m[30m:5m])
      - record: stopscope:unreadable:count1h
        expr: sum_over_time(stopscope:unreadable:count5m[1h:5m])
      - record: stopscope:unreadable:latch
        expr: |-
          (
            (
              stopscope:unreadable:count5m / (stopscope:attempts:count5m > 0) > 0.25 and stopscope:unreadable:count5m >= 5
              or stopscope:unreadable:count15m / (stopscope:attempts:count15m > 0) > 0.25 and stopscope:unreadable:count15m >= 5
                unless stopscope:completed:count15m > 0
              or stopscope:unreadable:count30m / (stopscope:attempts:count30m > 0) > 0.25 and stopscope:unreadable:count30m >= 5
                unless stopscope:completed:count30m > 0
              or stopscope:unreadable:count1h / (stopscope:attempts:count1h > 0) > 0.25 and stopscope:unreadable:count1h >= 5
                unless stopscope:completed:count1h > 0
            )
              and stopscope:unreadable:count5m > 0
              unless max_over_time(stopscope:completed:count5m[2m]) > 0
          ) > 0.01
          or 0 * (stopscope:completed:count5m > 0)
      - record: stopscope:unreadable:count1m
        expr: sum by (job) (stopscope:requests:count1m{outcome="unreadable"})
      - record: stopscope:blind_unreadable:breach
        expr: |-
          (
            stopscope:unreadable:count1m / (stopscope:attempts:count1m > 0) > 1.5 * stopscope:unreadable:count5m / (stopscope:attempts:count5m > 0)
              and stopscope:unreadable:count1m >= 5
            or stopscope:unreadable:count5m / (stopscope:attempts:count5m > 0)
          )
            and stopscope:unreadable:count5m / (stopscope:attempts:count5m > 0) > 0.01
            and stopscope:unreadable:count15m / (stopscope:attempts:count15m > 0) > 0.01
            and stopscope:unreadable:count15m >= 5
            and stopscope:unreadable:count15m > 0.01 * stopscope:attempts:count15m + 2 * sqrt(0.01 * stopscope:attempts:count15m)
          or last_over_time(stopscope:unreadable:latch[3h]) > 0
      - record: stopscope:blind_unreadable:latch
        expr: |-
          1 + 0 * (
            stopscope:blind_unreadable:breach and stopscope:blind_unreadable:breach offset 5m
              and count_over_time(stopscope:blind_unreadable:breach[5m:10s]) >= 30
              and (
                stopscope:unreadable:count1m / (stopscope:attempts:count1m > 0) >= 0.75 * stopscope:unreadable:count5m / (stopscope:attempts:count5m > 0)
                  and stopscope:unreadable:count1m / (stopscope:attempts:count1m > 0) > 0.01
                  and stopscope:unreadable:count1m >= 1
                or last_over_time(stopscope:unreadable:latch[3h]) > 0
              )
            or stopscope:blind_unreadable:breach
              and (
                stopscope:unreadable:count1m / (stopscope:attempts:count1m > 0) > 0.75 and stopscope:unreadable:count1m >= 3
                  and stopscope:unreadable:count5m offset 1m50s >= 3
                  and stopscope:unreadable:count5m offset 1m50s > 0.02 * stopscope:attempts:count5m offset 1m50s
              )
          )
          or 0 * (last_over_time(stopscope:blind_unreadable:breach[20m]) unless last_over_time(stopscope:blind_unreadable:breach[10m]))
      - alert: StopscopeBlind
        expr: last_over_time(stopscope:blind_unreadable:breach[10m]) and last_over_time(stopscope:blind_unreadable:latch[3h]) > 0
        labels:
          blind_spot: unreadable
          layer: self
          severity: warning
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-overview?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"StopscopeBlind\",severity=\"warning\",blind_spot=\"unreadable\",job=%[1]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#stopscopeblind
          summary: '{{ $age := printf "time() - min(ALERTS_FOR_STATE{alertname=\"StopscopeBlind\",severity=\"warning\",blind_spot=\"unreadable\",job=%[1]q} or vector(time())) + 600" $labels.job | query | first | value }}{{ $ongoing := printf "stopscope:blind_unreadable:breach{job=%[1]q} unless (stopscope:blind_unreadable:breach{job=%[1]q} * stopscope:attempts:count1m{job=%[1]q} > 5 unless stopscope:unreadable:count1m{job=%[1]q} > stopscope:blind_unreadable:breach{job=%[1]q} * stopscope:attempts:count1m{job=%[1]q} / 4)" $labels.job | query }}{{ if not $ongoing }}Recovering. At its peak: {{ with printf "max_over_time(stopscope:blind_unreadable:breach{job=%[1]q}[%.0[2]fs])" $labels.job $age | query }}{{ with first . }}{{ $value = .Value }}{{ end }}{{ end }}{{ end }}Stopscope {{ if $ongoing }}cannot{{ else }}could not{{ end }} read {{ printf "%.3g" $value | humanizePercentage }} of the responses to {{ $labels.job }}, and {{ if $ongoing }}misses{{ else }}missed{{ end }} their refusals and tokens.{{ if $ongoing }}{{ with printf "max_over_time(stopscope:blind_unreadable:breach{job=%[1]q}[%.0[2]fs]) > 1.25 * stopscope:blind_unreadable:breach{job=%[1]q}" $labels.job $age | query }}{{ with first . }} The peak was {{ printf "%.3g" .Value | humanizePercentage }}.{{ end }}{{ end }}{{ else }}{{ with printf "round(sum_over_time(stopscope:unreadable:count1m{job=%[1]q}[%.0[2]fs:1m])) > 1" $labels.job $age | query }}{{ with first . }} In all it hit about {{ printf "%.0f" .Value }} attempts.{{ end }}{{ end }}{{ end }}'
      - record: stopscope:blind_label_overflow:breach
        expr: |-
          sum by (job, label) (
            round(increase(stopscope_label_overflow_total[5m])) and resets(stopscope_label_overflow_total[5m]) > 0
            or last_over_time(stopscope_label_overflow_total[5m]) - (
              stopscope_label_overflow_total offset 5m <= min_over_time(stopscope_label_overflow_total[5m])
              or 0 * stopscope_label_overflow_total
                and count_over_time(stopscope_label_overflow_total[5m]) < on (job, instance) group_left () max by (job, instance) (count_over_time(stopscope_build_info[5m]))
              or min_over_time(stopscope_label_overflow_total[5m])
            )
          ) >= 1
      - alert: StopscopeBlind
        expr: last_over_time(stopscope:blind_label_overflow:breach[10m])
        labels:
          blind_spot: label_overflow
          layer: self
          severity: warning
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-overview?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"StopscopeBlind\",severity=\"warning\",blind_spot=\"label_overflow\",job=%[1]q,label=%[2]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job $labels.label | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#stopscopeblind
          summary: '{{ $age := printf "time() - min(ALERTS_FOR_STATE{alertname=\"StopscopeBlind\",severity=\"warning\",blind_spot=\"label_overflow\",job=%[1]q,label=%[2]q} or vector(time())) + 600" $labels.job $labels.label | query | first | value }}{{ $ongoing := printf "stopscope:blind_label_overflow:breach{job=%[1]q,label=%[2]q}" $labels.job $labels.label | query }}{{ if not $ongoing }}Recovering. At its peak: {{ with printf "max_over_time(stopscope:blind_label_overflow:breach{job=%[1]q,label=%[2]q}[%.0[3]fs])" $labels.job $labels.label $age | query }}{{ with first . }}{{ $value = .Value }}{{ end }}{{ end }}{{ end }}{{ $labels.job }} {{ if $ongoing }}has{{ else }}had{{ end }} reached its cap on {{ $labels.label }}, and recorded a value as "other" {{ if lt $value 1.5 }}once{{ else }}{{ printf "%.0f" $value }} times{{ end }} in 5 minutes.'
      - record: stopscope:blind_export:breach
        expr: |-
          max by (job) (
            sum by (job, instance) (
              round(increase(stopscope_export_failures_total[5m])) and resets(stopscope_export_failures_total[5m]) > 0
              or last_over_time(stopscope_export_failures_total[5m]) - (
                stopscope_export_failures_total offset 5m <= min_over_time(stopscope_export_failures_total[5m])
                or 0 * stopscope_export_failures_total
                  and count_over_time(stopscope_export_failures_total[5m]) < on (job, instance) group_left () max by (job, instance) (count_over_time(stopscope_build_info[5m]))
                or min_over_time(stopscope_export_failures_total[5m])
              )
            ) >= 5
          )
      - alert: StopscopeBlind
        expr: last_over_time(stopscope:blind_export:breach[10m])
        labels:
          blind_spot: export
          layer: self
          severity: warning
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-overview?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"StopscopeBlind\",severity=\"warning\",blind_spot=\"export\",job=%[1]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#stopscopeblind
          summary: '{{ $age := printf "time() - min(ALERTS_FOR_STATE{alertname=\"StopscopeBlind\",severity=\"warning\",blind_spot=\"export\",job=%[1]q} or vector(time())) + 600" $labels.job | query | first | value }}{{ $ongoing := printf "stopscope:blind_export:breach{job=%[1]q}" $labels.job | query }}{{ if not $ongoing }}Recovering. At its peak: {{ with printf "max_over_time(stopscope:blind_export:breach{job=%[1]q}[%.0[2]fs])" $labels.job $age | query }}{{ with first . }}{{ $value = .Value }}{{ end }}{{ end }}{{ end }}An instance of {{ $labels.job }} failed to export its metrics {{ if lt $value 1.5 }}once{{ else }}{{ printf "%.0f" $value }} times{{ end }} in 5 minutes.'
      - record: stopscope:blind_storage:breach
        expr: |-
          sum by (job, reason) (
            round(increase(stopscope_storage_failures_total[5m])) and resets(stopscope_storage_failures_total[5m]) > 0
            or last_over_time(stopscope_storage_failures_total[5m]) - (
              stopscope_storage_failures_total offset 5m <= min_over_time(stopscope_storage_failures_total[5m])
              or 0 * stopscope_storage_failures_total
                and count_over_time(stopscope_storage_failures_total[5m]) < on (job, instance) group_left () max by (job, instance) (count_over_time(stopscope_build_info[5m]))
              or min_over_time(stopscope_storage_failures_total[5m])
            )
          ) >= 1
      - alert: StopscopeBlind
        expr: last_over_time(stopscope:blind_storage:breach[10m])
        labels:
          blind_spot: storage
          layer: self
          severity: warning
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-overview?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"StopscopeBlind\",severity=\"warning\",blind_spot=\"storage\",job=%[1]q,reason=%[2]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job $labels.reason | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#stopscopeblind
          summary: '{{ $age := printf "time() - min(ALERTS_FOR_STATE{alertname=\"StopscopeBlind\",severity=\"warning\",blind_spot=\"storage\",job=%[1]q,reason=%[2]q} or vector(time())) + 600" $labels.job $labels.reason | query | first | value }}{{ $ongoing := printf "stopscope:blind_storage:breach{job=%[1]q,reason=%[2]q}" $labels.job $labels.reason | query }}{{ if not $ongoing }}Recovering. At its peak: {{ with printf "max_over_time(stopscope:blind_storage:breach{job=%[1]q,reason=%[2]q}[%.0[3]fs])" $labels.job $labels.reason $age | query }}{{ with first . }}{{ $value = .Value }}{{ end }}{{ end }}{{ end }}The store of {{ $labels.job }} lost data or could not evaluate a rule {{ if lt $value 1.5 }}once{{ else }}{{ printf "%.0f" $value }} times{{ end }} in 5 minutes ({{ $labels.reason }}).'
      - record: stopscope:blind_records:breach
        expr: |-
          sum by (job, sink) (
            round(increase(stopscope_records_dropped_total[5m])) and resets(stopscope_records_dropped_total[5m]) > 0
            or last_over_time(stopscope_records_dropped_total[5m]) - (
              stopscope_records_dropped_total offset 5m <= min_over_time(stopscope_records_dropped_total[5m])
              or 0 * stopscope_records_dropped_total
                and count_over_time(stopscope_records_dropped_total[5m]) < on (job, instance) group_left () max by (job, instance) (count_over_time(stopscope_build_info[5m]))
              or min_over_time(stopscope_records_dropped_total[5m])
            )
          ) >= 1
      - alert: StopscopeBlind
        expr: last_over_time(stopscope:blind_records:breach[10m])
        labels:
          blind_spot: records
          layer: self
          severity: warning
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-overview?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"StopscopeBlind\",severity=\"warning\",blind_spot=\"records\",job=%[1]q,sink=%[2]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job $labels.sink | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#stopscopeblind
          summary: '{{ $age := printf "time() - min(ALERTS_FOR_STATE{alertname=\"StopscopeBlind\",severity=\"warning\",blind_spot=\"records\",job=%[1]q,sink=%[2]q} or vector(time())) + 600" $labels.job $labels.sink | query | first | value }}{{ $ongoing := printf "stopscope:blind_records:breach{job=%[1]q,sink=%[2]q}" $labels.job $labels.sink | query }}{{ if not $ongoing }}Recovering. At its peak: {{ with printf "max_over_time(stopscope:blind_records:breach{job=%[1]q,sink=%[2]q}[%.0[3]fs])" $labels.job $labels.sink $age | query }}{{ with first . }}{{ $value = .Value }}{{ end }}{{ end }}{{ end }}{{ $labels.job }} dropped a call''s record {{ if lt $value 1.5 }}once{{ else }}{{ printf "%.0f" $value }} times{{ end }} in 5 minutes (sink {{ $labels.sink }}). Searches, causes and budgets lack those calls.'
      - record: stopscope:blind_notification:breach
        expr: |-
          sum by (job, receiver) (
            round(increase(stopscope_notification_failures_total[5m])) and resets(stopscope_notification_failures_total[5m]) > 0
            or last_over_time(stopscope_notification_failures_total[5m]) - (
              stopscope_notification_failures_total offset 5m <= min_over_time(stopscope_notification_failures_total[5m])
              or 0 * stopscope_notification_failures_total
                and count_over_time(stopscope_notification_failures_total[5m]) < on (job, instance) group_left () max by (job, instance) (count_over_time(stopscope_build_info[5m]))
              or min_over_time(stopscope_notification_failures_total[5m])
            )
          ) >= 3
      - record: stopscope:blind_notification:latch
        expr: |-
          1 + 0 * (
            stopscope:blind_notification:breach and stopscope:blind_notification:breach offset 6m
              and count_over_time(stopscope:blind_notification:breach[6m:10s]) >= 36
          )
          or 0 * (last_over_time(stopscope:blind_notification:breach[20m]) unless last_over_time(stopscope:blind_notification:breach[10m]))
      - alert: StopscopeBlind
        expr: last_over_time(stopscope:blind_notification:breach[10m]) and last_over_time(stopscope:blind_notification:latch[3h]) > 0
        labels:
          blind_spot: notification
          layer: self
          severity: warning
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-overview?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"StopscopeBlind\",severity=\"warning\",blind_spot=\"notification\",job=%[1]q,receiver=%[2]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job $labels.receiver | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#stopscopeblind
          summary: '{{ $age := printf "time() - min(ALERTS_FOR_STATE{alertname=\"StopscopeBlind\",severity=\"warning\",blind_spot=\"notification\",job=%[1]q,receiver=%[2]q} or vector(time())) + 600" $labels.job $labels.receiver | query | first | value }}{{ $ongoing := printf "stopscope:blind_notification:breach{job=%[1]q,receiver=%[2]q}" $labels.job $labels.receiver | query }}{{ if not $ongoing }}Recovering. At its peak: {{ with printf "max_over_time(stopscope:blind_notification:breach{job=%[1]q,receiver=%[2]q}[%.0[3]fs])" $labels.job $labels.receiver $age | query }}{{ with first . }}{{ $value = .Value }}{{ end }}{{ end }}{{ end }}{{ $labels.job }} failed {{ if lt $value 1.5 }}once{{ else }}{{ printf "%.0f" $value }} times{{ end }} in 5 minutes to deliver alert notifications to its {{ $labels.receiver }} receiver.'
      - record: stopscope:unpriced_tokens:count5m
        expr: |-
          sum by (job, model) (
            round(increase(claude_unpriced_tokens_total[5m])) and resets(claude_unpriced_tokens_total[5m]) > 0
            or last_over_time(claude_unpriced_tokens_total[5m]) - (
              claude_unpriced_tokens_total offset 5m <= min_over_time(claude_unpriced_tokens_total[5m])
              or 0 * claude_unpriced_tokens_total
                and count_over_time(claude_unpriced_tokens_total[5m]) < on (job, instance) group_left () max by (job, instance) (count_over_time(stopscope_build_info[5m]))
              or min_over_time(claude_unpriced_tokens_total[5m])
            )
          )
      - record: stopscope:blind_unpriced:breach
        expr: max_over_time(stopscope:unpriced_tokens:count5m[1h]) > 0
      - alert: StopscopeBlind
        expr: last_over_time(stopscope:blind_unpriced:breach[10m])
        labels:
          blind_spot: unpriced
          layer: self
          severity: warning
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-overview?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"StopscopeBlind\",severity=\"warning\",blind_spot=\"unpriced\",job=%[1]q,model=%[2]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job $labels.model | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#stopscopeblind
          summary: '{{ $age := printf "time() - min(ALERTS_FOR_STATE{alertname=\"StopscopeBlind\",severity=\"warning\",blind_spot=\"unpriced\",job=%[1]q,model=%[2]q} or vector(time())) + 600" $labels.job $labels.model | query | first | value }}{{ $ongoing := printf "stopscope:blind_unpriced:breach{job=%[1]q,model=%[2]q}" $labels.job $labels.model | query }}{{ if not $ongoing }}Recovering. At its peak: {{ with printf "max_over_time(stopscope:blind_unpriced:breach{job=%[1]q,model=%[2]q}[%.0[3]fs])" $labels.job $labels.model $age | query }}{{ with first . }}{{ $value = .Value }}{{ end }}{{ end }}{{ end }}The cost of {{ $labels.job }} {{ if $ongoing }}is{{ else }}was{{ end }} too low: tokens of {{ $labels.model }} {{ if $ongoing }}have{{ else }}had{{ end }} no price, up to {{ printf "%.0f" $value }} in 5 minutes.'
      - alert: StopscopeBlind
        expr: count by (job) (up{job="otel-collector"} == 0)
        for: 2m
        keep_firing_for: 10m
        labels:
          blind_spot: collector_down
          layer: self
          severity: warning
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-overview?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"StopscopeBlind\",severity=\"warning\",blind_spot=\"collector_down\",job=%[1]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#stopscopeblind
          summary: '{{ printf "%.0f" $value }} of the instances of {{ $labels.job }} could not be scraped, and may not have passed metrics on.'
      - alert: StopscopeBlind
        expr: |-
          sum by (job) (
            increase(otelcol_exporter_send_failed_metric_points{job="otel-collector"}[5m]) > 0
            or increase(otelcol_exporter_send_failed_metric_points_total{job="otel-collector"}[5m]) > 0
            or increase(otelcol_exporter_enqueue_failed_metric_points{job="otel-collector"}[5m]) > 0
            or increase(otelcol_exporter_enqueue_failed_metric_points_total{job="otel-collector"}[5m]) > 0
            or increase(otelcol_receiver_refused_metric_points{job="otel-collector"}[5m]) > 0
            or increase(otelcol_receiver_refused_metric_points_total{job="otel-collector"}[5m]) > 0
          )
        keep_firing_for: 10m
        labels:
          blind_spot: collector_loss
          layer: self
          severity: warning
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-overview?from={{ with printf "clamp_min(floor(min(ALERTS_FOR_STATE{alertname=\"StopscopeBlind\",severity=\"warning\",blind_spot=\"collector_loss\",job=%[1]q} or vector(time())) / 600) - 6, 0) * 600000" $labels.job | query }}{{ with first . }}{{ printf "%.0f" .Value }}{{ end }}{{ end }}&to={{ query "(ceil(vector(time()) / 600) + 6) * 600000" | first | value | printf "%.0f" }}{{ with $labels.job }}&var-job={{ urlquery . }}{{ end }}
          runbook_url: http://localhost:4381/runbooks#stopscopeblind
          summary: '{{ $labels.job }} dropped or refused about {{ printf "%.0f" $value }} metric points in 5 minutes.'
      - alert: StopscopeWatchdog
        expr: vector(1)
        labels:
          layer: self
          severity: none
        annotations:
          dashboard_url: http://localhost:3000/d/stopscope-overview
          runbook_url: http://localhost:4381/runbooks#stopscopewatchdog
          summary: Stopscope's rules are being evaluated. This alert always fires.
      - record: stopscope:alerts:breaching
        expr: |-
          label_replace(group by (job) (stopscope:infrastructure_errors_critical:breach), "alertname", "ClaudeInfrastructureErrors", "", "")
          or label_replace(group by (job) (stopscope:infrastructure_errors_warning:breach), "alertname", "ClaudeInfrastructureErrors", "", "")
          or label_replace(group by (job) (stopscope:calls_stalled_critical:breach), "alertname", "ClaudeCallsStalled", "", "")
          or label_replace(group by (job) (stopscope:rate_limited_warning:breach), "alertname", "ClaudeRateLimited", "", "")
          or label_replace(group by (job) (stopscope:rate_limit_headroom_low_warning:breach), "alertname", "ClaudeRateLimitHeadroomLow", "", "")
          or label_replace(group by (job) (stopscope:auth_failing_critical:breach), "alertname", "ClaudeAuthFailing", "", "")
          or label_replace(group by (job) (stopscope:bad_requests_warning:breach), "alertname", "ClaudeBadRequests", "", "")
          or label_replace(group by (job) (stopscope:refusal_spike_warning:breach), "alertname", "ClaudeRefusalSpike", "", "")
          or label_replace(group by (job) (stopscope:refusals_unrescued_warning:breach), "alertname", "ClaudeRefusalsUnrescued", "", "")
          or label_replace(group by (job) (stopscope:fallback_unavailable_warning:breach), "alertname", "ClaudeFallbackUnavailable", "", "")
          or label_replace(group by (job) (stopscope:truncation_high_warning:breach), "alertname", "ClaudeTruncationHigh", "", "")
          or label_replace(label_replace(group by (job) (stopscope:blind_unreadable:breach), "alertname", "StopscopeBlind", "", ""), "blind_spot", "unreadable", "", "")
          or label_replace(label_replace(group by (job) (stopscope:blind_notification:breach), "alertname", "StopscopeBlind", "", ""), "blind_spot", "notification", "", "")
  - name: stopscope-sums
    interval: 1m
    rules:
      - record: stopscope:history:time
        expr: vector(time())
      - record: stopscope:process:seen
        expr: group by (job, instance) (last_over_time(stopscope_build_info[1h]))
      - record: stopscope:process:joined_late
        expr: |-
          (stopscope:process:seen unless last_over_time(stopscope:process:seen[3h] offset 1ms))
            and on (instance) (
              last_over_time(stopscope_build_info[3d] offset 1h)
              or max by (instance) (min_over_time(claude_requests_total{instance=~"stopscope-run-.*"}[1h])) > 0
              or process_start_time_seconds < time() - 3600
              or stopscope:process:seen unless on () last_over_time(stopscope:history:time[3h] offset 5m)
            )
      - record: stopscope:process:steady
        expr: |-
          group by (job, instance) (
            last_over_time(stopscope_build_info{instance!~"stopscope-run-.*"}[1m])
              and last_over_time(stopscope_build_info{instance!~"stopscope-run-.*"}[1m] offset 1m)
          )
      - record: stopscope:claude_requests:seen
        expr: |-
          0 * (
            last_over_time(stopscope:claude_requests:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_requests_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:claude_requests:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_requests_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(claude_requests_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(claude_requests_total[1h])
      - record: stopscope:claude_requests:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:claude_requests:seen + (
                (max_over_time(claude_requests_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:claude_requests:seen) - last_over_time(stopscope:claude_requests:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:claude_requests:seen
            )
              and min_over_time(claude_requests_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:claude_requests:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:claude_requests:seen - last_over_time(stopscope:claude_requests:seen[3h] offset 1ms) >= 0
            or stopscope:claude_requests:seen - (claude_requests_total offset 5m or min_over_time(claude_requests_total[5m]) or stopscope:claude_requests:seen) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:claude_requests:seen
          ) > 0
      - record: stopscope:claude_errors:seen
        expr: |-
          0 * (
            last_over_time(stopscope:claude_errors:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_errors_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:claude_errors:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_errors_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(claude_errors_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(claude_errors_total[1h])
      - record: stopscope:claude_errors:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:claude_errors:seen + (
                (max_over_time(claude_errors_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:claude_errors:seen) - last_over_time(stopscope:claude_errors:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:claude_errors:seen
            )
              and min_over_time(claude_errors_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:claude_errors:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:claude_errors:seen - last_over_time(stopscope:claude_errors:seen[3h] offset 1ms) >= 0
            or stopscope:claude_errors:seen - (claude_errors_total offset 5m or min_over_time(claude_errors_total[5m]) or stopscope:claude_errors:seen) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:claude_errors:seen
          ) > 0
      - record: stopscope:claude_stop_reasons:seen
        expr: |-
          0 * (
            last_over_time(stopscope:claude_stop_reasons:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_stop_reasons_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:claude_stop_reasons:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_stop_reasons_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(claude_stop_reasons_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(claude_stop_reasons_total[1h])
      - record: stopscope:claude_stop_reasons:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:claude_stop_reasons:seen + (
                (max_over_time(claude_stop_reasons_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:claude_stop_reasons:seen) - last_over_time(stopscope:claude_stop_reasons:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:claude_stop_reasons:seen
            )
              and min_over_time(claude_stop_reasons_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:claude_stop_reasons:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:claude_stop_reasons:seen - last_over_time(stopscope:claude_stop_reasons:seen[3h] offset 1ms) >= 0
            or stopscope:claude_stop_reasons:seen - (claude_stop_reasons_total offset 5m or min_over_time(claude_stop_reasons_total[5m]) or stopscope:claude_stop_reasons:seen) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:claude_stop_reasons:seen
          ) > 0
      - record: stopscope:claude_refusals:seen
        expr: |-
          0 * (
            last_over_time(stopscope:claude_refusals:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_refusals_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:claude_refusals:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_refusals_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(claude_refusals_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(claude_refusals_total[1h])
      - record: stopscope:claude_refusals:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:claude_refusals:seen + (
                (max_over_time(claude_refusals_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:claude_refusals:seen) - last_over_time(stopscope:claude_refusals:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:claude_refusals:seen
            )
              and min_over_time(claude_refusals_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:claude_refusals:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:claude_refusals:seen - last_over_time(stopscope:claude_refusals:seen[3h] offset 1ms) >= 0
            or stopscope:claude_refusals:seen - (claude_refusals_total offset 5m or min_over_time(claude_refusals_total[5m]) or stopscope:claude_refusals:seen) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:claude_refusals:seen
          ) > 0
      - record: stopscope:claude_fallbacks:seen
        expr: |-
          0 * (
            last_over_time(stopscope:claude_fallbacks:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_fallbacks_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:claude_fallbacks:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_fallbacks_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(claude_fallbacks_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(claude_fallbacks_total[1h])
      - record: stopscope:claude_fallbacks:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:claude_fallbacks:seen + (
                (max_over_time(claude_fallbacks_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:claude_fallbacks:seen) - last_over_time(stopscope:claude_fallbacks:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:claude_fallbacks:seen
            )
              and min_over_time(claude_fallbacks_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:claude_fallbacks:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:claude_fallbacks:seen - last_over_time(stopscope:claude_fallbacks:seen[3h] offset 1ms) >= 0
            or stopscope:claude_fallbacks:seen - (claude_fallbacks_total offset 5m or min_over_time(claude_fallbacks_total[5m]) or stopscope:claude_fallbacks:seen) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:claude_fallbacks:seen
          ) > 0
      - record: stopscope:claude_tokens:seen
        expr: |-
          0 * (
            last_over_time(stopscope:claude_tokens:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_tokens_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:claude_tokens:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_tokens_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(claude_tokens_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(claude_tokens_total[1h])
      - record: stopscope:claude_tokens:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:claude_tokens:seen + (
                (max_over_time(claude_tokens_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:claude_tokens:seen) - last_over_time(stopscope:claude_tokens:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:claude_tokens:seen
            )
              and min_over_time(claude_tokens_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:claude_tokens:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:claude_tokens:seen - last_over_time(stopscope:claude_tokens:seen[3h] offset 1ms) >= 0
            or stopscope:claude_tokens:seen - (claude_tokens_total offset 5m or min_over_time(claude_tokens_total[5m]) or stopscope:claude_tokens:seen) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:claude_tokens:seen
          ) > 0
      - record: stopscope:claude_anomalies:seen
        expr: |-
          0 * (
            last_over_time(stopscope:claude_anomalies:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_anomalies_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:claude_anomalies:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_anomalies_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(claude_anomalies_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(claude_anomalies_total[1h])
      - record: stopscope:claude_anomalies:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:claude_anomalies:seen + (
                (max_over_time(claude_anomalies_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:claude_anomalies:seen) - last_over_time(stopscope:claude_anomalies:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:claude_anomalies:seen
            )
              and min_over_time(claude_anomalies_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:claude_anomalies:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:claude_anomalies:seen - last_over_time(stopscope:claude_anomalies:seen[3h] offset 1ms) >= 0
            or stopscope:claude_anomalies:seen - (claude_anomalies_total offset 5m or min_over_time(claude_anomalies_total[5m]) or stopscope:claude_anomalies:seen) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:claude_anomalies:seen
          ) > 0
      - record: stopscope:claude_retries:seen
        expr: |-
          0 * (
            last_over_time(stopscope:claude_retries:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_retries_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:claude_retries:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_retries_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(claude_retries_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(claude_retries_total[1h])
      - record: stopscope:claude_retries:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:claude_retries:seen + (
                (max_over_time(claude_retries_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:claude_retries:seen) - last_over_time(stopscope:claude_retries:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:claude_retries:seen
            )
              and min_over_time(claude_retries_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:claude_retries:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:claude_retries:seen - last_over_time(stopscope:claude_retries:seen[3h] offset 1ms) >= 0
            or stopscope:claude_retries:seen - (claude_retries_total offset 5m or min_over_time(claude_retries_total[5m]) or stopscope:claude_retries:seen) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:claude_retries:seen
          ) > 0
      - record: stopscope:claude_stalls:seen
        expr: |-
          0 * (
            last_over_time(stopscope:claude_stalls:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_stalls_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:claude_stalls:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_stalls_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(claude_stalls_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(claude_stalls_total[1h])
      - record: stopscope:claude_stalls:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:claude_stalls:seen + (
                (max_over_time(claude_stalls_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:claude_stalls:seen) - last_over_time(stopscope:claude_stalls:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:claude_stalls:seen
            )
              and min_over_time(claude_stalls_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:claude_stalls:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:claude_stalls:seen - last_over_time(stopscope:claude_stalls:seen[3h] offset 1ms) >= 0
            or stopscope:claude_stalls:seen - (claude_stalls_total offset 5m or min_over_time(claude_stalls_total[5m]) or stopscope:claude_stalls:seen) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:claude_stalls:seen
          ) > 0
      - record: stopscope:claude_answer_time_seconds:seen
        expr: |-
          0 * (
            last_over_time(stopscope:claude_answer_time_seconds:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_answer_time_seconds_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:claude_answer_time_seconds:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_answer_time_seconds_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(claude_answer_time_seconds_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(claude_answer_time_seconds_total[1h])
      - record: stopscope:claude_answer_time_seconds:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:claude_answer_time_seconds:seen + (
                (max_over_time(claude_answer_time_seconds_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:claude_answer_time_seconds:seen) - last_over_time(stopscope:claude_answer_time_seconds:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:claude_answer_time_seconds:seen
            )
              and min_over_time(claude_answer_time_seconds_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:claude_answer_time_seconds:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:claude_answer_time_seconds:seen - last_over_time(stopscope:claude_answer_time_seconds:seen[3h] offset 1ms) >= 0
            or stopscope:claude_answer_time_seconds:seen - (
              claude_answer_time_seconds_total offset 5m or min_over_time(claude_answer_time_seconds_total[5m])
              or stopscope:claude_answer_time_seconds:seen
            ) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:claude_answer_time_seconds:seen
          ) > 0
      - record: stopscope:claude_cost_usd:seen
        expr: |-
          0 * (
            last_over_time(stopscope:claude_cost_usd:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_cost_usd_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:claude_cost_usd:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_cost_usd_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(claude_cost_usd_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(claude_cost_usd_total[1h])
      - record: stopscope:claude_cost_usd:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:claude_cost_usd:seen + (
                (max_over_time(claude_cost_usd_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:claude_cost_usd:seen) - last_over_time(stopscope:claude_cost_usd:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:claude_cost_usd:seen
            )
              and min_over_time(claude_cost_usd_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:claude_cost_usd:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:claude_cost_usd:seen - last_over_time(stopscope:claude_cost_usd:seen[3h] offset 1ms) >= 0
            or stopscope:claude_cost_usd:seen - (claude_cost_usd_total offset 5m or min_over_time(claude_cost_usd_total[5m]) or stopscope:claude_cost_usd:seen) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:claude_cost_usd:seen
          ) > 0
      - record: stopscope:claude_unpriced_tokens:seen
        expr: |-
          0 * (
            last_over_time(stopscope:claude_unpriced_tokens:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_unpriced_tokens_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:claude_unpriced_tokens:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_unpriced_tokens_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(claude_unpriced_tokens_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(claude_unpriced_tokens_total[1h])
      - record: stopscope:claude_unpriced_tokens:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:claude_unpriced_tokens:seen + (
                (max_over_time(claude_unpriced_tokens_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:claude_unpriced_tokens:seen) - last_over_time(stopscope:claude_unpriced_tokens:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:claude_unpriced_tokens:seen
            )
              and min_over_time(claude_unpriced_tokens_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:claude_unpriced_tokens:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:claude_unpriced_tokens:seen - last_over_time(stopscope:claude_unpriced_tokens:seen[3h] offset 1ms) >= 0
            or stopscope:claude_unpriced_tokens:seen - (
              claude_unpriced_tokens_total offset 5m or min_over_time(claude_unpriced_tokens_total[5m]) or stopscope:claude_unpriced_tokens:seen
            ) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:claude_unpriced_tokens:seen
          ) > 0
      - record: stopscope:claude_server_tool_requests:seen
        expr: |-
          0 * (
            last_over_time(stopscope:claude_server_tool_requests:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_server_tool_requests_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:claude_server_tool_requests:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_server_tool_requests_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(claude_server_tool_requests_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(claude_server_tool_requests_total[1h])
      - record: stopscope:claude_server_tool_requests:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:claude_server_tool_requests:seen + (
                (max_over_time(claude_server_tool_requests_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:claude_server_tool_requests:seen) - last_over_time(stopscope:claude_server_tool_requests:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:claude_server_tool_requests:seen
            )
              and min_over_time(claude_server_tool_requests_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:claude_server_tool_requests:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:claude_server_tool_requests:seen - last_over_time(stopscope:claude_server_tool_requests:seen[3h] offset 1ms) >= 0
            or stopscope:claude_server_tool_requests:seen - (
              claude_server_tool_requests_total offset 5m or min_over_time(claude_server_tool_requests_total[5m])
              or stopscope:claude_server_tool_requests:seen
            ) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:claude_server_tool_requests:seen
          ) > 0
      - record: stopscope:claude_mistakes:seen
        expr: |-
          0 * (
            last_over_time(stopscope:claude_mistakes:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_mistakes_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:claude_mistakes:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_mistakes_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(claude_mistakes_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(claude_mistakes_total[1h])
      - record: stopscope:claude_mistakes:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:claude_mistakes:seen + (
                (max_over_time(claude_mistakes_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:claude_mistakes:seen) - last_over_time(stopscope:claude_mistakes:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:claude_mistakes:seen
            )
              and min_over_time(claude_mistakes_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:claude_mistakes:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:claude_mistakes:seen - last_over_time(stopscope:claude_mistakes:seen[3h] offset 1ms) >= 0
            or stopscope:claude_mistakes:seen - (claude_mistakes_total offset 5m or min_over_time(claude_mistakes_total[5m]) or stopscope:claude_mistakes:seen) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:claude_mistakes:seen
          ) > 0
      - record: stopscope:claude_mistake_cost_usd:seen
        expr: |-
          0 * (
            last_over_time(stopscope:claude_mistake_cost_usd:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_mistake_cost_usd_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:claude_mistake_cost_usd:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_mistake_cost_usd_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(claude_mistake_cost_usd_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(claude_mistake_cost_usd_total[1h])
      - record: stopscope:claude_mistake_cost_usd:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:claude_mistake_cost_usd:seen + (
                (max_over_time(claude_mistake_cost_usd_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:claude_mistake_cost_usd:seen) - last_over_time(stopscope:claude_mistake_cost_usd:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:claude_mistake_cost_usd:seen
            )
              and min_over_time(claude_mistake_cost_usd_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:claude_mistake_cost_usd:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:claude_mistake_cost_usd:seen - last_over_time(stopscope:claude_mistake_cost_usd:seen[3h] offset 1ms) >= 0
            or stopscope:claude_mistake_cost_usd:seen - (
              claude_mistake_cost_usd_total offset 5m or min_over_time(claude_mistake_cost_usd_total[5m])
              or stopscope:claude_mistake_cost_usd:seen
            ) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:claude_mistake_cost_usd:seen
          ) > 0
      - record: stopscope:claude_cache_misses:seen
        expr: |-
          0 * (
            last_over_time(stopscope:claude_cache_misses:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_cache_misses_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:claude_cache_misses:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_cache_misses_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(claude_cache_misses_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(claude_cache_misses_total[1h])
      - record: stopscope:claude_cache_misses:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:claude_cache_misses:seen + (
                (max_over_time(claude_cache_misses_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:claude_cache_misses:seen) - last_over_time(stopscope:claude_cache_misses:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:claude_cache_misses:seen
            )
              and min_over_time(claude_cache_misses_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:claude_cache_misses:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:claude_cache_misses:seen - last_over_time(stopscope:claude_cache_misses:seen[3h] offset 1ms) >= 0
            or stopscope:claude_cache_misses:seen - (claude_cache_misses_total offset 5m or min_over_time(claude_cache_misses_total[5m]) or stopscope:claude_cache_misses:seen) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:claude_cache_misses:seen
          ) > 0
      - record: stopscope:claude_wasted_usd:seen
        expr: |-
          0 * (
            last_over_time(stopscope:claude_wasted_usd:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_wasted_usd_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:claude_wasted_usd:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(claude_wasted_usd_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(claude_wasted_usd_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(claude_wasted_usd_total[1h])
      - record: stopscope:claude_wasted_usd:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:claude_wasted_usd:seen + (
                (max_over_time(claude_wasted_usd_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:claude_wasted_usd:seen) - last_over_time(stopscope:claude_wasted_usd:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:claude_wasted_usd:seen
            )
              and min_over_time(claude_wasted_usd_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:claude_wasted_usd:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:claude_wasted_usd:seen - last_over_time(stopscope:claude_wasted_usd:seen[3h] offset 1ms) >= 0
            or stopscope:claude_wasted_usd:seen - (claude_wasted_usd_total offset 5m or min_over_time(claude_wasted_usd_total[5m]) or stopscope:claude_wasted_usd:seen) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:claude_wasted_usd:seen
          ) > 0
      - record: stopscope:stopscope_label_overflow:seen
        expr: |-
          0 * (
            last_over_time(stopscope:stopscope_label_overflow:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(stopscope_label_overflow_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:stopscope_label_overflow:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(stopscope_label_overflow_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(stopscope_label_overflow_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(stopscope_label_overflow_total[1h])
      - record: stopscope:stopscope_label_overflow:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:stopscope_label_overflow:seen + (
                (max_over_time(stopscope_label_overflow_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:stopscope_label_overflow:seen) - last_over_time(stopscope:stopscope_label_overflow:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:stopscope_label_overflow:seen
            )
              and min_over_time(stopscope_label_overflow_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:stopscope_label_overflow:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:stopscope_label_overflow:seen - last_over_time(stopscope:stopscope_label_overflow:seen[3h] offset 1ms) >= 0
            or stopscope:stopscope_label_overflow:seen - (
              stopscope_label_overflow_total offset 5m or min_over_time(stopscope_label_overflow_total[5m])
              or stopscope:stopscope_label_overflow:seen
            ) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:stopscope_label_overflow:seen
          ) > 0
      - record: stopscope:stopscope_read_limits:seen
        expr: |-
          0 * (
            last_over_time(stopscope:stopscope_read_limits:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(stopscope_read_limits_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:stopscope_read_limits:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(stopscope_read_limits_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(stopscope_read_limits_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(stopscope_read_limits_total[1h])
      - record: stopscope:stopscope_read_limits:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:stopscope_read_limits:seen + (
                (max_over_time(stopscope_read_limits_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:stopscope_read_limits:seen) - last_over_time(stopscope:stopscope_read_limits:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:stopscope_read_limits:seen
            )
              and min_over_time(stopscope_read_limits_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:stopscope_read_limits:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:stopscope_read_limits:seen - last_over_time(stopscope:stopscope_read_limits:seen[3h] offset 1ms) >= 0
            or stopscope:stopscope_read_limits:seen - (stopscope_read_limits_total offset 5m or min_over_time(stopscope_read_limits_total[5m]) or stopscope:stopscope_read_limits:seen) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:stopscope_read_limits:seen
          ) > 0
      - record: stopscope:stopscope_unread_requests:seen
        expr: |-
          0 * (
            last_over_time(stopscope:stopscope_unread_requests:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(stopscope_unread_requests_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:stopscope_unread_requests:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(stopscope_unread_requests_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(stopscope_unread_requests_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(stopscope_unread_requests_total[1h])
      - record: stopscope:stopscope_unread_requests:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:stopscope_unread_requests:seen + (
                (max_over_time(stopscope_unread_requests_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:stopscope_unread_requests:seen) - last_over_time(stopscope:stopscope_unread_requests:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:stopscope_unread_requests:seen
            )
              and min_over_time(stopscope_unread_requests_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:stopscope_unread_requests:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:stopscope_unread_requests:seen - last_over_time(stopscope:stopscope_unread_requests:seen[3h] offset 1ms) >= 0
            or stopscope:stopscope_unread_requests:seen - (
              stopscope_unread_requests_total offset 5m or min_over_time(stopscope_unread_requests_total[5m])
              or stopscope:stopscope_unread_requests:seen
            ) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:stopscope_unread_requests:seen
          ) > 0
      - record: stopscope:stopscope_export_failures:seen
        expr: |-
          0 * (
            last_over_time(stopscope:stopscope_export_failures:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(stopscope_export_failures_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:stopscope_export_failures:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(stopscope_export_failures_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(stopscope_export_failures_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(stopscope_export_failures_total[1h])
      - record: stopscope:stopscope_export_failures:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:stopscope_export_failures:seen + (
                (max_over_time(stopscope_export_failures_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:stopscope_export_failures:seen) - last_over_time(stopscope:stopscope_export_failures:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:stopscope_export_failures:seen
            )
              and min_over_time(stopscope_export_failures_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:stopscope_export_failures:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:stopscope_export_failures:seen - last_over_time(stopscope:stopscope_export_failures:seen[3h] offset 1ms) >= 0
            or stopscope:stopscope_export_failures:seen - (
              stopscope_export_failures_total offset 5m or min_over_time(stopscope_export_failures_total[5m])
              or stopscope:stopscope_export_failures:seen
            ) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:stopscope_export_failures:seen
          ) > 0
      - record: stopscope:stopscope_notification_failures:seen
        expr: |-
          0 * (
            last_over_time(stopscope:stopscope_notification_failures:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(stopscope_notification_failures_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:stopscope_notification_failures:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(stopscope_notification_failures_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(stopscope_notification_failures_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(stopscope_notification_failures_total[1h])
      - record: stopscope:stopscope_notification_failures:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:stopscope_notification_failures:seen + (
                (
                  max_over_time(stopscope_notification_failures_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:stopscope_notification_failures:seen
                ) - last_over_time(stopscope:stopscope_notification_failures:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:stopscope_notification_failures:seen
            )
              and min_over_time(stopscope_notification_failures_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:stopscope_notification_failures:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:stopscope_notification_failures:seen - last_over_time(stopscope:stopscope_notification_failures:seen[3h] offset 1ms) >= 0
            or stopscope:stopscope_notification_failures:seen - (
              stopscope_notification_failures_total offset 5m or min_over_time(stopscope_notification_failures_total[5m])
              or stopscope:stopscope_notification_failures:seen
            ) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:stopscope_notification_failures:seen
          ) > 0
      - record: stopscope:stopscope_storage_failures:seen
        expr: |-
          0 * (
            last_over_time(stopscope:stopscope_storage_failures:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(stopscope_storage_failures_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:stopscope_storage_failures:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(stopscope_storage_failures_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(stopscope_storage_failures_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(stopscope_storage_failures_total[1h])
      - record: stopscope:stopscope_storage_failures:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:stopscope_storage_failures:seen + (
                (max_over_time(stopscope_storage_failures_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:stopscope_storage_failures:seen) - last_over_time(stopscope:stopscope_storage_failures:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:stopscope_storage_failures:seen
            )
              and min_over_time(stopscope_storage_failures_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:stopscope_storage_failures:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:stopscope_storage_failures:seen - last_over_time(stopscope:stopscope_storage_failures:seen[3h] offset 1ms) >= 0
            or stopscope:stopscope_storage_failures:seen - (
              stopscope_storage_failures_total offset 5m or min_over_time(stopscope_storage_failures_total[5m])
              or stopscope:stopscope_storage_failures:seen
            ) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:stopscope_storage_failures:seen
          ) > 0
      - record: stopscope:stopscope_records_dropped:seen
        expr: |-
          0 * (
            last_over_time(stopscope:stopscope_records_dropped:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(stopscope_records_dropped_total{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:stopscope_records_dropped:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(stopscope_records_dropped_total{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(stopscope_records_dropped_total{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(stopscope_records_dropped_total[1h])
      - record: stopscope:stopscope_records_dropped:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:stopscope_records_dropped:seen + (
                (max_over_time(stopscope_records_dropped_total{instance!~"stopscope-run-.*"}[1m]) > stopscope:stopscope_records_dropped:seen) - last_over_time(stopscope:stopscope_records_dropped:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:stopscope_records_dropped:seen
            )
              and min_over_time(stopscope_records_dropped_total{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:stopscope_records_dropped:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:stopscope_records_dropped:seen - last_over_time(stopscope:stopscope_records_dropped:seen[3h] offset 1ms) >= 0
            or stopscope:stopscope_records_dropped:seen - (
              stopscope_records_dropped_total offset 5m or min_over_time(stopscope_records_dropped_total[5m])
              or stopscope:stopscope_records_dropped:seen
            ) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:stopscope_records_dropped:seen
          ) > 0
      - record: stopscope:gen_ai_client_operation_duration_seconds_bucket:seen
        expr: |-
          0 * (
            last_over_time(stopscope:gen_ai_client_operation_duration_seconds_bucket:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(gen_ai_client_operation_duration_seconds_bucket{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:gen_ai_client_operation_duration_seconds_bucket:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(gen_ai_client_operation_duration_seconds_bucket{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(gen_ai_client_operation_duration_seconds_bucket{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(gen_ai_client_operation_duration_seconds_bucket[1h])
      - record: stopscope:gen_ai_client_operation_duration_seconds_bucket:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:gen_ai_client_operation_duration_seconds_bucket:seen + (
                (
                  max_over_time(gen_ai_client_operation_duration_seconds_bucket{instance!~"stopscope-run-.*"}[1m]) > stopscope:gen_ai_client_operation_duration_seconds_bucket:seen
                ) - last_over_time(stopscope:gen_ai_client_operation_duration_seconds_bucket:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:gen_ai_client_operation_duration_seconds_bucket:seen
            )
              and min_over_time(gen_ai_client_operation_duration_seconds_bucket{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:gen_ai_client_operation_duration_seconds_bucket:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:gen_ai_client_operation_duration_seconds_bucket:seen - last_over_time(stopscope:gen_ai_client_operation_duration_seconds_bucket:seen[3h] offset 1ms) >= 0
            or stopscope:gen_ai_client_operation_duration_seconds_bucket:seen - (
              gen_ai_client_operation_duration_seconds_bucket offset 5m or min_over_time(gen_ai_client_operation_duration_seconds_bucket[5m])
              or stopscope:gen_ai_client_operation_duration_seconds_bucket:seen
            ) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:gen_ai_client_operation_duration_seconds_bucket:seen
          )
      - record: stopscope:gen_ai_client_operation_time_to_first_chunk_seconds_bucket:seen
        expr: |-
          0 * (
            last_over_time(stopscope:gen_ai_client_operation_time_to_first_chunk_seconds_bucket:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(gen_ai_client_operation_time_to_first_chunk_seconds_bucket{instance!~"stopscope-run-.*"}[2m])
          )
            and on (job, instance) stopscope:process:steady
          or (
            last_over_time(stopscope:gen_ai_client_operation_time_to_first_chunk_seconds_bucket:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              unless last_over_time(gen_ai_client_operation_time_to_first_chunk_seconds_bucket{instance!~"stopscope-run-.*"}[2m])
          ) == 0
            and last_over_time(gen_ai_client_operation_time_to_first_chunk_seconds_bucket{instance!~"stopscope-run-.*"}[1h])
          or last_over_time(gen_ai_client_operation_time_to_first_chunk_seconds_bucket[1h])
      - record: stopscope:gen_ai_client_operation_time_to_first_chunk_seconds_bucket:increase
        expr: |-
          sum without (instance) (
            (
              stopscope:gen_ai_client_operation_time_to_first_chunk_seconds_bucket:seen + (
                (
                  max_over_time(gen_ai_client_operation_time_to_first_chunk_seconds_bucket{instance!~"stopscope-run-.*"}[1m]) > stopscope:gen_ai_client_operation_time_to_first_chunk_seconds_bucket:seen
                ) - last_over_time(stopscope:gen_ai_client_operation_time_to_first_chunk_seconds_bucket:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms) > 0
              )
              or stopscope:gen_ai_client_operation_time_to_first_chunk_seconds_bucket:seen
            )
              and min_over_time(gen_ai_client_operation_time_to_first_chunk_seconds_bucket{instance!~"stopscope-run-.*"}[1m]) < last_over_time(stopscope:gen_ai_client_operation_time_to_first_chunk_seconds_bucket:seen{instance!~"stopscope-run-.*"}[3h] offset 1ms)
              and on () last_over_time(stopscope:history:time[3h] offset 1ms) < time() - 59.99
            or stopscope:gen_ai_client_operation_time_to_first_chunk_seconds_bucket:seen - last_over_time(stopscope:gen_ai_client_operation_time_to_first_chunk_seconds_bucket:seen[3h] offset 1ms) >= 0
            or stopscope:gen_ai_client_operation_time_to_first_chunk_seconds_bucket:seen - (
              gen_ai_client_operation_time_to_first_chunk_seconds_bucket offset 5m
              or min_over_time(gen_ai_client_operation_time_to_first_chunk_seconds_bucket[5m])
              or stopscope:gen_ai_client_operation_time_to_first_chunk_seconds_bucket:seen
            ) >= 0
              and on (job, instance) stopscope:process:joined_late
            or stopscope:gen_ai_client_operation_time_to_first_chunk_seconds_bucket:seen
          )
      - record: stopscope:claude_requests_active:sum
        expr: sum without (instance) (claude_requests_active and last_over_time(claude_requests_active[2m]))
      - record: stopscope:claude_ratelimit_remaining:min
        expr: min without (instance) (claude_ratelimit_remaining and last_over_time(claude_ratelimit_remaining[2m]))
      - record: stopscope:claude_ratelimit_limit:max
        expr: max without (instance) (claude_ratelimit_limit and last_over_time(claude_ratelimit_limit[2m]))
      - record: stopscope:claude_budget_limit_usd:max
        expr: max without (instance) (claude_budget_limit_usd and last_over_time(claude_budget_limit_usd[2m]))
      - record: stopscope:claude_budget_spent_usd:max
        expr: max without (instance) (claude_budget_spent_usd and last_over_time(claude_budget_spent_usd[2m]))
      - record: stopscope:claude_budget_forecast_usd:max
        expr: max without (instance) (claude_budget_forecast_usd and last_over_time(claude_budget_forecast_usd[2m]))
      - record: stopscope:claude_budget_runs_out_timestamp_seconds:max
        expr: max without (instance) (claude_budget_runs_out_timestamp_seconds and last_over_time(claude_budget_runs_out_timestamp_seconds[2m]))
      - record: stopscope:claude_budget_partial:max
        expr: max without (instance) (claude_budget_partial and last_over_time(claude_budget_partial[2m]))

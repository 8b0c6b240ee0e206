# Written by "exporter generate". Change its flags rather than this file; see docs/alerts.md.
#
# stopscope       has the alerts, each below the series that it reads.
# stopscope-slow  has the windows of an hour or more, the baselines, and ClaudeSpendSurge.
# stopscope-sums  turns counters into stopscope:METRIC:increase, the events since the sample before.
#                 The other groups and the dashboards read only those.
#
# X:count5m is the number of events in 5 minutes, and is absent if there were none.
# X:share5m is that count over the job's requests ("exposed") or, for answers, over its completed calls.
# X:latch keeps the last news while there is none, so that an alert holds between sparse calls.
#
# StopscopeDown is here only with --alert.down-jobs.
groups:

- name: stopscope
  interval: 10s
  rules:
  - record: stopscope:outcomes:count5m
    expr: sum by (job, model, workspace, outcome) (sum_over_time(stopscope:claude_requests:increase{operation="messages"}[5m])) > 0
  - record: stopscope:requests:count5m
    expr: |-
      sum by (job) (stopscope:outcomes:count5m)
      or sum by (job, workspace) (stopscope:outcomes:count5m)
  - record: stopscope:infrastructure_errors:count1m
    expr: sum by (job) (sum_over_time(stopscope:claude_errors:increase{class="infrastructure", operation="messages"}[1m])) > 0
  - record: stopscope:outcomes:count1m
    expr: sum by (job, model, workspace, outcome) (sum_over_time(stopscope:claude_requests:increase{operation="messages"}[1m])) > 0
  - record: stopscope:requests:count1m
    expr: |-
      sum by (job) (stopscope:outcomes:count1m)
      or sum by (job, workspace) (stopscope:outcomes:count1m)
  - record: stopscope:in_flight:count
    expr: sum by (job) (stopscope:claude_requests_active:sum{operation="messages"} and last_over_time(stopscope:claude_requests_active:sum{operation="messages"}[2m]))
  - record: stopscope:exposed:count1m
    expr: |-
      # Errors come back sooner than answers, so when calls pile up or hang, those in flight count too.
      stopscope:requests:count1m + on (job) group_left () (stopscope:in_flight:count > sum by (job) (stopscope:requests:count1m{workspace=""}))
      or stopscope:requests:count1m
  - record: stopscope:infrastructure_errors:share1m
    expr: stopscope:infrastructure_errors:count1m / stopscope:exposed:count1m
  - record: stopscope:infrastructure_errors:count5m
    expr: sum by (job) (sum_over_time(stopscope:claude_errors:increase{class="infrastructure", operation="messages"}[5m])) > 0
  - record: stopscope:exposed:count5m
    expr: |-
      # Errors come back sooner than answers, so when calls pile up or hang, those in flight count too.
      stopscope:requests:count5m + on (job) group_left () (stopscope:in_flight:count > sum by (job) (stopscope:requests:count5m{workspace=""}))
      or stopscope:requests:count5m
  - record: stopscope:infrastructure_errors:share5m
    expr: stopscope:infrastructure_errors:count5m / stopscope:exposed:count5m
  - record: stopscope:infrastructure_errors:count15m
    expr: sum by (job) (sum_over_time(stopscope:claude_errors:increase{class="infrastructure", operation="messages"}[15m])) > 0
  - record: stopscope:outcomes:count15m
    expr: sum by (job, model, workspace, outcome) (sum_over_time(stopscope:claude_requests:increase{operation="messages"}[15m])) > 0
  - record: stopscope:requests:count15m
    expr: |-
      sum by (job) (stopscope:outcomes:count15m)
      or sum by (job, workspace) (stopscope:outcomes:count15m)
  - record: stopscope:infrastructure_errors:share15m
    expr: stopscope:infrastructure_errors:count15m / stopscope:requests:count15m
  - record: stopscope:completed:count5m
    expr: |-
      sum by (job) (stopscope:outcomes:count5m{outcome="completed"})
      or sum by (job, workspace) (stopscope:outcomes:count5m{outcome="completed"})
  - record: stopscope:completed:count15m
    expr: |-
      sum by (job) (stopscope:outcomes:count15m{outcome="completed"})
      or sum by (job, workspace) (stopscope:outcomes:count15m{outcome="completed"})
  - record: stopscope:completed:count1m
    expr: |-
      sum by (job) (stopscope:outcomes:count1m{outcome="completed"})
      or sum by (job, workspace) (stopscope:outcomes:count1m{outcome="completed"})
  - record: stopscope:infrastructure_errors:latch
    expr: |-
      # Five such failures, in 5 minutes or within an hour, and no call has completed lately.
      stopscope:infrastructure_errors:share5m > 0.25 and (
        stopscope:infrastructure_errors:count5m >= 5
        or sum_over_time((stopscope:infrastructure_errors:count5m and stopscope:infrastructure_errors:share5m > 0.25 unless stopscope:completed:count5m)[1h:5m]) >= 5
          unless stopscope:completed:count15m
      ) unless last_over_time(stopscope:completed:count5m[2m])
      # A completed call resets it.
      or 0 * stopscope:completed:count1m

  - alert: ClaudeInfrastructureErrors
    expr: |-
      # The objective is 0.99 unless it is overridden, and the errors that it allows are the budget.
      # The value is the last minute's share after a steep rise, and else that of 5 minutes.
      (stopscope:infrastructure_errors:share1m > 1.5 * stopscope:infrastructure_errors:share5m and stopscope:infrastructure_errors:count1m >= 5 or stopscope:infrastructure_errors:share5m)
        and (
          # Eight errors are over a quarter of 5 minutes' requests,
          stopscope:infrastructure_errors:share5m > 0.25 and stopscope:infrastructure_errors:count5m >= 8
          # or the error budget burns 14.4 times too fast for an hour,
          or stopscope:infrastructure_errors:share5m > 0.144 and stopscope:infrastructure_errors:count5m >= 3 and stopscope:infrastructure_errors:count1h >= 5
            and stopscope:infrastructure_errors:count1h > 0.144 * stopscope:requests:count1h + 2 * sqrt(0.144 * stopscope:requests:count1h)
          # or 6 times too fast for six hours.
          or stopscope:infrastructure_errors:share15m > 0.06 and stopscope:infrastructure_errors:count15m >= 5 and stopscope:infrastructure_errors:share5m > 0.01
            and stopscope:infrastructure_errors:count6h > 0.06 * stopscope:requests:count6h + 2 * sqrt(0.06 * stopscope:requests:count6h)
        )
        # The last minute is bad too, by more than stray errors, and it is no blip.
        and stopscope:infrastructure_errors:share1m > 0.01 and stopscope:infrastructure_errors:share1m > 0.5 * stopscope:infrastructure_errors:share5m and stopscope:infrastructure_errors:count1m >= 2
        and stopscope:infrastructure_errors:count5m offset 1m20s >= 3 and stopscope:infrastructure_errors:share5m offset 1m20s > 0.02
      # Or, on thin traffic, nothing but such failures: see the latch above.
      or last_over_time(stopscope:infrastructure_errors:latch[3h]) > 0
    for: 30s
    keep_firing_for: 10m
    labels: {layer: infrastructure, severity: critical}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-errors?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#claudeinfrastructureerrors
      summary: Infrastructure errors reached {{ printf "%.3g" $value | humanizePercentage }} of the requests of {{ $labels.job }}.

  - alert: ClaudeInfrastructureErrors
    expr: |-
      # The error budget burns twice too fast, over the last hour and over six,
      stopscope:infrastructure_errors:share1h > 0.02 and stopscope:infrastructure_errors:share1h offset 14m > 0.02 and stopscope:infrastructure_errors:count1h >= 5
        and stopscope:infrastructure_errors:count6h > 0.02 * stopscope:requests:count6h + 2 * sqrt(0.02 * stopscope:requests:count6h)
        # and still in the last minute or two.
        and max_over_time(stopscope:infrastructure_errors:share1m[30s]) > 0.01
        # An outage that has paged stays in the long windows, and is no news.
        unless on (job) last_over_time(ALERTS{alertname="ClaudeInfrastructureErrors", severity="critical", alertstate="firing"}[1h])
    for: 1m
    keep_firing_for: 45m
    labels: {layer: infrastructure, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-errors?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#claudeinfrastructureerrors
      summary: Infrastructure errors reached {{ printf "%.3g" $value | humanizePercentage }} of an hour's requests of {{ $labels.job }}, over twice what the objective allows.
  - record: stopscope:stalls:count5m
    expr: sum by (job, model) (sum_over_time(stopscope:claude_stalls:increase{operation="messages"}[5m])) > 0
  - record: stopscope:answers:count5m
    expr: sum by (job, model) (stopscope:outcomes:count5m{outcome="completed"})
  - record: stopscope:answers:count15m
    expr: sum by (job, model) (stopscope:outcomes:count15m{outcome="completed"})
  - record: stopscope:stalls:latch
    expr: |-
      # Callers gave up five times within an hour, in more than one wave, and the model has completed nothing lately.
      sum_over_time((stopscope:stalls:count5m unless stopscope:answers:count5m)[1h:5m]) >= 5
        and stopscope:stalls:count5m and last_over_time(stopscope:stalls:count5m[1h] offset 5m)
        unless stopscope:answers:count15m
      # A completed call resets it.
      or 0 * last_over_time(stopscope:stalls:count5m[3h]) and on (job) stopscope:completed:count1m
  - record: stopscope:ended:count5m
    expr: |-
      # Requests that completed, or that their caller stopped while the answer was flowing.
      sum by (job) (stopscope:outcomes:count5m{outcome=~"completed|canceled"}) - sum by (job) (sum_over_time(stopscope:claude_stalls:increase{operation="messages"}[5m]))
      or sum by (job) (stopscope:outcomes:count5m{outcome=~"completed|canceled"})
      or 0 * stopscope:in_flight:count
  - record: stopscope:outcomes:count150s
    expr: sum by (job, model, workspace, outcome) (sum_over_time(stopscope:claude_requests:increase{operation="messages"}[150s])) > 0
  - record: stopscope:ended:count150s
    expr: |-
      # Requests that completed, or that their caller stopped while the answer was flowing.
      sum by (job) (stopscope:outcomes:count150s{outcome=~"completed|canceled"}) - sum by (job) (sum_over_time(stopscope:claude_stalls:increase{operation="messages"}[150s]))
      or sum by (job) (stopscope:outcomes:count150s{outcome=~"completed|canceled"})
      or 0 * stopscope:in_flight:count
  - record: stopscope:ended:count1m
    expr: |-
      # Requests that completed, or that their caller stopped while the answer was flowing.
      sum by (job) (stopscope:outcomes:count1m{outcome=~"completed|canceled"}) - sum by (job) (sum_over_time(stopscope:claude_stalls:increase{operation="messages"}[1m]))
      or sum by (job) (stopscope:outcomes:count1m{outcome=~"completed|canceled"})
      or 0 * stopscope:in_flight:count
  - record: stopscope:hanging:latch
    expr: |-
      # Just after a gap in the data, the calls that ended in it may still be on their way.
      stopscope:in_flight:count and last_over_time(stopscope:in_flight:count[1m] offset 90s) and (
        # A job that ended ten calls in 5 minutes has since ended next to none, while five wait,
        stopscope:in_flight:count >= 5 and stopscope:ended:count5m offset 3m >= 10 and stopscope:ended:count150s <= 0.01 * stopscope:ended:count5m offset 3m
          and (stopscope:in_flight:count > stopscope:in_flight:count offset 150s or min_over_time(stopscope:ended:count1m[30m] offset 3m) > 0 and stopscope:ended:count1m offset 33m)
        # or a busy job none for 10 minutes, while three wait,
        or min_over_time(stopscope:in_flight:count[10m]) >= 3 and stopscope:in_flight:count offset 10m >= 3
          and max_over_time(stopscope:ended:count5m[5m]) == 0 and sum_over_time(stopscope:ended:count5m[1h:5m]) >= 50
        # or any job none for 30 minutes, while two wait.
        or min_over_time(stopscope:in_flight:count[30m]) >= 2 and stopscope:in_flight:count offset 30m >= 2 and max_over_time(stopscope:ended:count5m[25m]) == 0
      )
        # Calls that fail fast also keep some in flight. Once callers give up, the alert names the model instead.
        unless sum by (job) (sum_over_time(stopscope:claude_errors:increase{operation="messages"}[5m])) >= stopscope:in_flight:count
        unless sum by (job) (sum_over_time(stopscope:claude_stalls:increase{operation="messages"}[2m])) >= 2
      # A completed call resets it.
      or 0 * sum by (job) (stopscope:completed:count1m)
  - record: stopscope:stalls:count1m
    expr: sum by (job, model) (sum_over_time(stopscope:claude_stalls:increase{operation="messages"}[1m])) > 0
  - record: stopscope:outcomes:count2m
    expr: sum by (job, model, workspace, outcome) (sum_over_time(stopscope:claude_requests:increase{operation="messages"}[2m])) > 0
  - record: stopscope:answers:count2m
    expr: sum by (job, model) (stopscope:outcomes:count2m{outcome="completed"})

  - alert: ClaudeCallsStalled
    expr: |-
      # Callers keep giving up on a model that stays silent, and it completes next to nothing.
      stopscope:stalls:count5m >= 5 and stopscope:stalls:count1m and stopscope:stalls:count5m offset 70s
        unless stopscope:answers:count2m > 0.1 * stopscope:stalls:count5m
      # Or that happens on thin traffic: see the first latch above.
      or last_over_time(stopscope:stalls:latch[3h]) > 0
      # Or the job's calls hang, and nobody has given up yet: see the second.
      or stopscope:in_flight:count > 0 and last_over_time(stopscope:hanging:latch[3h]) > 0
    for: 30s
    keep_firing_for: 5m
    labels: {layer: infrastructure, severity: critical}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-errors?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#claudecallsstalled
      summary: 'Calls of {{ $labels.job }}{{ with $labels.model }} to {{ . }}{{ end }} stalled: {{ printf "%.0f" $value }} hung or were given up, and next to none completed.'
  - record: stopscope:seconds_per_token:mean5m
    expr: |-
      sum by (job, model) (sum_over_time(stopscope:claude_answer_time_seconds:increase{operation="messages"}[5m]))
        / (sum by (job, model) (sum_over_time(stopscope:claude_tokens:increase{operation="messages", type="output", kind!="interrupted"}[5m])) > 0)
  - record: stopscope:answer_seconds:sum5m
    expr: sum by (job, model) (sum_over_time(stopscope:claude_answer_time_seconds:increase{operation="messages"}[5m]))
  - record: stopscope:seconds_per_token:mean1m
    expr: |-
      sum by (job, model) (sum_over_time(stopscope:claude_answer_time_seconds:increase{operation="messages"}[1m]))
        / (sum by (job, model) (sum_over_time(stopscope:claude_tokens:increase{operation="messages", type="output", kind!="interrupted"}[1m])) > 0)

  - alert: ClaudeSlowResponses
    expr: |-
      # Each output token takes far longer than usual, which longer answers do not explain,
      stopscope:seconds_per_token:mean5m / stopscope:seconds_per_token:usual > 2.5
        # and each answer takes longer too, which shorter ones do not.
        and stopscope:answer_seconds:sum5m / stopscope:answers:count5m > 1.5 * stopscope:seconds_per_answer:usual and stopscope:answers:count5m >= 5
        # The last minute was not quick again.
        unless stopscope:seconds_per_token:mean1m < 1.5 * stopscope:seconds_per_token:usual
    for: 6m
    keep_firing_for: 10m
    labels: {layer: infrastructure, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-errors?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#claudeslowresponses
      summary: '{{ $labels.model }} took {{ printf "%.1f" $value }} times as long as usual for each token of its answers to {{ $labels.job }}.'
  - record: stopscope:spend_limit_errors:count20m
    expr: sum by (job, workspace) (sum_over_time(stopscope:claude_errors:increase{class="spend_limit", operation!="batch_item"}[20m])) > 0
  - record: stopscope:spend_limit_errors:latch
    expr: |-
      stopscope:spend_limit_errors:count20m
      # A completed call resets it.
      or 0 * stopscope:completed:count15m

  - alert: ClaudeSpendLimitReached
    expr: |-
      # One such error in 20 minutes. With no calls at all, it holds for 3 hours more.
      last_over_time(stopscope:spend_limit_errors:latch[3h]) > 0
    labels: {layer: spend, severity: critical}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-errors?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#claudespendlimitreached
      summary: A spend limit rejected {{ printf "%.0f" $value }} of the requests of {{ $labels.job }}{{ with $labels.workspace }} in workspace {{ . }}{{ end }} within 20 minutes.
  - record: stopscope:no_retry_after_errors:count5m
    expr: sum by (job, workspace) (sum_over_time(stopscope:claude_errors:increase{cause="no_retry_after", operation="messages"}[5m])) > 0
  - record: stopscope:no_retry_after_errors:count1m
    expr: sum by (job, workspace) (sum_over_time(stopscope:claude_errors:increase{cause="no_retry_after", operation="messages"}[1m])) > 0
  - record: stopscope:no_retry_after_errors:share1m
    expr: stopscope:no_retry_after_errors:count1m / stopscope:exposed:count1m
  - record: stopscope:no_retry_after_errors:share5m
    expr: stopscope:no_retry_after_errors:count5m / stopscope:exposed:count5m
  - record: stopscope:no_retry_after_errors:latch
    expr: |-
      # Five such failures, in 5 minutes or within an hour, and no call has completed lately.
      stopscope:no_retry_after_errors:share5m > 0.25 and (
        stopscope:no_retry_after_errors:count5m >= 5
        or sum_over_time((stopscope:no_retry_after_errors:count5m and stopscope:no_retry_after_errors:share5m > 0.25 unless stopscope:completed:count5m)[1h:5m]) >= 5
          unless stopscope:completed:count15m
      ) unless last_over_time(stopscope:completed:count5m[2m])
        unless stopscope:completed:count15m
        and last_over_time(stopscope:no_retry_after_errors:count5m[1h] offset 10m)
      # A completed call resets it.
      or 0 * stopscope:completed:count1m

  - alert: ClaudeSpendLimitSuspected
    expr: |-
      # An outage: nearly all of the last minute failed so, and it is no blip.
      stopscope:no_retry_after_errors:share1m > 0.75 and stopscope:no_retry_after_errors:count1m >= 2
        and stopscope:no_retry_after_errors:count5m offset 1m20s >= 3 and stopscope:no_retry_after_errors:share5m offset 1m20s > 0.02
        # A rate limit would let some of fifteen requests through. Calls that began earlier may still be ending.
        and stopscope:no_retry_after_errors:count5m >= 15 unless stopscope:completed:count1m > 0.005 * stopscope:no_retry_after_errors:count1m
      # Or, on thin traffic, nothing but such failures for over 10 minutes: see the latch above.
      or last_over_time(stopscope:no_retry_after_errors:latch[3h]) > 0
    for: 30s
    keep_firing_for: 5m
    labels: {layer: spend, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-errors?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#claudespendlimitsuspected
      summary: 429s with no retry-after reached {{ printf "%.3g" $value | humanizePercentage }} of the requests of {{ $labels.job }}{{ with $labels.workspace }} in workspace {{ . }}{{ end }} while next to none completed, which may be a spend limit.
  - record: stopscope:budget:unreadable
    expr: (stopscope:claude_budget_partial:max and last_over_time(stopscope:claude_budget_partial:max[2m])) == 2
  - record: stopscope:budget:away
    expr: |-
      # The exporter has gone.
      last_over_time(stopscope:claude_budget_limit_usd:max[1h]) unless on (job) (stopscope_build_info and last_over_time(stopscope_build_info[2m]))
  - record: stopscope:budget:limit_usd
    expr: |-
      stopscope:claude_budget_limit_usd:max and last_over_time(stopscope:claude_budget_limit_usd:max[2m])
      or last_over_time(stopscope:budget:limit_usd[15m] offset 1ms) and stopscope:budget:away
  - record: stopscope:budget:spent_usd
    expr: |-
      last_over_time(stopscope:budget:spent_usd[15m] offset 1ms) and stopscope:budget:unreadable
      or stopscope:claude_budget_spent_usd:max and last_over_time(stopscope:claude_budget_spent_usd:max[2m])
      or last_over_time(stopscope:budget:spent_usd[15m] offset 1ms) and stopscope:budget:away
  - record: stopscope:budget:forecast_usd
    expr: |-
      last_over_time(stopscope:budget:forecast_usd[15m] offset 1ms) and stopscope:budget:unreadable
      or stopscope:claude_budget_forecast_usd:max and last_over_time(stopscope:claude_budget_forecast_usd:max[2m])
      or last_over_time(stopscope:budget:forecast_usd[15m] offset 1ms) and stopscope:budget:away
  - record: stopscope:budget:overrun_usd
    expr: |-
      # The forecast is above the limit. One that hovers there must not flap.
      stopscope:budget:forecast_usd > stopscope:budget:limit_usd
      or stopscope:budget:forecast_usd > 0.95 * stopscope:budget:limit_usd and last_over_time(stopscope:budget:overrun_usd[15m] offset 1ms)

  - alert: ClaudeBudgetAtRisk
    expr: |-
      (
        stopscope:budget:spent_usd / stopscope:budget:limit_usd >= 0.8
        or stopscope:budget:spent_usd / stopscope:budget:limit_usd and stopscope:budget:overrun_usd
      ) unless stopscope:budget:spent_usd > stopscope:budget:limit_usd
    labels: {layer: spend, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-cost
      description: '{{ $own := printf "{job=%q,budget=%q}" $labels.job $labels.budget }}It spent {{ range print "stopscope:claude_budget_partial:max" $own " > 0" | query }}at least {{ end }}{{ range print "stopscope:budget:spent_usd" $own "" | query }}${{ printf "%.2f" .Value }}{{ end }} of {{ range print "stopscope:budget:limit_usd" $own "" | query }}${{ printf "%.2f" .Value }}{{ end }}.{{ range print "stopscope:budget:forecast_usd" $own "" | query }} The forecast for the period is ${{ printf "%.2f" .Value }}.{{ end }}{{ range print "stopscope:claude_budget_runs_out_timestamp_seconds:max" $own " and stopscope:budget:overrun_usd" | query }} It runs out on {{ (toTime .Value).Format "2006-01-02 at about 15:04" }} UTC.{{ end }}'
      runbook_url: http://localhost:4381/runbooks#claudebudgetatrisk
      summary: Budget {{ $labels.budget }} is at risk, with {{ printf "%.3g" $value | humanizePercentage }} of its limit spent.

  - alert: ClaudeBudgetExceeded
    expr: stopscope:budget:spent_usd / stopscope:budget:limit_usd > 1
    labels: {layer: spend, severity: critical}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-cost
      description: '{{ $own := printf "{job=%q,budget=%q}" $labels.job $labels.budget }}It spent {{ range print "stopscope:claude_budget_partial:max" $own " > 0" | query }}at least {{ end }}{{ range print "stopscope:budget:spent_usd" $own "" | query }}${{ printf "%.2f" .Value }}{{ end }} of {{ range print "stopscope:budget:limit_usd" $own "" | query }}${{ printf "%.2f" .Value }}{{ end }}.'
      runbook_url: http://localhost:4381/runbooks#claudebudgetexceeded
      summary: Budget {{ $labels.budget }} reached {{ printf "%.3g" $value | humanizePercentage }} of its limit, which blocks no call.
  - record: stopscope:uncached_usd:sum5m
    expr: sum by (job) (sum_over_time(stopscope:claude_cost_usd:increase{operation="messages", type=~"input|cache_write_5m|cache_write_1h"}[5m]))
  - record: stopscope:prompt_tokens:count5m
    expr: sum by (job) (sum_over_time(stopscope:claude_tokens:increase{operation="messages", type=~"input|cache_write_5m|cache_write_1h|cache_read"}[5m])) > 0
  - record: stopscope:cache_hits:share5m
    expr: |-
      sum by (job) (sum_over_time(stopscope:claude_tokens:increase{operation="messages", type=~"cache_read"}[5m])) / stopscope:prompt_tokens:count5m
      or 0 * stopscope:prompt_tokens:count5m
  - record: stopscope:prompt_tokens:count1m
    expr: sum by (job) (sum_over_time(stopscope:claude_tokens:increase{operation="messages", type=~"input|cache_write_5m|cache_write_1h|cache_read"}[1m])) > 0
  - record: stopscope:cache_hits:share1m
    expr: |-
      sum by (job) (sum_over_time(stopscope:claude_tokens:increase{operation="messages", type=~"cache_read"}[1m])) / stopscope:prompt_tokens:count1m
      or 0 * stopscope:prompt_tokens:count1m

  - alert: ClaudeCacheBroken
    expr: |-
      # Dollars an hour: the tokens that usually are read from the cache, at what they now cost less a tenth for reading.
      12 * 0.9 * stopscope:uncached_usd:sum5m * (stopscope:cache_hits:usual - stopscope:cache_hits:share5m) / (1 - stopscope:cache_hits:share5m) > 2
        # The hit ratio is 30 points below its usual,
        and stopscope:cache_hits:share5m < stopscope:cache_hits:usual - 0.3
        # calls come often enough to keep a cache warm,
        and stopscope:completed:count5m >= 10
        # and the last minute was not good again.
        unless stopscope:cache_hits:share1m > stopscope:cache_hits:usual - 0.15
    for: 10m
    keep_firing_for: 15m
    labels: {layer: spend, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-cost?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#claudecachebroken
      summary: The prompt cache of {{ $labels.job }} was hit far less than usual, at an extra cost of about ${{ printf "%.2f" $value }} an hour.
  - record: stopscope:plan_limit_errors:count20m
    expr: sum by (job, workspace) (sum_over_time(stopscope:claude_errors:increase{cause="plan_limit", operation!="batch_item"}[20m])) > 0
  - record: stopscope:plan_limit_errors:latch
    expr: |-
      stopscope:plan_limit_errors:count20m
      # A completed call resets it.
      or 0 * stopscope:completed:count15m

  - alert: ClaudePlanLimitReached
    expr: |-
      # One such error in 20 minutes. With no calls at all, it holds for 3 hours more.
      last_over_time(stopscope:plan_limit_errors:latch[3h]) > 0
    labels: {layer: client, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-errors?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#claudeplanlimitreached
      summary: A subscription's 5-hour or weekly limit rejected {{ printf "%.0f" $value }} of the requests of {{ $labels.job }}{{ with $labels.workspace }} in workspace {{ . }}{{ end }} within 20 minutes.
  - record: stopscope:rate_limit_errors:count1m
    expr: sum by (job, workspace) (sum_over_time(stopscope:claude_errors:increase{class="rate_limit", operation="messages", cause!="plan_limit"}[1m])) > 0
  - record: stopscope:rate_limit_errors:share1m
    expr: stopscope:rate_limit_errors:count1m / stopscope:exposed:count1m
  - record: stopscope:rate_limit_errors:count5m
    expr: sum by (job, workspace) (sum_over_time(stopscope:claude_errors:increase{class="rate_limit", operation="messages", cause!="plan_limit"}[5m])) > 0
  - record: stopscope:rate_limit_errors:share5m
    expr: stopscope:rate_limit_errors:count5m / stopscope:exposed:count5m
  - record: stopscope:rate_limit_errors:count15m
    expr: sum by (job, workspace) (sum_over_time(stopscope:claude_errors:increase{class="rate_limit", operation="messages", cause!="plan_limit"}[15m])) > 0
  - record: stopscope:rate_limit_errors:latch
    expr: |-
      # Five such failures, in 5 minutes or within an hour, and no call has completed lately.
      stopscope:rate_limit_errors:share5m > 0.25 and (
        stopscope:rate_limit_errors:count5m >= 5
        or sum_over_time((stopscope:rate_limit_errors:count5m and stopscope:rate_limit_errors:share5m > 0.25 unless stopscope:completed:count5m)[1h:5m]) >= 5
          unless stopscope:completed:count15m
      ) unless last_over_time(stopscope:completed:count5m[2m])
      # A completed call resets it.
      or 0 * stopscope:completed:count1m

  - alert: ClaudeRateLimited
    expr: |-
      (
        # An outage: nearly all of the last minute failed so, and it is no blip.
        stopscope:rate_limit_errors:share1m > 0.75 and stopscope:rate_limit_errors:count1m >= 2
          and stopscope:rate_limit_errors:count5m offset 50s >= 3 and stopscope:rate_limit_errors:share5m offset 50s > 0.02
          unless stopscope:no_retry_after_errors:count1m > stopscope:rate_limit_errors:count1m / 2
        or
        # Above the threshold now, and for 9m of the last 13m30s (with "for", 10m),
        stopscope:rate_limit_errors:share5m > 0.05
          and count_over_time((stopscope:rate_limit_errors:share5m > 0.05)[13m30s:10s]) >= 54
          # by more than chance explains,
          and stopscope:rate_limit_errors:count15m >= 5
          and stopscope:rate_limit_errors:count15m > 0.05 * stopscope:requests:count15m + 2 * sqrt(0.05 * stopscope:requests:count15m)
          # and still so in the last minute or two.
          and max_over_time(stopscope:rate_limit_errors:share1m[30s]) > 0.05
        # Or, on thin traffic, nothing but such failures: see the latch above.
        or last_over_time(stopscope:rate_limit_errors:latch[3h]) > 0
      )
        # What may be a spend limit has its own alert.
        unless (stopscope:no_retry_after_errors:count5m unless stopscope:completed:count5m)
        unless on (job, workspace) ALERTS{alertname="ClaudeSpendLimitSuspected", severity="warning"}
    for: 1m
    keep_firing_for: 10m
    labels: {layer: client, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-errors?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#clauderatelimited
      summary: Rate limits reached {{ printf "%.3g" $value | humanizePercentage }} of the requests of {{ $labels.job }}{{ with $labels.workspace }} in workspace {{ . }}{{ end }}.
  - record: stopscope:ratelimit_headroom:ratio
    expr: |-
      min by (job, workspace, model, resource) (
        stopscope:claude_ratelimit_remaining:min{resource!~"plan_.*"}
        / ((stopscope:claude_ratelimit_limit:max and last_over_time(stopscope:claude_ratelimit_limit:max[2m])) > 0)
      )

  - alert: ClaudeRateLimitHeadroomLow
    expr: |-
      # Little was left on average over 5 minutes, and at some time in the last two.
      avg_over_time(stopscope:ratelimit_headroom:ratio[5m]) < 0.1 and min_over_time(stopscope:ratelimit_headroom:ratio[90s]) < 0.1 and stopscope:ratelimit_headroom:ratio
    for: 5m
    keep_firing_for: 10m
    labels: {layer: client, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-errors?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#clauderatelimitheadroomlow
      summary: '{{ $labels.job }} was down to {{ printf "%.3g" $value | humanizePercentage }} of its {{ $labels.resource }} limit for {{ $labels.model }}{{ with $labels.workspace }} in workspace {{ . }}{{ end }}.'
  - record: stopscope:auth_errors:count1m
    expr: sum by (job) (sum_over_time(stopscope:claude_errors:increase{class="auth", operation="messages"}[1m])) > 0
  - record: stopscope:auth_errors:share1m
    expr: stopscope:auth_errors:count1m / stopscope:exposed:count1m
  - record: stopscope:auth_errors:count5m
    expr: sum by (job) (sum_over_time(stopscope:claude_errors:increase{class="auth", operation="messages"}[5m])) > 0
  - record: stopscope:auth_errors:share5m
    expr: stopscope:auth_errors:count5m / stopscope:exposed:count5m
  - record: stopscope:auth_errors:count15m
    expr: sum by (job) (sum_over_time(stopscope:claude_errors:increase{class="auth", operation="messages"}[15m])) > 0
  - record: stopscope:auth_errors:latch
    expr: |-
      # Five such failures, in 5 minutes or within an hour, and no call has completed lately.
      stopscope:auth_errors:share5m > 0.25 and (
        stopscope:auth_errors:count5m >= 5
        or sum_over_time((stopscope:auth_errors:count5m and stopscope:auth_errors:share5m > 0.25 unless stopscope:completed:count5m)[1h:5m]) >= 5
          unless stopscope:completed:count15m
      ) unless last_over_time(stopscope:completed:count5m[2m])
      # A completed call resets it.
      or 0 * stopscope:completed:count1m

  - alert: ClaudeAuthFailing
    expr: |-
      # An outage: nearly all of the last minute failed so, and it is no blip.
      stopscope:auth_errors:share1m > 0.75 and stopscope:auth_errors:count1m >= 2
        and stopscope:auth_errors:count5m offset 50s >= 3 and stopscope:auth_errors:share5m offset 50s > 0.02
      or
      # Above the threshold now, and for 1m of the last 1m30s (with "for", 2m),
      stopscope:auth_errors:share5m > 0.05
        and count_over_time((stopscope:auth_errors:share5m > 0.05)[1m30s:10s]) >= 6
        # by more than chance explains,
        and stopscope:auth_errors:count15m >= 5
        and stopscope:auth_errors:count15m > 0.05 * stopscope:requests:count15m + 2 * sqrt(0.05 * stopscope:requests:count15m)
        # and still so in the last minute or two.
        and max_over_time(stopscope:auth_errors:share1m[30s]) > 0.05
      # Or, on thin traffic, nothing but such failures: see the latch above.
      or last_over_time(stopscope:auth_errors:latch[3h]) > 0
    for: 1m
    keep_firing_for: 10m
    labels: {layer: client, severity: critical}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-errors?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#claudeauthfailing
      summary: Failures of authentication or permission reached {{ printf "%.3g" $value | humanizePercentage }} of the requests of {{ $labels.job }}.
  - record: stopscope:request_errors:count1m
    expr: sum by (job) (sum_over_time(stopscope:claude_errors:increase{class="request", operation="messages"}[1m])) > 0
  - record: stopscope:request_errors:share1m
    expr: stopscope:request_errors:count1m / stopscope:exposed:count1m
  - record: stopscope:request_errors:count5m
    expr: sum by (job) (sum_over_time(stopscope:claude_errors:increase{class="request", operation="messages"}[5m])) > 0
  - record: stopscope:request_errors:share5m
    expr: stopscope:request_errors:count5m / stopscope:exposed:count5m
  - record: stopscope:request_errors:count15m
    expr: sum by (job) (sum_over_time(stopscope:claude_errors:increase{class="request", operation="messages"}[15m])) > 0
  - record: stopscope:request_errors:latch
    expr: |-
      # Five such failures, in 5 minutes or within an hour, and no call has completed lately.
      stopscope:request_errors:share5m > 0.25 and (
        stopscope:request_errors:count5m >= 5
        or sum_over_time((stopscope:request_errors:count5m and stopscope:request_errors:share5m > 0.25 unless stopscope:completed:count5m)[1h:5m]) >= 5
          unless stopscope:completed:count15m
      ) unless last_over_time(stopscope:completed:count5m[2m])
      # A completed call resets it.
      or 0 * stopscope:completed:count1m

  - alert: ClaudeBadRequests
    expr: |-
      # An outage: nearly all of the last minute failed so, and it is no blip.
      stopscope:request_errors:share1m > 0.75 and stopscope:request_errors:count1m >= 2
        and stopscope:request_errors:count5m offset 50s >= 3 and stopscope:request_errors:share5m offset 50s > 0.02
      or
      # Above the threshold now, and for 4m of the last 6m (with "for", 5m),
      stopscope:request_errors:share5m > 0.05
        and count_over_time((stopscope:request_errors:share5m > 0.05)[6m:10s]) >= 24
        # by more than chance explains,
        and stopscope:request_errors:count15m >= 5
        and stopscope:request_errors:count15m > 0.05 * stopscope:requests:count15m + 2 * sqrt(0.05 * stopscope:requests:count15m)
        # and still so in the last minute or two.
        and max_over_time(stopscope:request_errors:share1m[30s]) > 0.05
      # Or, on thin traffic, nothing but such failures: see the latch above.
      or last_over_time(stopscope:request_errors:latch[3h]) > 0
    for: 1m
    keep_firing_for: 10m
    labels: {layer: client, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-errors?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#claudebadrequests
      summary: Bad requests reached {{ printf "%.3g" $value | humanizePercentage }} of the requests of {{ $labels.job }}.

  - alert: ClaudeToolLoop
    expr: |-
      # Calls that repeated a turn cost this much within an hour,
      sum by (job) (sum_over_time(stopscope:claude_mistake_cost_usd:increase{mistake="tool_loop", operation="messages"}[1h])) > 1
        # there were twenty of them, and they have not stopped.
        and sum by (job) (sum_over_time(stopscope:claude_mistakes:increase{mistake="tool_loop", operation="messages"}[1h])) >= 20
        and sum by (job) (sum_over_time(stopscope:claude_mistakes:increase{mistake="tool_loop", operation="messages"}[2m])) > 0
    for: 1m
    keep_firing_for: 10m
    labels: {layer: client, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-cost?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#claudetoolloop
      summary: Conversations of {{ $labels.job }} kept repeating one turn, which cost ${{ printf "%.2f" $value }} within an hour.
  - record: stopscope:refusals:baseline
    expr: |-
      # The floor keeps a job that is never refused from alerting on a handful among thousands.
      clamp_min(
        stopscope:refusals:usual
        # A new job has no past. Nor has any, until the slow group has run.
        or 0 * stopscope:completed:count5m{workspace=""} + 0.02 and on () stopscope:slow_group:time,
        0.005
      )
  - record: stopscope:refusals:count1m
    expr: sum by (job) (sum_over_time(stopscope:claude_refusals:increase{operation="messages", fallback_iteration="0"}[1m])) > 0
  - record: stopscope:refusals:share1m
    expr: stopscope:refusals:count1m / stopscope:completed:count1m
  - record: stopscope:refusals:count5m
    expr: sum by (job) (sum_over_time(stopscope:claude_refusals:increase{operation="messages", fallback_iteration="0"}[5m])) > 0
  - record: stopscope:refusals:share5m
    expr: stopscope:refusals:count5m / stopscope:completed:count5m
  - record: stopscope:refusals:surprise1m
    expr: |-
      # At the baseline, the chance of so many refusals is below e to the minus this.
      stopscope:refusals:count1m * ln(stopscope:refusals:count1m / (stopscope:refusals:baseline * stopscope:completed:count1m))
        - stopscope:refusals:count1m + stopscope:refusals:baseline * stopscope:completed:count1m
        and stopscope:refusals:count1m >= 5 and stopscope:refusals:count1m > 3 * stopscope:refusals:baseline * stopscope:completed:count1m
  - record: stopscope:refusals:surprise5m
    expr: |-
      # At the baseline, the chance of so many refusals is below e to the minus this.
      stopscope:refusals:count5m * ln(stopscope:refusals:count5m / (stopscope:refusals:baseline * stopscope:completed:count5m))
        - stopscope:refusals:count5m + stopscope:refusals:baseline * stopscope:completed:count5m
        and stopscope:refusals:count5m >= 5 and stopscope:refusals:count5m > 3 * stopscope:refusals:baseline * stopscope:completed:count5m
  - record: stopscope:refusals:count15m
    expr: sum by (job) (sum_over_time(stopscope:claude_refusals:increase{operation="messages", fallback_iteration="0"}[15m])) > 0
  - record: stopscope:refusals:surprise15m
    expr: |-
      # At the baseline, the chance of so many refusals is below e to the minus this.
      stopscope:refusals:count15m * ln(stopscope:refusals:count15m / (stopscope:refusals:baseline * stopscope:completed:count15m))
        - stopscope:refusals:count15m + stopscope:refusals:baseline * stopscope:completed:count15m
        and stopscope:refusals:count15m >= 5 and stopscope:refusals:count15m > 3 * stopscope:refusals:baseline * stopscope:completed:count15m

  - alert: ClaudeRefusalSpike
    expr: |-
      # The value is the last minute's share after a steep rise, and else that of 5 minutes.
      (stopscope:refusals:share1m > 1.5 * stopscope:refusals:share5m and stopscope:refusals:count1m >= 5 or stopscope:refusals:share5m)
        # The last minute is several times the baseline,
        and stopscope:refusals:share1m > 3 * stopscope:refusals:baseline
        # and chance would give it under once in 8 million times, or the last 5 or 15 minutes under once in 20,000.
        and (
          stopscope:refusals:surprise1m > 16
          or (stopscope:refusals:surprise5m > 10 or stopscope:refusals:surprise15m > 10) and stopscope:refusals:share5m > 3 * stopscope:refusals:baseline
        )
    keep_firing_for: 15m
    labels: {layer: model, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-refusals?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#clauderefusalspike
      summary: Refusals reached {{ printf "%.3g" $value | humanizePercentage }} of the calls of {{ $labels.job }}, several times its baseline.
  - record: stopscope:unrescued:count15m
    expr: |-
      (
        sum by (job) (sum_over_time(stopscope:claude_refusals:increase{operation="messages", fallback_iteration="0"}[15m]))
          - sum by (job) (sum_over_time(stopscope:claude_fallbacks:increase{operation="messages", result="rescued"}[15m]))
        or sum by (job) (sum_over_time(stopscope:claude_refusals:increase{operation="messages", fallback_iteration="0"}[15m]))
      ) > 0
  - record: stopscope:unrescued:count5m
    expr: |-
      (
        sum by (job) (sum_over_time(stopscope:claude_refusals:increase{operation="messages", fallback_iteration="0"}[5m]))
          - sum by (job) (sum_over_time(stopscope:claude_fallbacks:increase{operation="messages", result="rescued"}[5m]))
        or sum by (job) (sum_over_time(stopscope:claude_refusals:increase{operation="messages", fallback_iteration="0"}[5m]))
      ) > 0
  - record: stopscope:unrescued:share5m
    expr: stopscope:unrescued:count5m / stopscope:completed:count5m
  - record: stopscope:unrescued:count1m
    expr: |-
      (
        sum by (job) (sum_over_time(stopscope:claude_refusals:increase{operation="messages", fallback_iteration="0"}[1m]))
          - sum by (job) (sum_over_time(stopscope:claude_fallbacks:increase{operation="messages", result="rescued"}[1m]))
        or sum by (job) (sum_over_time(stopscope:claude_refusals:increase{operation="messages", fallback_iteration="0"}[1m]))
      ) > 0
  - record: stopscope:unrescued:share1m
    expr: stopscope:unrescued:count1m / stopscope:completed:count1m

  - alert: ClaudeRefusalsUnrescued
    expr: |-
      # Above the threshold now, and for 4m of the last 6m (with "for", 5m),
      stopscope:unrescued:share5m > 0.02
        and count_over_time((stopscope:unrescued:share5m > 0.02)[6m:10s]) >= 24
        # by more than chance explains,
        and stopscope:unrescued:count15m >= 5
        and stopscope:unrescued:count15m > 0.02 * stopscope:completed:count15m + 2 * sqrt(0.02 * stopscope:completed:count15m)
        # and still so in the last minute or two.
        and max_over_time(stopscope:unrescued:share1m[30s]) > 0.02
    for: 1m
    keep_firing_for: 20m
    labels: {layer: model, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-refusals?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#clauderefusalsunrescued
      summary: Refusals that no fallback rescued reached {{ printf "%.3g" $value | humanizePercentage }} of the calls of {{ $labels.job }}.
  - record: stopscope:fallbacks_unavailable:count15m
    expr: sum by (job) (sum_over_time(stopscope:claude_refusals:increase{operation="messages", result="fallback_unavailable"}[15m])) > 0

  - alert: ClaudeFallbackUnavailable
    expr: |-
      # Three fallbacks could not start in 15 minutes, for over a tenth of the refusals.
      stopscope:fallbacks_unavailable:count15m / stopscope:refusals:count15m > 0.1 and stopscope:fallbacks_unavailable:count15m >= 3
      # Or in an hour, since refusals are rare, unless ten recent ones show that it is over.
      or stopscope:fallbacks_unavailable:count1h / stopscope:refusals:count1h > 0.1 and stopscope:fallbacks_unavailable:count1h >= 3
        unless (stopscope:refusals:count15m >= 10 unless stopscope:fallbacks_unavailable:count15m / stopscope:refusals:count15m > 0.1)
    keep_firing_for: 10m
    labels: {layer: model, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-refusals?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#claudefallbackunavailable
      summary: For {{ printf "%.3g" $value | humanizePercentage }} of the refusals of {{ $labels.job }} the fallback model could not start.
  - record: stopscope:batch_items:count30m
    expr: sum by (job) (sum_over_time(stopscope:claude_requests:increase{operation="batch_item"}[30m])) > 0
  - record: stopscope:batch_refusals:count30m
    expr: sum by (job) (sum_over_time(stopscope:claude_stop_reasons:increase{operation="batch_item", stop_reason="refusal"}[30m])) > 0

  - alert: ClaudeBatchRefusals
    expr: stopscope:batch_refusals:count30m / stopscope:batch_items:count30m > 0.05 and stopscope:batch_refusals:count30m >= 5
    labels: {layer: model, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-refusals?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#claudebatchrefusals
      summary: '{{ printf "%.3g" $value | humanizePercentage }} of the batch items that {{ $labels.job }} read within 30 minutes were refused, though the batch counts them as succeeded.'
  - record: stopscope:truncated:count15m
    expr: sum by (job) (sum_over_time(stopscope:claude_stop_reasons:increase{operation="messages", stop_reason=~"max_tokens|model_context_window_exceeded", resumable!="true"}[15m])) > 0
  - record: stopscope:truncated:count5m
    expr: sum by (job) (sum_over_time(stopscope:claude_stop_reasons:increase{operation="messages", stop_reason=~"max_tokens|model_context_window_exceeded", resumable!="true"}[5m])) > 0
  - record: stopscope:truncated:share5m
    expr: stopscope:truncated:count5m / stopscope:completed:count5m
  - record: stopscope:truncated:count1m
    expr: sum by (job) (sum_over_time(stopscope:claude_stop_reasons:increase{operation="messages", stop_reason=~"max_tokens|model_context_window_exceeded", resumable!="true"}[1m])) > 0
  - record: stopscope:truncated:share1m
    expr: stopscope:truncated:count1m / stopscope:completed:count1m

  - alert: ClaudeTruncationHigh
    expr: |-
      # Above the threshold now, and for 4m of the last 6m (with "for", 5m),
      stopscope:truncated:share5m > 0.05
        and count_over_time((stopscope:truncated:share5m > 0.05)[6m:10s]) >= 24
        # by more than chance explains,
        and stopscope:truncated:count15m >= 5
        and stopscope:truncated:count15m > 0.05 * stopscope:completed:count15m + 2 * sqrt(0.05 * stopscope:completed:count15m)
        # and still so in the last minute or two.
        and max_over_time(stopscope:truncated:share1m[30s]) > 0.05
    for: 1m
    keep_firing_for: 20m
    labels: {layer: model, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-refusals?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#claudetruncationhigh
      summary: Answers cut off by max_tokens or the context window reached {{ printf "%.3g" $value | humanizePercentage }} of those to {{ $labels.job }}.
  - record: stopscope:unusable:count15m
    expr: sum by (job) (sum_over_time(stopscope:claude_anomalies:increase{kind=~"empty_end_turn|failed_answer", operation="messages"}[15m])) > 0
  - record: stopscope:unusable:count5m
    expr: sum by (job) (sum_over_time(stopscope:claude_anomalies:increase{kind=~"empty_end_turn|failed_answer", operation="messages"}[5m])) > 0
  - record: stopscope:unusable:share5m
    expr: stopscope:unusable:count5m / stopscope:completed:count5m
  - record: stopscope:unusable:count1m
    expr: sum by (job) (sum_over_time(stopscope:claude_anomalies:increase{kind=~"empty_end_turn|failed_answer", operation="messages"}[1m])) > 0
  - record: stopscope:unusable:share1m
    expr: stopscope:unusable:count1m / stopscope:completed:count1m

  - alert: ClaudeUnusableAnswers
    expr: |-
      # Above the threshold now, and for 4m of the last 6m (with "for", 5m),
      stopscope:unusable:share5m > 0.1
        and count_over_time((stopscope:unusable:share5m > 0.1)[6m:10s]) >= 24
        # by more than chance explains,
        and stopscope:unusable:count15m >= 5
        and stopscope:unusable:count15m > 0.1 * stopscope:completed:count15m + 2 * sqrt(0.1 * stopscope:completed:count15m)
        # and still so in the last minute or two.
        and max_over_time(stopscope:unusable:share1m[30s]) > 0.1
    for: 1m
    keep_firing_for: 20m
    labels: {layer: model, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-refusals?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#claudeunusableanswers
      summary: Empty or failed answers reached {{ printf "%.3g" $value | humanizePercentage }} of those to {{ $labels.job }}.
  - record: stopscope:unreadable:count1m
    expr: sum by (job) (sum_over_time(stopscope:claude_requests:increase{operation="messages", outcome="unreadable"}[1m])) > 0
  - record: stopscope:unreadable:share1m
    expr: stopscope:unreadable:count1m / stopscope:exposed:count1m
  - record: stopscope:unreadable:count5m
    expr: sum by (job) (sum_over_time(stopscope:claude_requests:increase{operation="messages", outcome="unreadable"}[5m])) > 0
  - record: stopscope:unreadable:share5m
    expr: stopscope:unreadable:count5m / stopscope:exposed:count5m
  - record: stopscope:unreadable:count15m
    expr: sum by (job) (sum_over_time(stopscope:claude_requests:increase{operation="messages", outcome="unreadable"}[15m])) > 0
  - record: stopscope:unreadable:latch
    expr: |-
      # Five such failures, in 5 minutes or within an hour, and no call has completed lately.
      stopscope:unreadable:share5m > 0.25 and (
        stopscope:unreadable:count5m >= 5
        or sum_over_time((stopscope:unreadable:count5m and stopscope:unreadable:share5m > 0.25 unless stopscope:completed:count5m)[1h:5m]) >= 5
          unless stopscope:completed:count15m
      ) unless last_over_time(stopscope:completed:count5m[2m])
      # A completed call resets it.
      or 0 * stopscope:completed:count1m

  - alert: StopscopeBlind
    expr: |-
      # An outage: nearly all of the last minute failed so, and it is no blip.
      stopscope:unreadable:share1m > 0.75 and stopscope:unreadable:count1m >= 2
        and stopscope:unreadable:count5m offset 50s >= 3 and stopscope:unreadable:share5m offset 50s > 0.02
      or
      # Above the threshold now, and for 4m of the last 6m (with "for", 5m),
      stopscope:unreadable:share5m > 0.01
        and count_over_time((stopscope:unreadable:share5m > 0.01)[6m:10s]) >= 24
        # by more than chance explains,
        and stopscope:unreadable:count15m >= 5
        and stopscope:unreadable:count15m > 0.01 * stopscope:requests:count15m + 2 * sqrt(0.01 * stopscope:requests:count15m)
        # and still so in the last minute or two.
        and max_over_time(stopscope:unreadable:share1m[30s]) > 0.01
      # Or, on thin traffic, nothing but such failures: see the latch above.
      or last_over_time(stopscope:unreadable:latch[3h]) > 0
    for: 1m
    keep_firing_for: 20m
    labels: {blind_spot: unreadable, layer: self, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-overview?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#stopscopeblind
      summary: Stopscope could not read {{ printf "%.3g" $value | humanizePercentage }} of the responses to {{ $labels.job }}, and missed their refusals and tokens.

  - alert: StopscopeBlind
    expr: sum by (job, model) (sum_over_time(stopscope:claude_unpriced_tokens:increase[20m])) > 0
    keep_firing_for: 40m
    labels: {blind_spot: unpriced, layer: self, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-overview?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#stopscopeblind
      summary: 'The cost of {{ $labels.job }} came out too low: {{ printf "%.0f" $value }} tokens of {{ $labels.model }} had no price within 20 minutes.'

  - alert: StopscopeBlind
    expr: |-
      # Giving up workspace, or a declared label that no alert groups by, blinds nothing.
      sum by (job, label) (sum_over_time(stopscope:stopscope_label_overflow:increase{label=~"category|job|model|provider|series|status|stop_reason|to_model|tool|type"}[20m])) > 0
    labels: {blind_spot: label_overflow, layer: self, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-overview?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#stopscopeblind
      summary: '{{ $labels.job }} reached its cap on {{ $labels.label }}, and recorded {{ printf "%.0f" $value }} of its values as "other" within 20 minutes.'

  - alert: StopscopeBlind
    expr: |-
      # Each instance failed 12 exports, which is two minutes' at one in 10 seconds. A receiver's restart costs fewer.
      sum by (job) (sum_over_time(stopscope:stopscope_export_failures:increase[5m]))
        >= 12 * (count by (job) (stopscope_build_info) or 1 + 0 * sum by (job) (sum_over_time(stopscope:stopscope_export_failures:increase[5m])))
    keep_firing_for: 10m
    labels: {blind_spot: export, layer: self, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-overview?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#stopscopeblind
      summary: '{{ $labels.job }} failed {{ printf "%.0f" $value }} times in 5 minutes to export its metrics.'

  - alert: StopscopeBlind
    expr: sum by (job, reason) (sum_over_time(stopscope:stopscope_storage_failures:increase[20m])) > 0
    labels: {blind_spot: storage, layer: self, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-overview?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#stopscopeblind
      summary: 'The store of {{ $labels.job }} lost data or could not evaluate a rule ({{ $labels.reason }}: {{ printf "%.0f" $value }} within 20 minutes).'

  - alert: StopscopeBlind
    expr: sum by (job, sink) (sum_over_time(stopscope:stopscope_records_dropped:increase[20m])) > 0
    labels: {blind_spot: records, layer: self, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-overview?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#stopscopeblind
      summary: '{{ $labels.job }} dropped the records of {{ printf "%.0f" $value }} of its calls within 20 minutes (sink {{ $labels.sink }}), so searches, causes and budgets lack them.'

  - alert: StopscopeBlind
    expr: |-
      # A failed notification is repeated, so only a receiver that keeps failing is news.
      sum by (job, receiver) (sum_over_time(stopscope:stopscope_notification_failures:increase[5m])) >= 3
    for: 6m
    keep_firing_for: 10m
    labels: {blind_spot: notification, layer: self, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-overview?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#stopscopeblind
      summary: '{{ $labels.job }} failed {{ printf "%.0f" $value }} times in 5 minutes to deliver notifications to its {{ $labels.receiver }} receiver.'

  - alert: StopscopeBlind
    expr: count by (job) (stopscope:budget:unreadable)
    for: 10m
    labels: {blind_spot: budgets, layer: self, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-overview?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#stopscopeblind
      summary: '{{ $labels.job }} could not read the call log, so {{ printf "%.0f" $value }} of its budgets stood still.'

  - alert: StopscopeBlind
    expr: count by (job) (up{job="otel-collector"} == 0)
    for: 2m
    keep_firing_for: 10m
    labels: {blind_spot: collector_down, layer: self, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-overview?var-job={{ urlquery $labels.job }}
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
    labels: {blind_spot: collector_loss, layer: self, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-overview?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#stopscopeblind
      summary: '{{ $labels.job }} dropped or refused about {{ printf "%.0f" $value }} metric points in 5 minutes.'

  - alert: StopscopeWatchdog
    expr: vector(1)
    labels: {layer: self, severity: none}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-overview
      runbook_url: http://localhost:4381/runbooks#stopscopewatchdog
      summary: This alert always fires, to show that Stopscope's rules are being evaluated.

- name: stopscope-slow
  interval: 1m
  rules:
  - record: stopscope:infrastructure_errors:count1h
    expr: sum by (job) (sum_over_time(stopscope:claude_errors:increase{class="infrastructure", operation="messages"}[1h])) > 0
  - record: stopscope:outcomes:count1h
    expr: sum by (job, model, workspace, outcome) (sum_over_time(stopscope:claude_requests:increase{operation="messages"}[1h])) > 0
  - record: stopscope:requests:count1h
    expr: |-
      sum by (job) (stopscope:outcomes:count1h)
      or sum by (job, workspace) (stopscope:outcomes:count1h)
  - record: stopscope:infrastructure_errors:count6h
    expr: sum by (job) (sum_over_time(stopscope:claude_errors:increase{class="infrastructure", operation="messages"}[6h])) > 0
  - record: stopscope:outcomes:count6h
    expr: sum by (job, model, workspace, outcome) (sum_over_time(stopscope:claude_requests:increase{operation="messages"}[6h])) > 0
  - record: stopscope:requests:count6h
    expr: |-
      sum by (job) (stopscope:outcomes:count6h)
      or sum by (job, workspace) (stopscope:outcomes:count6h)
  - record: stopscope:infrastructure_errors:share1h
    expr: stopscope:infrastructure_errors:count1h / stopscope:requests:count1h
  - record: stopscope:seconds_per_answer:usual
    expr: |-
      # An incident soon is its own past, so this stands still while the alert is active, for a day at most.
      last_over_time(stopscope:seconds_per_answer:usual[15m] offset 1ms) and on (job, model) (ALERTS{alertname="ClaudeSlowResponses", severity="warning"} unless ALERTS{alertname="ClaudeSlowResponses", severity="warning"} offset 1d)
      or sum by (job, model) (sum_over_time(stopscope:claude_answer_time_seconds:increase{operation="messages"}[1d] offset 15m))
        / (sum by (job, model) (sum_over_time(stopscope:claude_requests:increase{operation="messages", outcome="completed"}[1d] offset 15m)) >= 100)
  - record: stopscope:seconds_per_token:usual
    expr: |-
      # An incident soon is its own past, so this stands still while the alert is active, for a day at most.
      last_over_time(stopscope:seconds_per_token:usual[15m] offset 1ms) and on (job, model) (ALERTS{alertname="ClaudeSlowResponses", severity="warning"} unless ALERTS{alertname="ClaudeSlowResponses", severity="warning"} offset 1d)
      or sum by (job, model) (sum_over_time(stopscope:claude_answer_time_seconds:increase{operation="messages"}[1d] offset 15m))
        / (sum by (job, model) (sum_over_time(stopscope:claude_tokens:increase{operation="messages", type="output", kind!="interrupted"}[1d] offset 15m)) > 0)
  - record: stopscope:cost_usd:hourly
    expr: |-
      12 * sum by (job) (sum_over_time(stopscope:claude_cost_usd:increase{operation="messages"}[5m]))
      or 0 * sum by (job) (sum_over_time(stopscope:claude_cost_usd:increase{operation="messages"}[2h]))
  - record: stopscope:cost_usd:peak2h
    expr: max_over_time(stopscope:cost_usd:hourly[2h]) > 0
  - record: stopscope:cost_usd:same_time
    expr: |-
      max without (_day) (
        label_replace(stopscope:cost_usd:peak2h offset 23h, "_day", "1", "", "")
        or label_replace(stopscope:cost_usd:peak2h offset 47h, "_day", "2", "", "")
        or label_replace(stopscope:cost_usd:peak2h offset 71h, "_day", "3", "", "")
        or label_replace(stopscope:cost_usd:peak2h offset 95h, "_day", "4", "", "")
        or label_replace(stopscope:cost_usd:peak2h offset 119h, "_day", "5", "", "")
        or label_replace(stopscope:cost_usd:peak2h offset 143h, "_day", "6", "", "")
        or label_replace(stopscope:cost_usd:peak2h offset 167h, "_day", "7", "", "")
      )
  - record: stopscope:cost_usd:bar
    expr: |-
      # The rate that a surge must pass is the highest of these.
      max without (_part) (
        # Many times the hour before: a runaway is a step, and a morning is a slope.
        label_replace(6 * sum by (job) (sum_over_time(stopscope:claude_cost_usd:increase{operation="messages"}[1h] offset 15m)), "_part", "before", "", "")
        # Well above what this time of day has brought in the last week.
        or label_replace(2 * stopscope:cost_usd:same_time, "_part", "same time", "", "")
        # What the job spends in its busy hours, or several times that if it has just been idle, as one that works in bursts is.
        or label_replace(
          quantile_over_time(0.7, stopscope:cost_usd:peak2h[7d:2h] offset 15m) and min_over_time(stopscope:cost_usd:hourly[1h] offset 15m) > 0 and stopscope:cost_usd:hourly offset 75m
          or 4 * quantile_over_time(0.9, stopscope:cost_usd:peak2h[7d:2h] offset 15m),
          "_part", "busy", "", "")
        # A sum that matters.
        or label_replace(0 * stopscope:cost_usd:hourly + 10, "_part", "least", "", "")
      )
        # It needs six hours of history.
        and (stopscope:cost_usd:peak2h offset 6h or count_over_time(stopscope:cost_usd:peak2h[7d:2h] offset 6h))
  - record: stopscope:cost_usd:surge_bar
    expr: |-
      # A runaway soon is its own past, so the bar stays where it was when the surge began, for a day at most.
      last_over_time(stopscope:cost_usd:surge_bar[15m] offset 1ms) < stopscope:cost_usd:hourly unless stopscope:cost_usd:surge_bar offset 1d
      or stopscope:cost_usd:bar < min_over_time(stopscope:cost_usd:hourly[10m]) and stopscope:cost_usd:hourly offset 9m

  - alert: ClaudeSpendSurge
    expr: |-
      # Dollars an hour have stayed above cost_usd:bar for 10 minutes.
      stopscope:cost_usd:hourly and stopscope:cost_usd:surge_bar
    keep_firing_for: 15m
    labels: {layer: spend, severity: warning}
    annotations:
      dashboard_url: http://localhost:3000/d/stopscope-cost?var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:4381/runbooks#claudespendsurge
      summary: The spending of {{ $labels.job }} reached ${{ printf "%.2f" $value }} an hour, far above its usual.
  - record: stopscope:cache_hits:usual
    expr: |-
      # An incident soon is its own past, so this stands still while the alert is active, for a day at most.
      last_over_time(stopscope:cache_hits:usual[15m] offset 1ms) and on (job) (ALERTS{alertname="ClaudeCacheBroken", severity="warning"} unless ALERTS{alertname="ClaudeCacheBroken", severity="warning"} offset 1d)
      or sum by (job) (sum_over_time(stopscope:claude_tokens:increase{operation="messages", type=~"cache_read"}[1d] offset 15m))
        / (sum by (job) (sum_over_time(stopscope:claude_tokens:increase{operation="messages", type=~"input|cache_write_5m|cache_write_1h|cache_read"}[1d] offset 15m)) > 0)
        # The job is not in its first minutes.
        and sum by (job) (sum_over_time(stopscope:claude_requests:increase{operation="messages"}[1d] offset 45m))
  - record: stopscope:completed:past_day
    expr: sum by (job) (sum_over_time(stopscope:claude_requests:increase{operation="messages", outcome="completed"}[1d] offset 1h))
  - record: stopscope:refusals:usual
    expr: |-
      # The share of calls refused in the day that ended an hour ago. It starts from 200 imagined calls.
      ((sum by (job) (sum_over_time(stopscope:claude_refusals:increase{operation="messages", fallback_iteration="0"}[1d] offset 1h)) or 0 * stopscope:completed:past_day) + 200 * 0.02) / (stopscope:completed:past_day + 200)
  - record: stopscope:slow_group:time
    expr: vector(time())
  - record: stopscope:fallbacks_unavailable:count1h
    expr: sum by (job) (sum_over_time(stopscope:claude_refusals:increase{operation="messages", result="fallback_unavailable"}[1h])) > 0
  - record: stopscope:refusals:count1h
    expr: sum by (job) (sum_over_time(stopscope:claude_refusals:increase{operation="messages", fallback_iteration="0"}[1h])) > 0

- name: stopscope-sums
  interval: 15s
  rules:
  - record: stopscope:history:time
    expr: vector(time())
  - record: stopscope:process:steady
    expr: |-
      # The processes that keep their name over a restart, and have been reporting for two minutes.
      group by (job, instance) (last_over_time(stopscope_build_info{instance!~"stopscope-run-.*"}[1m]) and last_over_time(stopscope_build_info{instance!~"stopscope-run-.*"}[1m] offset 1m))
  - record: stopscope:counter:seen
    expr: |-
      # Every counter's last value, with its name in a label. A series that its process has stopped
      # reporting was lost in a restart, and is 0 from then on, so that it counts in full when it is born again.
      0 * (
        last_over_time(stopscope:counter:seen{instance!~"stopscope-run-.*"}[2h] offset 1ms) and on (job, instance) stopscope:process:steady and on (job, instance) stopscope_build_info{instance!~"stopscope-run-.*"}
        or last_over_time(stopscope:counter:seen{instance!~"stopscope-run-.*"}[2h] offset 1ms) == 0 and on (job, instance) last_over_time(stopscope_build_info{instance!~"stopscope-run-.*"}[1h])
      ) unless (
        # A scraped series ends with a stale marker, and a pushed one with two silent minutes.
        label_replace({__name__=~"claude_anomalies_total|claude_answer_time_seconds_total|claude_cache_misses_total|claude_cost_usd_total|claude_errors_total|claude_fallbacks_total|claude_mistake_cost_usd_total|claude_mistakes_total|claude_refusals_total|claude_requests_total|claude_retries_total|claude_server_tool_requests_total|claude_stalls_total|claude_stop_reasons_total|claude_tokens_total|claude_unpriced_tokens_total|claude_wasted_usd_total|gen_ai_client_operation_duration_seconds_bucket|gen_ai_client_operation_time_to_first_chunk_seconds_bucket|stopscope_export_failures_total|stopscope_label_overflow_total|stopscope_notification_failures_total|stopscope_read_limits_total|stopscope_records_dropped_total|stopscope_storage_failures_total|stopscope_unread_requests_total", instance!~"stopscope-run-.*"}, "_counter", "$1", "__name__", "(.+)")
        and label_replace(last_over_time({__name__=~"claude_anomalies_total|claude_answer_time_seconds_total|claude_cache_misses_total|claude_cost_usd_total|claude_errors_total|claude_fallbacks_total|claude_mistake_cost_usd_total|claude_mistakes_total|claude_refusals_total|claude_requests_total|claude_retries_total|claude_server_tool_requests_total|claude_stalls_total|claude_stop_reasons_total|claude_tokens_total|claude_unpriced_tokens_total|claude_wasted_usd_total|gen_ai_client_operation_duration_seconds_bucket|gen_ai_client_operation_time_to_first_chunk_seconds_bucket|stopscope_export_failures_total|stopscope_label_overflow_total|stopscope_notification_failures_total|stopscope_read_limits_total|stopscope_records_dropped_total|stopscope_storage_failures_total|stopscope_unread_requests_total", instance!~"stopscope-run-.*"}[2m]), "_counter", "$1", "__name__", "(.+)")
      )
      or label_replace(last_over_time({__name__=~"claude_anomalies_total|claude_answer_time_seconds_total|claude_cache_misses_total|claude_cost_usd_total|claude_errors_total|claude_fallbacks_total|claude_mistake_cost_usd_total|claude_mistakes_total|claude_refusals_total|claude_requests_total|claude_retries_total|claude_server_tool_requests_total|claude_stalls_total|claude_stop_reasons_total|claude_tokens_total|claude_unpriced_tokens_total|claude_wasted_usd_total|gen_ai_client_operation_duration_seconds_bucket|gen_ai_client_operation_time_to_first_chunk_seconds_bucket|stopscope_export_failures_total|stopscope_label_overflow_total|stopscope_notification_failures_total|stopscope_read_limits_total|stopscope_records_dropped_total|stopscope_storage_failures_total|stopscope_unread_requests_total"}[1h]), "_counter", "$1", "__name__", "(.+)")
  - record: stopscope:process:known
    expr: |-
      # The processes that the counting knows, and one row with no job that shows that it has run.
      group by (job, instance) (last_over_time(stopscope_build_info[1h]) or stopscope:history:time)
  - record: stopscope:process:joined_late
    expr: |-
      # The processes that have just come into view with totals that are no news:
      (stopscope:process:known unless last_over_time(stopscope:process:known[2h] offset 20s)) and on (instance) (
        # one that was asleep and has not started anew,
        last_over_time(stopscope_build_info[3d] offset 1h)
          unless on (instance) (max by (instance) (min_over_time(claude_requests_total[1h])) == 0 or process_start_time_seconds > time() - 300)
        # one whose leading zeros never came, one that says it started long ago,
        or max by (instance) (min_over_time(claude_requests_total{instance=~"stopscope-run-.*"}[1h])) > 0
        or process_start_time_seconds < time() - 3600
        # and, while these rules are new, all but those that have just started.
        or stopscope:process:known unless on () last_over_time(stopscope:process:known[2h] offset 5m)
          unless on (instance) (max by (instance) (min_over_time(claude_requests_total[5m])) == 0 or process_start_time_seconds > time() - 300)
      )
  - record: stopscope:counter:gained
    expr: |-
      sum without (instance) (
        # All of a series that has dipped since the previous evaluation, and so was reset, even if it is past its old value.
        stopscope:counter:seen and on () last_over_time(stopscope:history:time[1h] offset 1ms) < time() - 14.99
          and min_over_time(sum without () (label_replace(last_over_time({__name__=~"claude_anomalies_total|claude_answer_time_seconds_total|claude_cache_misses_total|claude_cost_usd_total|claude_errors_total|claude_fallbacks_total|claude_mistake_cost_usd_total|claude_mistakes_total|claude_refusals_total|claude_requests_total|claude_retries_total|claude_server_tool_requests_total|claude_stalls_total|claude_stop_reasons_total|claude_tokens_total|claude_unpriced_tokens_total|claude_wasted_usd_total|gen_ai_client_operation_duration_seconds_bucket|gen_ai_client_operation_time_to_first_chunk_seconds_bucket|stopscope_export_failures_total|stopscope_label_overflow_total|stopscope_notification_failures_total|stopscope_read_limits_total|stopscope_records_dropped_total|stopscope_storage_failures_total|stopscope_unread_requests_total", instance!~"stopscope-run-.*"}[1s]), "_counter", "$1", "__name__", "(.+)"))[15s:1s])
            < last_over_time(stopscope:counter:seen{instance!~"stopscope-run-.*"}[2h] offset 1ms)
        # Else what it has gained since then,
        or stopscope:counter:seen - last_over_time(stopscope:counter:seen[2h] offset 1ms) >= 0
        # or all of it, if it is new or lower.
        or stopscope:counter:seen unless on (job, instance) stopscope:process:joined_late
      )
  - record: stopscope:claude_requests:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="claude_requests_total"}) > 0
  - record: stopscope:claude_errors:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="claude_errors_total"}) > 0
  - record: stopscope:claude_stop_reasons:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="claude_stop_reasons_total"}) > 0
  - record: stopscope:claude_refusals:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="claude_refusals_total"}) > 0
  - record: stopscope:claude_fallbacks:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="claude_fallbacks_total"}) > 0
  - record: stopscope:claude_tokens:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="claude_tokens_total"}) > 0
  - record: stopscope:claude_anomalies:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="claude_anomalies_total"}) > 0
  - record: stopscope:claude_retries:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="claude_retries_total"}) > 0
  - record: stopscope:claude_stalls:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="claude_stalls_total"}) > 0
  - record: stopscope:claude_answer_time_seconds:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="claude_answer_time_seconds_total"}) > 0
  - record: stopscope:claude_cost_usd:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="claude_cost_usd_total"}) > 0
  - record: stopscope:claude_unpriced_tokens:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="claude_unpriced_tokens_total"}) > 0
  - record: stopscope:claude_server_tool_requests:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="claude_server_tool_requests_total"}) > 0
  - record: stopscope:claude_mistakes:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="claude_mistakes_total"}) > 0
  - record: stopscope:claude_mistake_cost_usd:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="claude_mistake_cost_usd_total"}) > 0
  - record: stopscope:claude_cache_misses:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="claude_cache_misses_total"}) > 0
  - record: stopscope:claude_wasted_usd:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="claude_wasted_usd_total"}) > 0
  - record: stopscope:stopscope_label_overflow:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="stopscope_label_overflow_total"}) > 0
  - record: stopscope:stopscope_read_limits:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="stopscope_read_limits_total"}) > 0
  - record: stopscope:stopscope_unread_requests:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="stopscope_unread_requests_total"}) > 0
  - record: stopscope:stopscope_export_failures:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="stopscope_export_failures_total"}) > 0
  - record: stopscope:stopscope_notification_failures:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="stopscope_notification_failures_total"}) > 0
  - record: stopscope:stopscope_storage_failures:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="stopscope_storage_failures_total"}) > 0
  - record: stopscope:stopscope_records_dropped:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="stopscope_records_dropped_total"}) > 0
  - record: stopscope:gen_ai_client_operation_duration_seconds_bucket:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="gen_ai_client_operation_duration_seconds_bucket"})
  - record: stopscope:gen_ai_client_operation_time_to_first_chunk_seconds_bucket:increase
    expr: sum without (_counter) (stopscope:counter:gained{_counter="gen_ai_client_operation_time_to_first_chunk_seconds_bucket"})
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

# Written by "exporter generate", for "promtool tsdb create-blocks-from rules". See docs/upgrading.md.
# It gives the dashboards the history from before rules.yaml recorded their series. Do not load it into a server.
groups:
  - name: stopscope-sums
    interval: 1m
    rules:
      - record: stopscope:history:time
        expr: time() * group(stopscope_build_info) unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_requests:increase
        expr: |-
          sum without (instance) (
            last_over_time(claude_requests_total[1m]) + (
              (max_over_time(claude_requests_total[1m]) > last_over_time(claude_requests_total[1m])) - last_over_time(claude_requests_total[1h] offset 1m) > 0
            )
              and min_over_time(claude_requests_total[1m]) < last_over_time(claude_requests_total[1h] offset 1m)
            or last_over_time(claude_requests_total[1m])
              and min_over_time(claude_requests_total[1m]) < last_over_time(claude_requests_total[1h] offset 1m)
            or last_over_time(claude_requests_total[1m]) - last_over_time(claude_requests_total[1h] offset 1m)
            or last_over_time(claude_requests_total[1m]) - min_over_time(claude_requests_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(claude_requests_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_errors:increase
        expr: |-
          sum without (instance) (
            last_over_time(claude_errors_total[1m]) + (
              (max_over_time(claude_errors_total[1m]) > last_over_time(claude_errors_total[1m])) - last_over_time(claude_errors_total[1h] offset 1m) > 0
            )
              and min_over_time(claude_errors_total[1m]) < last_over_time(claude_errors_total[1h] offset 1m)
            or last_over_time(claude_errors_total[1m])
              and min_over_time(claude_errors_total[1m]) < last_over_time(claude_errors_total[1h] offset 1m)
            or last_over_time(claude_errors_total[1m]) - last_over_time(claude_errors_total[1h] offset 1m)
            or last_over_time(claude_errors_total[1m]) - min_over_time(claude_errors_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(claude_errors_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_stop_reasons:increase
        expr: |-
          sum without (instance) (
            last_over_time(claude_stop_reasons_total[1m]) + (
              (max_over_time(claude_stop_reasons_total[1m]) > last_over_time(claude_stop_reasons_total[1m])) - last_over_time(claude_stop_reasons_total[1h] offset 1m) > 0
            )
              and min_over_time(claude_stop_reasons_total[1m]) < last_over_time(claude_stop_reasons_total[1h] offset 1m)
            or last_over_time(claude_stop_reasons_total[1m])
              and min_over_time(claude_stop_reasons_total[1m]) < last_over_time(claude_stop_reasons_total[1h] offset 1m)
            or last_over_time(claude_stop_reasons_total[1m]) - last_over_time(claude_stop_reasons_total[1h] offset 1m)
            or last_over_time(claude_stop_reasons_total[1m]) - min_over_time(claude_stop_reasons_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(claude_stop_reasons_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_refusals:increase
        expr: |-
          sum without (instance) (
            last_over_time(claude_refusals_total[1m]) + (
              (max_over_time(claude_refusals_total[1m]) > last_over_time(claude_refusals_total[1m])) - last_over_time(claude_refusals_total[1h] offset 1m) > 0
            )
              and min_over_time(claude_refusals_total[1m]) < last_over_time(claude_refusals_total[1h] offset 1m)
            or last_over_time(claude_refusals_total[1m])
              and min_over_time(claude_refusals_total[1m]) < last_over_time(claude_refusals_total[1h] offset 1m)
            or last_over_time(claude_refusals_total[1m]) - last_over_time(claude_refusals_total[1h] offset 1m)
            or last_over_time(claude_refusals_total[1m]) - min_over_time(claude_refusals_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(claude_refusals_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_fallbacks:increase
        expr: |-
          sum without (instance) (
            last_over_time(claude_fallbacks_total[1m]) + (
              (max_over_time(claude_fallbacks_total[1m]) > last_over_time(claude_fallbacks_total[1m])) - last_over_time(claude_fallbacks_total[1h] offset 1m) > 0
            )
              and min_over_time(claude_fallbacks_total[1m]) < last_over_time(claude_fallbacks_total[1h] offset 1m)
            or last_over_time(claude_fallbacks_total[1m])
              and min_over_time(claude_fallbacks_total[1m]) < last_over_time(claude_fallbacks_total[1h] offset 1m)
            or last_over_time(claude_fallbacks_total[1m]) - last_over_time(claude_fallbacks_total[1h] offset 1m)
            or last_over_time(claude_fallbacks_total[1m]) - min_over_time(claude_fallbacks_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(claude_fallbacks_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_tokens:increase
        expr: |-
          sum without (instance) (
            last_over_time(claude_tokens_total[1m]) + (
              (max_over_time(claude_tokens_total[1m]) > last_over_time(claude_tokens_total[1m])) - last_over_time(claude_tokens_total[1h] offset 1m) > 0
            )
              and min_over_time(claude_tokens_total[1m]) < last_over_time(claude_tokens_total[1h] offset 1m)
            or last_over_time(claude_tokens_total[1m])
              and min_over_time(claude_tokens_total[1m]) < last_over_time(claude_tokens_total[1h] offset 1m)
            or last_over_time(claude_tokens_total[1m]) - last_over_time(claude_tokens_total[1h] offset 1m)
            or last_over_time(claude_tokens_total[1m]) - min_over_time(claude_tokens_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(claude_tokens_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_anomalies:increase
        expr: |-
          sum without (instance) (
            last_over_time(claude_anomalies_total[1m]) + (
              (max_over_time(claude_anomalies_total[1m]) > last_over_time(claude_anomalies_total[1m])) - last_over_time(claude_anomalies_total[1h] offset 1m) > 0
            )
              and min_over_time(claude_anomalies_total[1m]) < last_over_time(claude_anomalies_total[1h] offset 1m)
            or last_over_time(claude_anomalies_total[1m])
              and min_over_time(claude_anomalies_total[1m]) < last_over_time(claude_anomalies_total[1h] offset 1m)
            or last_over_time(claude_anomalies_total[1m]) - last_over_time(claude_anomalies_total[1h] offset 1m)
            or last_over_time(claude_anomalies_total[1m]) - min_over_time(claude_anomalies_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(claude_anomalies_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_retries:increase
        expr: |-
          sum without (instance) (
            last_over_time(claude_retries_total[1m]) + (
              (max_over_time(claude_retries_total[1m]) > last_over_time(claude_retries_total[1m])) - last_over_time(claude_retries_total[1h] offset 1m) > 0
            )
              and min_over_time(claude_retries_total[1m]) < last_over_time(claude_retries_total[1h] offset 1m)
            or last_over_time(claude_retries_total[1m])
              and min_over_time(claude_retries_total[1m]) < last_over_time(claude_retries_total[1h] offset 1m)
            or last_over_time(claude_retries_total[1m]) - last_over_time(claude_retries_total[1h] offset 1m)
            or last_over_time(claude_retries_total[1m]) - min_over_time(claude_retries_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(claude_retries_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_stalls:increase
        expr: |-
          sum without (instance) (
            last_over_time(claude_stalls_total[1m]) + (
              (max_over_time(claude_stalls_total[1m]) > last_over_time(claude_stalls_total[1m])) - last_over_time(claude_stalls_total[1h] offset 1m) > 0
            )
              and min_over_time(claude_stalls_total[1m]) < last_over_time(claude_stalls_total[1h] offset 1m)
            or last_over_time(claude_stalls_total[1m])
              and min_over_time(claude_stalls_total[1m]) < last_over_time(claude_stalls_total[1h] offset 1m)
            or last_over_time(claude_stalls_total[1m]) - last_over_time(claude_stalls_total[1h] offset 1m)
            or last_over_time(claude_stalls_total[1m]) - min_over_time(claude_stalls_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(claude_stalls_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_answer_time_seconds:increase
        expr: |-
          sum without (instance) (
            last_over_time(claude_answer_time_seconds_total[1m]) + (
              (max_over_time(claude_answer_time_seconds_total[1m]) > last_over_time(claude_answer_time_seconds_total[1m])) - last_over_time(claude_answer_time_seconds_total[1h] offset 1m) > 0
            )
              and min_over_time(claude_answer_time_seconds_total[1m]) < last_over_time(claude_answer_time_seconds_total[1h] offset 1m)
            or last_over_time(claude_answer_time_seconds_total[1m])
              and min_over_time(claude_answer_time_seconds_total[1m]) < last_over_time(claude_answer_time_seconds_total[1h] offset 1m)
            or last_over_time(claude_answer_time_seconds_total[1m]) - last_over_time(claude_answer_time_seconds_total[1h] offset 1m)
            or last_over_time(claude_answer_time_seconds_total[1m]) - min_over_time(claude_answer_time_seconds_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(claude_answer_time_seconds_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_cost_usd:increase
        expr: |-
          sum without (instance) (
            last_over_time(claude_cost_usd_total[1m]) + (
              (max_over_time(claude_cost_usd_total[1m]) > last_over_time(claude_cost_usd_total[1m])) - last_over_time(claude_cost_usd_total[1h] offset 1m) > 0
            )
              and min_over_time(claude_cost_usd_total[1m]) < last_over_time(claude_cost_usd_total[1h] offset 1m)
            or last_over_time(claude_cost_usd_total[1m])
              and min_over_time(claude_cost_usd_total[1m]) < last_over_time(claude_cost_usd_total[1h] offset 1m)
            or last_over_time(claude_cost_usd_total[1m]) - last_over_time(claude_cost_usd_total[1h] offset 1m)
            or last_over_time(claude_cost_usd_total[1m]) - min_over_time(claude_cost_usd_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(claude_cost_usd_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_unpriced_tokens:increase
        expr: |-
          sum without (instance) (
            last_over_time(claude_unpriced_tokens_total[1m]) + (
              (max_over_time(claude_unpriced_tokens_total[1m]) > last_over_time(claude_unpriced_tokens_total[1m])) - last_over_time(claude_unpriced_tokens_total[1h] offset 1m) > 0
            )
              and min_over_time(claude_unpriced_tokens_total[1m]) < last_over_time(claude_unpriced_tokens_total[1h] offset 1m)
            or last_over_time(claude_unpriced_tokens_total[1m])
              and min_over_time(claude_unpriced_tokens_total[1m]) < last_over_time(claude_unpriced_tokens_total[1h] offset 1m)
            or last_over_time(claude_unpriced_tokens_total[1m]) - last_over_time(claude_unpriced_tokens_total[1h] offset 1m)
            or last_over_time(claude_unpriced_tokens_total[1m]) - min_over_time(claude_unpriced_tokens_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(claude_unpriced_tokens_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_server_tool_requests:increase
        expr: |-
          sum without (instance) (
            last_over_time(claude_server_tool_requests_total[1m]) + (
              (max_over_time(claude_server_tool_requests_total[1m]) > last_over_time(claude_server_tool_requests_total[1m])) - last_over_time(claude_server_tool_requests_total[1h] offset 1m) > 0
            )
              and min_over_time(claude_server_tool_requests_total[1m]) < last_over_time(claude_server_tool_requests_total[1h] offset 1m)
            or last_over_time(claude_server_tool_requests_total[1m])
              and min_over_time(claude_server_tool_requests_total[1m]) < last_over_time(claude_server_tool_requests_total[1h] offset 1m)
            or last_over_time(claude_server_tool_requests_total[1m]) - last_over_time(claude_server_tool_requests_total[1h] offset 1m)
            or last_over_time(claude_server_tool_requests_total[1m]) - min_over_time(claude_server_tool_requests_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(claude_server_tool_requests_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_mistakes:increase
        expr: |-
          sum without (instance) (
            last_over_time(claude_mistakes_total[1m]) + (
              (max_over_time(claude_mistakes_total[1m]) > last_over_time(claude_mistakes_total[1m])) - last_over_time(claude_mistakes_total[1h] offset 1m) > 0
            )
              and min_over_time(claude_mistakes_total[1m]) < last_over_time(claude_mistakes_total[1h] offset 1m)
            or last_over_time(claude_mistakes_total[1m])
              and min_over_time(claude_mistakes_total[1m]) < last_over_time(claude_mistakes_total[1h] offset 1m)
            or last_over_time(claude_mistakes_total[1m]) - last_over_time(claude_mistakes_total[1h] offset 1m)
            or last_over_time(claude_mistakes_total[1m]) - min_over_time(claude_mistakes_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(claude_mistakes_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_mistake_cost_usd:increase
        expr: |-
          sum without (instance) (
            last_over_time(claude_mistake_cost_usd_total[1m]) + (
              (max_over_time(claude_mistake_cost_usd_total[1m]) > last_over_time(claude_mistake_cost_usd_total[1m])) - last_over_time(claude_mistake_cost_usd_total[1h] offset 1m) > 0
            )
              and min_over_time(claude_mistake_cost_usd_total[1m]) < last_over_time(claude_mistake_cost_usd_total[1h] offset 1m)
            or last_over_time(claude_mistake_cost_usd_total[1m])
              and min_over_time(claude_mistake_cost_usd_total[1m]) < last_over_time(claude_mistake_cost_usd_total[1h] offset 1m)
            or last_over_time(claude_mistake_cost_usd_total[1m]) - last_over_time(claude_mistake_cost_usd_total[1h] offset 1m)
            or last_over_time(claude_mistake_cost_usd_total[1m]) - min_over_time(claude_mistake_cost_usd_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(claude_mistake_cost_usd_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_cache_misses:increase
        expr: |-
          sum without (instance) (
            last_over_time(claude_cache_misses_total[1m]) + (
              (max_over_time(claude_cache_misses_total[1m]) > last_over_time(claude_cache_misses_total[1m])) - last_over_time(claude_cache_misses_total[1h] offset 1m) > 0
            )
              and min_over_time(claude_cache_misses_total[1m]) < last_over_time(claude_cache_misses_total[1h] offset 1m)
            or last_over_time(claude_cache_misses_total[1m])
              and min_over_time(claude_cache_misses_total[1m]) < last_over_time(claude_cache_misses_total[1h] offset 1m)
            or last_over_time(claude_cache_misses_total[1m]) - last_over_time(claude_cache_misses_total[1h] offset 1m)
            or last_over_time(claude_cache_misses_total[1m]) - min_over_time(claude_cache_misses_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(claude_cache_misses_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_wasted_usd:increase
        expr: |-
          sum without (instance) (
            last_over_time(claude_wasted_usd_total[1m]) + (
              (max_over_time(claude_wasted_usd_total[1m]) > last_over_time(claude_wasted_usd_total[1m])) - last_over_time(claude_wasted_usd_total[1h] offset 1m) > 0
            )
              and min_over_time(claude_wasted_usd_total[1m]) < last_over_time(claude_wasted_usd_total[1h] offset 1m)
            or last_over_time(claude_wasted_usd_total[1m])
              and min_over_time(claude_wasted_usd_total[1m]) < last_over_time(claude_wasted_usd_total[1h] offset 1m)
            or last_over_time(claude_wasted_usd_total[1m]) - last_over_time(claude_wasted_usd_total[1h] offset 1m)
            or last_over_time(claude_wasted_usd_total[1m]) - min_over_time(claude_wasted_usd_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(claude_wasted_usd_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:stopscope_label_overflow:increase
        expr: |-
          sum without (instance) (
            last_over_time(stopscope_label_overflow_total[1m]) + (
              (max_over_time(stopscope_label_overflow_total[1m]) > last_over_time(stopscope_label_overflow_total[1m])) - last_over_time(stopscope_label_overflow_total[1h] offset 1m) > 0
            )
              and min_over_time(stopscope_label_overflow_total[1m]) < last_over_time(stopscope_label_overflow_total[1h] offset 1m)
            or last_over_time(stopscope_label_overflow_total[1m])
              and min_over_time(stopscope_label_overflow_total[1m]) < last_over_time(stopscope_label_overflow_total[1h] offset 1m)
            or last_over_time(stopscope_label_overflow_total[1m]) - last_over_time(stopscope_label_overflow_total[1h] offset 1m)
            or last_over_time(stopscope_label_overflow_total[1m]) - min_over_time(stopscope_label_overflow_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(stopscope_label_overflow_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:stopscope_read_limits:increase
        expr: |-
          sum without (instance) (
            last_over_time(stopscope_read_limits_total[1m]) + (
              (max_over_time(stopscope_read_limits_total[1m]) > last_over_time(stopscope_read_limits_total[1m])) - last_over_time(stopscope_read_limits_total[1h] offset 1m) > 0
            )
              and min_over_time(stopscope_read_limits_total[1m]) < last_over_time(stopscope_read_limits_total[1h] offset 1m)
            or last_over_time(stopscope_read_limits_total[1m])
              and min_over_time(stopscope_read_limits_total[1m]) < last_over_time(stopscope_read_limits_total[1h] offset 1m)
            or last_over_time(stopscope_read_limits_total[1m]) - last_over_time(stopscope_read_limits_total[1h] offset 1m)
            or last_over_time(stopscope_read_limits_total[1m]) - min_over_time(stopscope_read_limits_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(stopscope_read_limits_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:stopscope_unread_requests:increase
        expr: |-
          sum without (instance) (
            last_over_time(stopscope_unread_requests_total[1m]) + (
              (max_over_time(stopscope_unread_requests_total[1m]) > last_over_time(stopscope_unread_requests_total[1m])) - last_over_time(stopscope_unread_requests_total[1h] offset 1m) > 0
            )
              and min_over_time(stopscope_unread_requests_total[1m]) < last_over_time(stopscope_unread_requests_total[1h] offset 1m)
            or last_over_time(stopscope_unread_requests_total[1m])
              and min_over_time(stopscope_unread_requests_total[1m]) < last_over_time(stopscope_unread_requests_total[1h] offset 1m)
            or last_over_time(stopscope_unread_requests_total[1m]) - last_over_time(stopscope_unread_requests_total[1h] offset 1m)
            or last_over_time(stopscope_unread_requests_total[1m]) - min_over_time(stopscope_unread_requests_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(stopscope_unread_requests_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:stopscope_export_failures:increase
        expr: |-
          sum without (instance) (
            last_over_time(stopscope_export_failures_total[1m]) + (
              (max_over_time(stopscope_export_failures_total[1m]) > last_over_time(stopscope_export_failures_total[1m])) - last_over_time(stopscope_export_failures_total[1h] offset 1m) > 0
            )
              and min_over_time(stopscope_export_failures_total[1m]) < last_over_time(stopscope_export_failures_total[1h] offset 1m)
            or last_over_time(stopscope_export_failures_total[1m])
              and min_over_time(stopscope_export_failures_total[1m]) < last_over_time(stopscope_export_failures_total[1h] offset 1m)
            or last_over_time(stopscope_export_failures_total[1m]) - last_over_time(stopscope_export_failures_total[1h] offset 1m)
            or last_over_time(stopscope_export_failures_total[1m]) - min_over_time(stopscope_export_failures_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(stopscope_export_failures_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:stopscope_notification_failures:increase
        expr: |-
          sum without (instance) (
            last_over_time(stopscope_notification_failures_total[1m]) + (
              (max_over_time(stopscope_notification_failures_total[1m]) > last_over_time(stopscope_notification_failures_total[1m])) - last_over_time(stopscope_notification_failures_total[1h] offset 1m) > 0
            )
              and min_over_time(stopscope_notification_failures_total[1m]) < last_over_time(stopscope_notification_failures_total[1h] offset 1m)
            or last_over_time(stopscope_notification_failures_total[1m])
              and min_over_time(stopscope_notification_failures_total[1m]) < last_over_time(stopscope_notification_failures_total[1h] offset 1m)
            or last_over_time(stopscope_notification_failures_total[1m]) - last_over_time(stopscope_notification_failures_total[1h] offset 1m)
            or last_over_time(stopscope_notification_failures_total[1m]) - min_over_time(stopscope_notification_failures_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(stopscope_notification_failures_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:stopscope_storage_failures:increase
        expr: |-
          sum without (instance) (
            last_over_time(stopscope_storage_failures_total[1m]) + (
              (max_over_time(stopscope_storage_failures_total[1m]) > last_over_time(stopscope_storage_failures_total[1m])) - last_over_time(stopscope_storage_failures_total[1h] offset 1m) > 0
            )
              and min_over_time(stopscope_storage_failures_total[1m]) < last_over_time(stopscope_storage_failures_total[1h] offset 1m)
            or last_over_time(stopscope_storage_failures_total[1m])
              and min_over_time(stopscope_storage_failures_total[1m]) < last_over_time(stopscope_storage_failures_total[1h] offset 1m)
            or last_over_time(stopscope_storage_failures_total[1m]) - last_over_time(stopscope_storage_failures_total[1h] offset 1m)
            or last_over_time(stopscope_storage_failures_total[1m]) - min_over_time(stopscope_storage_failures_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(stopscope_storage_failures_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:stopscope_records_dropped:increase
        expr: |-
          sum without (instance) (
            last_over_time(stopscope_records_dropped_total[1m]) + (
              (max_over_time(stopscope_records_dropped_total[1m]) > last_over_time(stopscope_records_dropped_total[1m])) - last_over_time(stopscope_records_dropped_total[1h] offset 1m) > 0
            )
              and min_over_time(stopscope_records_dropped_total[1m]) < last_over_time(stopscope_records_dropped_total[1h] offset 1m)
            or last_over_time(stopscope_records_dropped_total[1m])
              and min_over_time(stopscope_records_dropped_total[1m]) < last_over_time(stopscope_records_dropped_total[1h] offset 1m)
            or last_over_time(stopscope_records_dropped_total[1m]) - last_over_time(stopscope_records_dropped_total[1h] offset 1m)
            or last_over_time(stopscope_records_dropped_total[1m]) - min_over_time(stopscope_records_dropped_total[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(stopscope_records_dropped_total[1m])
          ) > 0
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:gen_ai_client_operation_duration_seconds_bucket:increase
        expr: |-
          sum without (instance) (
            last_over_time(gen_ai_client_operation_duration_seconds_bucket[1m]) + (
              (
                max_over_time(gen_ai_client_operation_duration_seconds_bucket[1m]) > last_over_time(gen_ai_client_operation_duration_seconds_bucket[1m])
              ) - last_over_time(gen_ai_client_operation_duration_seconds_bucket[1h] offset 1m) > 0
            )
              and min_over_time(gen_ai_client_operation_duration_seconds_bucket[1m]) < last_over_time(gen_ai_client_operation_duration_seconds_bucket[1h] offset 1m)
            or last_over_time(gen_ai_client_operation_duration_seconds_bucket[1m])
              and min_over_time(gen_ai_client_operation_duration_seconds_bucket[1m]) < last_over_time(gen_ai_client_operation_duration_seconds_bucket[1h] offset 1m)
            or last_over_time(gen_ai_client_operation_duration_seconds_bucket[1m]) - last_over_time(gen_ai_client_operation_duration_seconds_bucket[1h] offset 1m)
            or last_over_time(gen_ai_client_operation_duration_seconds_bucket[1m]) - min_over_time(gen_ai_client_operation_duration_seconds_bucket[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(gen_ai_client_operation_duration_seconds_bucket[1m])
          )
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:gen_ai_client_operation_time_to_first_chunk_seconds_bucket:increase
        expr: |-
          sum without (instance) (
            last_over_time(gen_ai_client_operation_time_to_first_chunk_seconds_bucket[1m]) + (
              (
                max_over_time(gen_ai_client_operation_time_to_first_chunk_seconds_bucket[1m]) > last_over_time(gen_ai_client_operation_time_to_first_chunk_seconds_bucket[1m])
              ) - last_over_time(gen_ai_client_operation_time_to_first_chunk_seconds_bucket[1h] offset 1m) > 0
            )
              and min_over_time(gen_ai_client_operation_time_to_first_chunk_seconds_bucket[1m]) < last_over_time(gen_ai_client_operation_time_to_first_chunk_seconds_bucket[1h] offset 1m)
            or last_over_time(gen_ai_client_operation_time_to_first_chunk_seconds_bucket[1m])
              and min_over_time(gen_ai_client_operation_time_to_first_chunk_seconds_bucket[1m]) < last_over_time(gen_ai_client_operation_time_to_first_chunk_seconds_bucket[1h] offset 1m)
            or last_over_time(gen_ai_client_operation_time_to_first_chunk_seconds_bucket[1m]) - last_over_time(gen_ai_client_operation_time_to_first_chunk_seconds_bucket[1h] offset 1m)
            or last_over_time(gen_ai_client_operation_time_to_first_chunk_seconds_bucket[1m]) - min_over_time(gen_ai_client_operation_time_to_first_chunk_seconds_bucket[1m])
              and on (job, instance) (
                (last_over_time(stopscope_build_info[1m]) unless last_over_time(stopscope_build_info[1h] offset 1m))
                  and (
                    last_over_time(stopscope_build_info{instance=~"stopscope-run-.*"}[1m]) or last_over_time(stopscope_build_info[3d] offset 1h)
                    or last_over_time(stopscope_build_info[1m]) unless on () last_over_time(stopscope_build_info[3d] offset 5m)
                  )
              )
            or last_over_time(gen_ai_client_operation_time_to_first_chunk_seconds_bucket[1m])
          )
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_requests_active:sum
        expr: |-
          sum without (instance) (claude_requests_active and last_over_time(claude_requests_active[2m]))
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_ratelimit_remaining:min
        expr: |-
          min without (instance) (claude_ratelimit_remaining and last_over_time(claude_ratelimit_remaining[2m]))
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_ratelimit_limit:max
        expr: |-
          max without (instance) (claude_ratelimit_limit and last_over_time(claude_ratelimit_limit[2m]))
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_budget_limit_usd:max
        expr: |-
          max without (instance) (claude_budget_limit_usd and last_over_time(claude_budget_limit_usd[2m]))
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_budget_spent_usd:max
        expr: |-
          max without (instance) (claude_budget_spent_usd and last_over_time(claude_budget_spent_usd[2m]))
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_budget_forecast_usd:max
        expr: |-
          max without (instance) (claude_budget_forecast_usd and last_over_time(claude_budget_forecast_usd[2m]))
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_budget_runs_out_timestamp_seconds:max
        expr: |-
          max without (instance) (claude_budget_runs_out_timestamp_seconds and last_over_time(claude_budget_runs_out_timestamp_seconds[2m]))
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)
      - record: stopscope:claude_budget_partial:max
        expr: |-
          max without (instance) (claude_budget_partial and last_over_time(claude_budget_partial[2m]))
            unless on () last_over_time(stopscope:history:time[30d] offset -4m59s999ms)

receivers:
  # Alerts go to the URLs in .env. Or uncomment either block, or both, and fill in the URL.
  # Until then they show only on the pages of Alertmanager and Grafana.
  - &everyone
    name: default
    # webhook_configs:
    #   - url: https://example.com/alerts
    # slack_configs:
    #   - api_url: https://hooks.slack.com/services/YOUR/WEBHOOK/URL
    #     send_resolved: true
    #     title: '{{ template "stopscope.title" . }}'
    #     fallback: '{{ template "stopscope.title" . }}'
    #     text: '{{ template "stopscope.text" . }}'

  # To send one layer somewhere else, replace its "<<" with settings of its own.
  - {<<: *everyone, name: infrastructure}
  - {<<: *everyone, name: spend}
  - {<<: *everyone, name: client}
  - {<<: *everyone, name: model}
  - {<<: *everyone, name: self}

  # Give this one a webhook if you have a dead man's switch.
  - name: watchdog

route:
  receiver: default
  group_by: [alertname, job]
  group_wait: 10s
  # Also how long an alert waits if another team's, of the same name and job, was just sent.
  group_interval: 1m
  repeat_interval: 4h
  routes:
    - matchers: ['alertname="StopscopeWatchdog"']
      receiver: watchdog
      # A repeat waits for the next group_interval, so these give one every five minutes at most.
      group_interval: 1m
      repeat_interval: 4m
    - matchers: ['layer="infrastructure"']
      receiver: infrastructure
    - matchers: ['layer="spend"']
      receiver: spend
    - matchers: ['layer="client"']
      receiver: client
    - matchers: ['layer="model"']
      receiver: model
    - matchers: ['layer="self"']
      receiver: self

# There are no inhibit_rules, which would have to name every label of --alert.group-by.
# The rules themselves hold back a warning that its own critical alert makes redundant.

templates:
  - slack.tmpl

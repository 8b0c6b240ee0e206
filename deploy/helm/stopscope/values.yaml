# See docs/kubernetes.md in the repository.

# No image is published: build the repository's Dockerfile and push it to your registry.
image:
  repository: ""
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: [] # - name: my-registry

# Your own labels, as in --label.
labels: []

# The configuration file. The proxies get its upstreams and keys, and the server the rest.
# Put each key's fingerprint in quotes.
config: {}

# The text of a price file: --set-file prices=prices.yaml
prices: ""

# Any other flag, as its variable, for the proxies and the server alike. Each has an env of its own too.
#   STOPSCOPE_CALLS_USER: hash
#   STOPSCOPE_CALLS_USER_SECRET: {secretKeyRef: {name: stopscope, key: user-secret}}
env: {}

# The chart makes a Secret for each of these, and keeps it. To give your own: {name: stopscope, key: admin-token}
# Do that for all four with "helm template" or Argo CD, which cannot look a Secret up and would make new ones each time.
# Further tokens, and single sign-on, go in config.access.
tokens:
  proxy: {} # The proxies send with it. Letters and digits only.
  sender: {} # For your programs and laptops.
  viewer: {} # Prometheus scrapes with it.
  admin: {}

# The lists hold NetworkPolicy peers: - namespaceSelector: {matchLabels: {team: search}}
networkPolicy:
  enabled: true
  # Who may call the proxies. If it is empty, anyone may.
  callsFrom: []
  # Who may send, scrape or read, besides this namespace, monitoring.sidecarNamespaces and pods named prometheus.
  webFrom: []

# For the UI, at server.externalURL.
ingress:
  enabled: false
  className: ""
  annotations: {}
  tlsSecret: ""

clusterDomain: cluster.local

proxy:
  replicas: 2
  upstream: https://api.anthropic.com
  # The job of the proxies' own series, and of calls that name none.
  job: stopscope
  # How long a stopping pod still takes calls, while the cluster learns that it is going.
  stopDelaySeconds: 15
  # How long the calls in flight may then go on.
  drainSeconds: 600
  # For the pods' AWS role, if an upstream signs.
  serviceAccountAnnotations: {}
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}
  env: {}
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

# The one instance that has the UI, the history, the call log and the budgets.
server:
  job: stopscope-server
  # The UI's address in notifications and for the Ingress. If it has a path, every route moves under that.
  externalURL: ""
  # Host names of the UI, besides that one and the Service's.
  allowedHosts: []
  # A container, such as oauth2-proxy, that listens on 4180 and passes on to 127.0.0.1:4381. The Ingress then leads to it.
  # Set config.access.sso.from to 127.0.0.1: with a range of pods, any of them could name itself an admin.
  authProxy: {}
  # Each is the Secret that holds a URL: {name: stopscope, key: slack-url}
  receivers:
    slack: {}
    webhook: {}
    alertmanager: {}
    heartbeat: {} # A dead man's switch.
  # Keeps the call log there. A URL, or {secretKeyRef: {name: ..., key: ...}} if it has a password.
  victoriaLogs: null
  persistence:
    enabled: true
    # Room for the default limits: 10 GB of calls and 2 GB of history.
    size: 20Gi
    storageClass: ""
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 2Gi}
  env: {}
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

# A ServiceMonitor, a PrometheusRule, and dashboards for Grafana's sidecar.
monitoring:
  # true, false, or auto: where the cluster has the Prometheus operator's resources.
  enabled: auto
  # What your Prometheus selects them by, such as release: kube-prometheus-stack.
  labels: {}
  # Other namespaces in which Stopscope runs as a sidecar.
  sidecarNamespaces: []
  # false leaves alerting to the server, and gives Prometheus only the recording rules.
  alerts: true
  # Where Prometheus's alerts link to. The default is the server's page.
  grafanaURL: ""
  dashboardLabels: {grafana_dashboard: "1"}
  dashboardAnnotations: {}
  # Your own files from "exporter generate", in place of the chart's:
  #   --set-file monitoring.rules=alerts/rules.yaml,monitoring.dashboards.cost=dashboards/cost.json
  rules: ""
  dashboards: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

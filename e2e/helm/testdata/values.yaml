# Most of what a user can set.
image: {repository: registry.example.com/stopscope, tag: 20261226, pullSecrets: [{name: registry}]}
labels: [team, service, namespace]
config:
  keys:
    "b5a2c9625061": {name: nightly, job: evals} # the key "dummy"
  budgets:
    - {name: evals, match: {job: evals}, usd: 5000000, period: month}
prices: |
  version: 1
  models:
    claude-opus-5: {input: 1000, output: 1000}
env:
  OTEL_METRIC_EXPORT_INTERVAL: 500
  STOPSCOPE_CALLS_USER: hash
  STOPSCOPE_CALLS_USER_SECRET: {secretKeyRef: {name: ours, key: user-secret}}
proxy:
  serviceAccountAnnotations: {example.com/role: caller}
  podAnnotations: {example.com/owner: platform}
  podLabels: {tier: edge}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: [{key: spot, operator: Exists}]
  priorityClassName: high
  volumes: [{name: scratch, emptyDir: {}}]
  volumeMounts: [{name: scratch, mountPath: /scratch}]
server:
  externalURL: https://stopscope.example.com/claude
  receivers:
    webhook: {name: ours, key: webhook}
    heartbeat: {name: ours, key: heartbeat}
  persistence: {storageClass: fast}
ingress: {enabled: true, className: nginx, tlsSecret: ours-tls, annotations: {example.com/issuer: ours}}
networkPolicy:
  webFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress}}}]
  callsFrom: [{namespaceSelector: {matchLabels: {claude: allowed}}}]
monitoring:
  labels: {release: prometheus}
  sidecarNamespaces: [shop]
  dashboardAnnotations: {grafana_folder: Claude}

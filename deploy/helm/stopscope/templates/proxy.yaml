{{- $name := printf "%s-proxy" (include "stopscope.name" .) -}}
{{- $proxy := .Values.proxy -}}
{{- range $fingerprint, $_ := .Values.config.keys -}}
  {{- if not (regexMatch "^[0-9a-fA-F]{12}$" $fingerprint) -}}
    {{- fail (printf "config.keys: %s is not 12 hex digits. Put each fingerprint in quotes, or YAML may read it as a number." $fingerprint) -}}
  {{- end -}}
{{- end -}}
{{- $env := dict
  "STOPSCOPE_UPSTREAM" $proxy.upstream
  "STOPSCOPE_PROXY_LISTEN_ADDRESS" ":4380"
  "STOPSCOPE_PROXY_DRAIN_TIMEOUT" (printf "%ds" (int $proxy.drainSeconds))
  "STOPSCOPE_STORAGE_DISABLED" "true"
  "STOPSCOPE_CALLS_URL" ""
  "OTEL_EXPORTER_OTLP_ENDPOINT" (printf "http://%s:4381%s" (include "stopscope.serverHost" .) (include "stopscope.routePrefix" .))
  "OTEL_LOGS_EXPORTER" "otlp"
  "ACCESS_TOKEN" (dict "secretKeyRef" (include "stopscope.tokenSecret" (list . "proxy") | fromJson))
-}}
{{- /* Kubernetes expands a variable that comes earlier, and they are sorted. A signal that is sent elsewhere gets no token. */ -}}
{{- range list "LOGS" "METRICS" -}}
  {{- $endpoint := printf "OTEL_EXPORTER_OTLP_%s_ENDPOINT" . -}}
  {{- if not (or (hasKey $.Values.env $endpoint) (hasKey $proxy.env $endpoint)) -}}
    {{- $_ := set $env (printf "OTEL_EXPORTER_OTLP_%s_HEADERS" .) "Authorization=Bearer%20$(ACCESS_TOKEN)" -}}
  {{- end -}}
{{- end -}}
{{- /* Metrics that were pushed to the Prometheus that scrapes them would count twice. */ -}}
{{- if include "stopscope.monitored" . }}{{ $_ := set $env "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT" "" }}{{ end -}}
{{- $pod := dict "root" . "component" "proxy" "env" $env "tokens" (list "viewer") "config" (pick .Values.config "version" "upstreams" "keys") -}}
{{ include "stopscope.configMap" $pod }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "stopscope.labels" . | nindent 4 }}
  {{- with $proxy.serviceAccountAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "stopscope.labels" . | nindent 4 }}
spec:
  replicas: {{ $proxy.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels:
      {{- include "stopscope.selector" . | nindent 6 }}
      app.kubernetes.io/component: proxy
  template:
    metadata: {{- include "stopscope.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "stopscope.pod" $pod | nindent 6 }}
      serviceAccountName: {{ $name }}
      # The delay, the drain, and time to send the last metrics and records.
      terminationGracePeriodSeconds: {{ add $proxy.stopDelaySeconds $proxy.drainSeconds 30 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "stopscope.selector" . | nindent 14 }}
              app.kubernetes.io/component: proxy
      containers:
        - {{- include "stopscope.container" $pod | nindent 10 }}
          ports:
            - {name: proxy, containerPort: 4380}
            - {name: web, containerPort: 4381}
          # SIGTERM closes the listener, so it must wait until no node sends calls here.
          lifecycle:
            preStop:
              sleep: {seconds: {{ int $proxy.stopDelaySeconds }}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "stopscope.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "stopscope.selector" . | nindent 4 }}
    app.kubernetes.io/component: proxy
  ports:
    - {name: proxy, port: 4380, targetPort: proxy, appProtocol: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "stopscope.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "stopscope.selector" . | nindent 6 }}
      app.kubernetes.io/component: proxy

{{- $name := include "stopscope.name" . -}}
{{- $server := .Values.server -}}
{{- $host := include "stopscope.serverHost" . -}}
{{- $hosts := concat (list $name (trimSuffix ".svc" $host) $host (printf "%s.%s" $host .Values.clusterDomain)) $server.allowedHosts -}}
{{- /* Calls belong on the proxies, so the server's own proxy stays on loopback. */ -}}
{{- $env := dict
  "STOPSCOPE_PROXY_LISTEN_ADDRESS" "127.0.0.1:4380"
  "STOPSCOPE_STORAGE_DISABLED" "false"
  "STOPSCOPE_STORAGE_PATH" "/data/stopscope"
  "STOPSCOPE_WEB_ALLOWED_HOST" (join "," $hosts)
  "STOPSCOPE_WEB_EXTERNAL_URL" $server.externalURL
  "STOPSCOPE_CALLS_URL" (default "" $server.victoriaLogs)
-}}
{{- range $receiver, $variable := dict "slack" "STOPSCOPE_ALERT_SLACK_URL" "webhook" "STOPSCOPE_ALERT_WEBHOOK_URL" "alertmanager" "STOPSCOPE_ALERTMANAGER_URL" -}}
  {{- $secret := get $server.receivers $receiver -}}
  {{- $_ := set $env $variable (empty $secret | ternary "" (dict "secretKeyRef" $secret)) -}}
{{- end -}}
{{- $pod := dict "root" . "component" "server" "env" $env "config" (omit .Values.config "upstreams" "keys") -}}
{{ include "stopscope.configMap" $pod }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}-server
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "stopscope.labels" . | nindent 4 }}
spec:
  replicas: 1
  serviceName: {{ $name }}-pods
  # Under the default policy, a pod that fails on a bad setting is not replaced when the setting is corrected.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "stopscope.selector" . | nindent 6 }}
      app.kubernetes.io/component: server
  template:
    metadata: {{- include "stopscope.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "stopscope.pod" $pod | nindent 6 }}
        {{- if not $server.persistence.enabled }}
        - name: data
          emptyDir: {}
        {{- end }}
      terminationGracePeriodSeconds: 60
      containers:
        - {{- include "stopscope.container" $pod | nindent 10 }}
            - {name: data, mountPath: /data}
          ports:
            - {name: web, containerPort: 4381}
  {{- if $server.persistence.enabled }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $server.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ $server.persistence.size }}}
  {{- end }}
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
    app.kubernetes.io/component: server
  ports:
    - {name: web, port: 4381, targetPort: web, appProtocol: http}
---
# Every pod, for scraping. One that drains is not ready, but still counts calls.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-pods
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "stopscope.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "stopscope.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 4381, targetPort: web, appProtocol: http}

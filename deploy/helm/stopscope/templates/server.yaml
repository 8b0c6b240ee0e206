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
  "STOPSCOPE_CALLS_URL" (default "" $server.victoriaLogs)
-}}
{{- $pod := dict "root" . "component" "server" "env" $env "tokens" (list "proxy" "sender" "viewer" "admin") "config" (omit .Values.config "upstreams" "keys") -}}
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
        {{- with $server.authProxy }}
        - {{- merge (dict "name" "sso" "ports" (list (dict "name" "sso" "containerPort" 4180))) . | toYaml | nindent 10 }}
        {{- end }}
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
    {{- if $server.authProxy }}
    - {name: sso, port: 4180, targetPort: sso, appProtocol: http}
    {{- end }}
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

{{- if include "stopscope.monitored" . -}}
{{- $dashboards := deepCopy .Values.monitoring.dashboards -}}
{{- range $path, $_ := .Files.Glob "_generated/dashboards/*.json" -}}
  {{- $dashboards = merge $dashboards (dict (base $path | trimSuffix ".json") ($.Files.Get $path)) -}}
{{- end -}}
{{- range $name, $text := $dashboards }}
{{- if not (fromJson $text).panels }}{{ fail (printf "monitoring.dashboards.%s is not a dashboard. Give it by --set-file." $name) }}{{ end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "stopscope.name" $ }}-dashboard-{{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "stopscope.labels" $ | nindent 4 }}
    {{- with $.Values.monitoring.dashboardLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- with $.Values.monitoring.dashboardAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  stopscope-{{ $name }}.json: {{ toJson $text }}
{{- end }}
{{- end }}

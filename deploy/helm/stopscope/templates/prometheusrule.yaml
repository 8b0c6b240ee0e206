{{- if include "stopscope.monitored" . -}}
{{- $monitoring := .Values.monitoring -}}
{{- $page := default "http://localhost:4381" .Values.server.externalURL | trimSuffix "/" -}}
{{- /* The file is data, so its own templates reach Prometheus as they are. Only compose.yaml's addresses change. */ -}}
{{- $file := default (.Files.Get "_generated/rules.yaml") $monitoring.rules
  | replace "http://localhost:4381/runbooks" (printf "%s/runbooks" $page)
  | replace "http://localhost:3000/d/" (printf "%s/d/" (default $page $monitoring.grafanaURL | trimSuffix "/"))
  | fromYaml -}}
{{- if not $file.groups -}}
  {{- fail "There are no rules. Give monitoring.rules by --set-file, or install from a checkout that has symbolic links or from what helm package makes of one." -}}
{{- end -}}
{{- if not $monitoring.alerts -}}
  {{- range $group := $file.groups -}}
    {{- $recording := list -}}
    {{- range $group.rules }}{{ if .record }}{{ $recording = append $recording . }}{{ end }}{{ end -}}
    {{- $_ := set $group "rules" $recording -}}
  {{- end -}}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "stopscope.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "stopscope.labels" . | nindent 4 }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec: {{- toYaml $file | nindent 2 }}
{{- end }}

{{/* It leaves room for the suffixes, and for the hash in a StatefulSet's labels. */}}
{{- define "stopscope.name" -}}
{{- ternary .Release.Name (printf "%s-stopscope" .Release.Name) (contains "stopscope" .Release.Name) | trunc 45 | trimSuffix "-" -}}
{{- end -}}

{{- define "stopscope.serverHost" -}}
{{ include "stopscope.name" . }}.{{ .Release.Namespace }}.svc
{{- end -}}

{{/* Every pod serves under the path of the external URL. It is empty, or has no slash at its end. */}}
{{- define "stopscope.routePrefix" -}}
{{ (urlParse .Values.server.externalURL).path | trimSuffix "/" }}
{{- end -}}

{{- define "stopscope.selector" -}}
app.kubernetes.io/name: stopscope
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "stopscope.labels" -}}
{{ include "stopscope.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* Not empty if Prometheus scrapes the pods. */}}
{{- define "stopscope.monitored" -}}
{{- $operator := .Capabilities.APIVersions.Has "monitoring.coreos.com/v1" -}}
{{- $wanted := toString .Values.monitoring.enabled -}}
{{- if or (eq $wanted "true") (and (eq $wanted "auto") $operator) }}true{{ end -}}
{{- end -}}

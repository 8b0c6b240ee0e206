{{- if include "stopscope.monitored" . -}}
{{- /* Sidecars have a monitor of their own, so that the token is not sent to other teams' pods. */ -}}
{{- range $suffix, $namespaces := dict "" (list .Release.Namespace) "-sidecars" (without .Values.monitoring.sidecarNamespaces .Release.Namespace) }}
{{- with $namespaces }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "stopscope.name" $ }}{{ $suffix }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "stopscope.labels" $ | nindent 4 }}
    {{- with $.Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  namespaceSelector:
    matchNames: {{ toJson . }}
  selector:
    matchLabels:
      {{- include "stopscope.selector" $ | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      interval: 10s
      {{- if not $suffix }}
      path: {{ include "stopscope.routePrefix" $ }}/metrics
      authorization:
        credentials: {{ include "stopscope.tokenSecret" (list $ "viewer") }}
      {{- end }}
      # Each caller's series carry its own job.
      honorLabels: true
      relabelings:
        # The others get the job under which the pod also pushes them.
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_label_stopscope_job], regex: (.+), targetLabel: job}
        {{- range $.Values.labels }}
        {{- if has . (list "namespace" "pod" "service" "container" "endpoint") }}
        # Else a call without this label would get Kubernetes's value for it.
        - {action: replace, sourceLabels: [{{ . }}], targetLabel: k8s_{{ . }}}
        - {action: labeldrop, regex: {{ . }}}
        {{- end }}
        {{- end }}
      # For a Prometheus that has overrideHonorLabels.
      metricRelabelings:
        - {action: replace, sourceLabels: [exported_job], regex: (.+), targetLabel: job}
        - {action: labeldrop, regex: exported_job}
{{- end }}
{{- end }}
{{- end }}

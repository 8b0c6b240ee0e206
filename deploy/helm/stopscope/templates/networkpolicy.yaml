{{- $policy := .Values.networkPolicy -}}
{{- if $policy.enabled -}}
{{- if and .Values.ingress.enabled (not .Values.server.authProxy) (not $policy.webFrom) -}}
  {{- fail "The NetworkPolicy would keep your ingress controller out: list it in networkPolicy.webFrom." -}}
{{- end -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "stopscope.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "stopscope.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "stopscope.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 4380}]
      {{- with $policy.callsFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    - ports: [{port: 4381}]
      from:
        - namespaceSelector:
            matchExpressions:
              - key: kubernetes.io/metadata.name
                operator: In
                values: {{ prepend .Values.monitoring.sidecarNamespaces .Release.Namespace | uniq | toJson }}
        - namespaceSelector: {}
          podSelector:
            matchExpressions:
              - {key: app.kubernetes.io/name, operator: In, values: [prometheus, prometheus-agent]}
        {{- with $policy.webFrom }}{{ toYaml . | nindent 8 }}{{ end }}
    {{- if .Values.server.authProxy }}
    - ports: [{port: 4180}]
    {{- end }}
{{- end }}

{{- $ingress := .Values.ingress -}}
{{- if $ingress.enabled -}}
{{- $url := required "The Ingress takes its host and path from server.externalURL." .Values.server.externalURL | urlParse -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "stopscope.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "stopscope.labels" . | nindent 4 }}
  {{- with $ingress.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $ingress.tlsSecret }}
  tls:
    - {hosts: [{{ quote $url.hostname }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote $url.hostname }}
      http:
        paths:
          {{- $prefix := include "stopscope.routePrefix" . }}
          {{- $paths := dict ($prefix | default "/") (empty .Values.server.authProxy | ternary "web" "sso") }}
          {{- /* Senders have tokens, and cannot sign in. */}}
          {{- if .Values.server.authProxy }}{{ $_ := set $paths (print $prefix "/v1") "web" }}{{ end }}
          {{- range $path, $port := $paths }}
          - path: {{ quote $path }}
            pathType: Prefix
            backend:
              service: {name: {{ include "stopscope.name" $ }}, port: {name: {{ $port }}}}
          {{- end }}
{{- end }}

{{- range $holder, $_ := include "stopscope.roles" . | fromYaml }}
{{- if not (get $.Values.tokens $holder) }}
{{- $name := printf "%s-%s-token" (include "stopscope.name" $) $holder }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "stopscope.labels" $ | nindent 4 }}
  # Like the server's volume, it outlasts the release: others hold copies.
  annotations: {helm.sh/resource-policy: keep}
data:
  token: {{ lookup "v1" "Secret" $.Release.Namespace $name | dig "data" "token" (randAlphaNum 40 | b64enc) | quote }}
{{- end }}
{{- end }}

{{/*
What the proxies' pods and the server's have in common. Each template here takes a dict of
  root       the chart's context
  component  "proxy" or "server", which is also its key in the values
  config     its part of the configuration file
  tokens     the names of the chart's tokens that it accepts
  env        the variables that only it gets
*/}}

{{- define "stopscope.files" -}}
{{- $config := merge (deepCopy .config) (dict "version" 1) -}}
{{- $access := $config.access | default dict -}}
{{- $tokens := $access.tokens | default list -}}
{{- $roles := include "stopscope.roles" . | fromYaml -}}
{{- range .tokens }}{{ $tokens = append $tokens (dict "name" . "role" (get $roles .) "file" (print "/etc/stopscope-tokens/" .)) }}{{ end -}}
stopscope.yaml: {{ set $config "access" (set $access "tokens" $tokens) | toYaml | quote }}
{{- with .root.Values.prices }}
prices.yaml: {{ toJson . }}
{{- end }}
{{- end -}}

{{- define "stopscope.configMap" -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "stopscope.name" .root }}-{{ .component }}
  namespace: {{ .root.Release.Namespace | quote }}
  labels: {{- include "stopscope.labels" .root | nindent 4 }}
data: {{- include "stopscope.files" . | nindent 2 }}
{{- end -}}

{{- define "stopscope.podMetadata" -}}
{{- $own := get .root.Values .component -}}
labels:
  {{- include "stopscope.labels" .root | nindent 2 }}
  app.kubernetes.io/component: {{ .component }}
  stopscope-job: {{ $own.job | quote }}
  {{- with $own.podLabels }}{{ toYaml . | nindent 2 }}{{ end }}
annotations:
  checksum/files: {{ include "stopscope.files" . | sha256sum | quote }}
  {{- with $own.podAnnotations }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end -}}

{{/* It ends in the list of volumes, so that more can follow. */}}
{{- define "stopscope.pod" -}}
{{- $own := get .root.Values .component -}}
automountServiceAccountToken: false
# Else each Service becomes STOPSCOPE_* variables, which are the exporter's flags.
enableServiceLinks: false
securityContext: {{- toYaml .root.Values.podSecurityContext | nindent 2 }}
{{- with .root.Values.image.pullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- range $field, $value := pick $own "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- with $value }}
{{ $field }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
volumes:
  {{- with $own.volumes }}{{ toYaml . | nindent 2 }}{{ end }}
  - name: files
    configMap: {name: {{ include "stopscope.name" .root }}-{{ .component }}}
  - name: tokens
    projected:
      sources:
        {{- range .tokens }}
        {{- $secret := include "stopscope.tokenSecret" (list $.root .) | fromJson }}
        - secret: {name: {{ quote $secret.name }}, items: [{key: {{ quote $secret.key }}, path: {{ . }}}]}
        {{- end }}
  - name: tmp
    emptyDir: {}
{{- end -}}

{{/* It ends in the list of mounts, so that more can follow. */}}
{{- define "stopscope.container" -}}
{{- $own := get .root.Values .component -}}
{{- $image := .root.Values.image -}}
{{- $unpublished := "No image is published. Build the Dockerfile, push it, and set image.repository and image.tag." -}}
name: {{ .component }}
image: "{{ required $unpublished $image.repository }}:{{ required $unpublished $image.tag | toJson | trimAll `"` }}"
imagePullPolicy: {{ $image.pullPolicy }}
args: [serve]
env: {{- include "stopscope.env" . | trim | nindent 2 }}
resources: {{- toYaml $own.resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
# The server may first have to replay or upgrade its history.
startupProbe:
  httpGet: {path: /-/ready, port: web}
  periodSeconds: 2
  failureThreshold: {{ eq .component "server" | ternary 900 60 }}
readinessProbe:
  httpGet: {path: /-/ready, port: web}
  periodSeconds: 5
  timeoutSeconds: 5
# A restart costs calls, so a busy process gets a minute to answer.
livenessProbe:
  httpGet: {path: /-/healthy, port: web}
  timeoutSeconds: 5
  failureThreshold: 6
volumeMounts:
  {{- with $own.volumeMounts }}{{ toYaml . | nindent 2 }}{{ end }}
  - {name: files, mountPath: /etc/stopscope, readOnly: true}
  - {name: tokens, mountPath: /etc/stopscope-tokens, readOnly: true}
  - {name: tmp, mountPath: /tmp}
{{- end -}}

{{/* An empty variable is left out, but stays the chart's: other objects depend on its value. */}}
{{- define "stopscope.env" -}}
{{- $values := .root.Values -}}
{{- $own := get $values .component -}}
{{- $all := merge (dict
  "OTEL_SERVICE_NAME" $own.job
  "STOPSCOPE_WEB_LISTEN_ADDRESS" ":4381"
  "STOPSCOPE_WEB_EXTERNAL_URL" $values.server.externalURL
  "STOPSCOPE_WEB_ROUTE_PREFIX" ""
  "STOPSCOPE_CONFIG" "/etc/stopscope/stopscope.yaml"
  "STOPSCOPE_PRICES" (empty $values.prices | ternary "" "/etc/stopscope/prices.yaml")
  "STOPSCOPE_LABEL" (join "," $values.labels)
) .env -}}
{{- /* The proxies need the receivers too, to say that the server is gone. */ -}}
{{- $receivers := dict "slack" "STOPSCOPE_ALERT_SLACK_URL" "webhook" "STOPSCOPE_ALERT_WEBHOOK_URL" "alertmanager" "STOPSCOPE_ALERTMANAGER_URL" -}}
{{- if eq .component "server" }}{{ $_ := set $receivers "heartbeat" "STOPSCOPE_ALERT_HEARTBEAT_URL" }}{{ end -}}
{{- range $receiver, $variable := $receivers -}}
  {{- $secret := get $values.server.receivers $receiver -}}
  {{- $_ := set $all $variable (empty $secret | ternary "" (dict "secretKeyRef" $secret)) -}}
{{- end -}}
{{- $users := deepCopy $values.env -}}
{{- range $name, $value := $own.env }}{{ $_ := set $users $name $value }}{{ end -}}
{{- range $name, $value := $users -}}
  {{- if hasKey $all $name }}{{ fail (printf "%s cannot be given in env: the chart sets it from its other values." $name) }}{{ end -}}
  {{- if eq $name "STOPSCOPE_WEB_CONFIG_FILE" }}{{ fail "STOPSCOPE_WEB_CONFIG_FILE would lock out the probes, the scrapes and the proxies' records. The chart has tokens of its own, and an Ingress for TLS." }}{{ end -}}
  {{- $_ := set $all $name (or (kindIs "string" $value) (kindIs "map" $value) | ternary $value (toJson $value)) -}}
{{- end -}}
{{- range $name, $value := $all -}}
{{- with $value }}
- name: {{ $name }}
  {{ kindIs "map" . | ternary "valueFrom" "value" }}: {{ toJson . }}
{{- end -}}
{{- end -}}
{{- end -}}

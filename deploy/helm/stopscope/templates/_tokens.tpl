{{/* The chart's own tokens, each with its role. */}}
{{- define "stopscope.roles" -}}
{proxy: sender, sender: sender, viewer: viewer, admin: admin}
{{- end -}}

{{/* The name and key of a token's Secret. It takes a list of the chart's context and the token's name. */}}
{{- define "stopscope.tokenSecret" -}}
{{- $root := first . -}}
{{- get $root.Values.tokens (last .) | default (dict "name" (printf "%s-%s-token" (include "stopscope.name" $root) (last .)) "key" "token") | toJson -}}
{{- end -}}

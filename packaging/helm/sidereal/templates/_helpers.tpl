{{/* The name of every object. A release's name has at most 53 characters, so the result fits in a label. */}}
{{- define "sidereal.name" -}}
{{- if contains "sidereal" .Release.Name }}{{ .Release.Name }}{{ else }}{{ .Release.Name }}-sidereal{{ end }}
{{- end }}

{{- define "sidereal.selector" -}}
app.kubernetes.io/name: sidereal
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "sidereal.metadata" -}}
name: {{ include "sidereal.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "sidereal.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "sidereal.scheme" -}}
{{ if .Values.api.tls }}https{{ else }}http{{ end }}
{{- end }}

{{/* The sections of Sidereal's config that the chart writes. */}}
{{- define "sidereal.settings" -}}
{{- $store := dict "type" "sqlite" }}
{{- if .Values.postgres.secretName }}
{{- $store = dict "type" "postgres" "url" "${env:SIDEREAL_STORE_URL}" }}
{{- end }}
{{- $api := dict "listen" (printf ":%d" (int .Values.port)) }}
{{- toYaml (dict "store" (merge $store .Values.store) "api" (merge $api .Values.api)) }}
{{- end }}

{{/* Refuses values with which the scheduler would not start, or would run jobs twice. */}}
{{- define "sidereal.validate" -}}
{{- if and (gt (int .Values.replicas) 1) (not .Values.postgres.secretName) }}
{{- fail "more than one replica needs PostgreSQL; set postgres.secretName" }}
{{- end }}
{{- if or .Values.store.type .Values.store.url }}
{{- fail "the chart sets store.type and store.url; to use PostgreSQL, set postgres.secretName" }}
{{- end }}
{{- if .Values.api.listen }}
{{- fail "the chart sets api.listen; set port instead" }}
{{- end }}
{{- $config := fromYaml .Values.config }}
{{- with $config.Error }}
{{- fail (printf "config is not valid YAML: %s" .) }}
{{- end }}
{{- range list "store" "api" }}
{{- if hasKey $config . }}
{{- fail (printf "the chart writes the section %s; move its keys from config to the value %s" . .) }}
{{- end }}
{{- end }}
{{- if and .Values.postgres.secretName (not (hasKey ($config.scheduler | default dict) "name")) }}
{{- fail "PostgreSQL needs a name for the cluster; add scheduler.name to config" }}
{{- end }}
{{- end }}

apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "sidereal.metadata" . | nindent 2 }}
data:
  jobs.yaml: {{ toJson .Values.config }}
  settings.yaml: |
    {{- include "sidereal.settings" . | nindent 4 }}

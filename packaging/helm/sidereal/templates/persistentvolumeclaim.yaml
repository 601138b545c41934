{{- if not (or .Values.postgres.secretName .Values.persistence.existingClaim) -}}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "sidereal.metadata" . | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep # The volume has the record of what has run.
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ quote .Values.persistence.size }}
{{- end }}

apiVersion: v1
kind: Service
metadata:
  {{- include "sidereal.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "sidereal.selector" . | nindent 4 }}
  ports:
    - name: api
      port: {{ int .Values.port }}
      targetPort: api

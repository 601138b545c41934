{{- include "sidereal.validate" . }}
{{- $postgres := .Values.postgres.secretName }}
{{- $scheduler := (fromYaml .Values.config).scheduler | default dict }}
{{- $scheme := include "sidereal.scheme" . | upper -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "sidereal.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    {{- if $postgres }}
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- else }}
    type: Recreate # The old pod must release the store first.
    {{- end }}
  selector:
    matchLabels:
      {{- include "sidereal.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "sidereal.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        # A change to these settings needs a restart. A change to the jobs does not.
        checksum/settings: {{ list .Values.store (pick $scheduler "name" "node") | toJson | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      terminationGracePeriodSeconds: {{ int .Values.terminationGracePeriodSeconds }}
      enableServiceLinks: false # A Service named sidereal would add SIDEREAL_* variables.
      {{- with .Values.serviceAccountName }}
      serviceAccountName: {{ quote . }}
      {{- else }}
      automountServiceAccountToken: false
      {{- end }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      {{- range $key := list "imagePullSecrets" "initContainers" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- if $postgres }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "sidereal.selector" . | nindent 14 }}
      {{- end }}
      containers:
        - name: sidereal
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          env:
            - {name: SIDEREAL_CONFIG, value: /etc/sidereal}
            {{- if $postgres }}
            - name: SIDEREAL_STORE_URL
              valueFrom:
                secretKeyRef: {name: {{ quote $postgres }}, key: {{ quote .Values.postgres.secretKey }}}
            {{- end }}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          {{- with .Values.envFrom }}
          envFrom: {{ toJson . }}
          {{- end }}
          ports:
            - {name: api, containerPort: {{ int .Values.port }}}
          startupProbe: # The port opens only after the store has opened.
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 1
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: api, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext: {{ toJson .Values.securityContext }}
          volumeMounts:
            - {name: config, mountPath: /etc/sidereal, readOnly: true} # No subPath, which never updates.
            - {name: state, mountPath: /var/lib/sidereal}
            - {name: tmp, mountPath: /tmp}
            {{- range .Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "sidereal.name" . }}
        - name: state
          {{- if $postgres }}
          emptyDir: {} # All durable data is in the database.
          {{- else }}
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (include "sidereal.name" .) | quote }}
          {{- end }}
        - {name: tmp, emptyDir: {}}
        {{- range .Values.volumes }}
        - {{ toJson . }}
        {{- end }}

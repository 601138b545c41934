config: |
  scheduler: {name: shop, timezone: UTC}
  plugins: {dir: /plugins}
  jobs:
    - {name: report, command: echo done, cron: "0 6 * * *"}
image: {repository: shop/sidereal, tag: "1.10", pullPolicy: Always}
imagePullSecrets: [{name: registry}]
replicas: 3
postgres: {secretName: database, secretKey: uri}
store: {leader_lease: 5s}
api:
  token: "${env:API_TOKEN}"
  tls: {cert: /tls/tls.crt, key: /tls/tls.key}
port: 8443
serviceMonitor:
  enabled: true
  interval: 1m
  labels: {release: prometheus}
  tlsConfig: {serverName: shop-sidereal}
  authorization: {credentials: {name: api, key: token}}
podDisruptionBudget: {maxUnavailable: 34%}
terminationGracePeriodSeconds: 1000000
resources:
  limits: {memory: 1Gi}
env:
  - name: API_TOKEN
    valueFrom:
      secretKeyRef: {name: api, key: token}
envFrom: [{secretRef: {name: shop}}]
volumes: [{name: plugins, emptyDir: {}}]
volumeMounts: [{name: plugins, mountPath: /plugins}]
initContainers:
  - name: plugins
    image: shop/plugins
    volumeMounts: [{name: plugins, mountPath: /out}]
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: batch, operator: Exists}]
affinity:
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname}]
podAnnotations: {owner: "true"}
podLabels: {team: shop}
serviceAccountName: jobs
podSecurityContext: {runAsUser: 1000}
securityContext: {readOnlyRootFilesystem: false}

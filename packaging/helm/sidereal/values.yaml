# The text of jobs.yaml. To read it from a file, use --set-file config=jobs.yaml.
# A change takes effect without a restart. The chart adds the sections store and api.
config: |
  jobs: []

image:
  repository: sidereal
  tag: "" # The default is the chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# More than one replica needs PostgreSQL.
replicas: 1

postgres:
  # The Secret that has the database's URL. If it is empty, the store is SQLite on a volume.
  secretName: ""
  secretKey: url

# The volume for SQLite. It must be a block volume, not NFS. Uninstalling the chart keeps it.
persistence:
  existingClaim: ""
  storageClass: "" # The default is the cluster's default class.
  size: 1Gi

# More keys for the sections store and api, such as api.token: "${env:API_TOKEN}".
# Without a token, the port serves only health checks and metrics.
store: {}
api: {}
port: 7433

# The ServiceMonitor needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
  tlsConfig: {} # Set this if api.tls is set.
  # If any API token is limited to some jobs, Prometheus needs a token too.
  # For example: {credentials: {name: SECRET, key: KEY}}
  authorization: {}

# The budget is created only if there is more than one replica.
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# This must be longer than scheduler.shutdown_timeout plus kill_grace.
terminationGracePeriodSeconds: 40

resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 256Mi}

# These have the same form as in a pod.
env: []
envFrom: []
volumes: []
volumeMounts: []
initContainers: []
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}
podLabels: {}
# If this is empty, the pod gets no token for the Kubernetes API.
serviceAccountName: ""

podSecurityContext:
  runAsNonRoot: true
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}

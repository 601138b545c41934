# Three replicas that act as one scheduler, on PostgreSQL. Fill in your image, then:
#
#   kubectl create secret generic sidereal --from-literal=store-url=postgres://USER:PASSWORD@HOST/DATABASE
#   kubectl apply -f cluster.yaml
#   kubectl exec deploy/sidereal -- sidereal status
apiVersion: v1
kind: ConfigMap
metadata:
  name: sidereal-jobs
data:
  jobs.yaml: |
    scheduler: {name: my-app, timezone: UTC} # Each node is named after its pod.
    store: {type: postgres, url: "${env:SIDEREAL_STORE_URL}"}
    api: {listen: ":7433"} # With no token, it serves only health and metrics.
    jobs:
      - name: invoices
        plugin: http
        data: {url: "http://my-app:8080/tasks/invoices", method: POST}
        cron: "0 6 * * *"
        retry: 5
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sidereal
spec:
  replicas: 3
  selector:
    matchLabels: {app: sidereal}
  template:
    metadata:
      labels: {app: sidereal}
    spec:
      terminationGracePeriodSeconds: 40 # Longer than scheduler.shutdown_timeout.
      automountServiceAccountToken: false
      enableServiceLinks: false # A Service named sidereal would add SIDEREAL_* variables.
      securityContext:
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: sidereal}
      containers:
        - name: sidereal
          image: sidereal
          env:
            - name: SIDEREAL_STORE_URL
              valueFrom:
                secretKeyRef: {name: sidereal, key: store-url}
          ports:
            - {name: sidereal, containerPort: 7433}
          startupProbe:
            httpGet: {path: /healthz, port: 7433}
            periodSeconds: 1
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: 7433}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: 7433}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: jobs, mountPath: /etc/sidereal, readOnly: true} # No subPath, which never updates.
            - {name: state, mountPath: /var/lib/sidereal}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: jobs, configMap: {name: sidereal-jobs}}
        - {name: state, emptyDir: {}} # All durable data is in the database.
        - {name: tmp, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sidereal
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: sidereal}

# Sidereal as a native sidecar, for an application with one replica. For more,
# see cluster.yaml. Fill in your images, then:
#
#   kubectl apply -f sidecar.yaml
#   kubectl exec deploy/my-app -c sidereal -- sidereal status
apiVersion: v1
kind: ConfigMap
metadata:
  name: my-app-jobs
data:
  jobs.yaml: |
    scheduler:
      timezone: UTC
      wait_for: http://127.0.0.1:8080/healthz # A sidecar starts before the application.
    api: {listen: ":7433"} # With no token, it serves only health and metrics.
    plugins: {dir: /plugins}
    jobs:
      - name: invoices
        plugin: http
        data: {url: "http://127.0.0.1:8080/tasks/invoices", method: POST}
        cron: "0 6 * * *"
        retry: 5 # It also stops after the application, so a last call can fail.
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: my-app-sidereal
spec:
  accessModes: [ReadWriteOnce] # A block volume: SQLite cannot live on NFS.
  resources:
    requests: {storage: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: my-app
spec:
  replicas: 1
  strategy: {type: Recreate} # The old pod must release the store first.
  selector:
    matchLabels: {app: my-app}
  template:
    metadata:
      labels: {app: my-app}
    spec:
      terminationGracePeriodSeconds: 70 # The application's shutdown, then Sidereal's.
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # If you have no plugins, leave out this container, its volume and plugins.dir.
        - name: plugins
          image: my-plugins
          command: [sh, -c, install -m 0755 /plugins/sidereal-plugin-* /out/]
          volumeMounts:
            - {name: plugins, mountPath: /out}
          securityContext:
            runAsUser: 65532
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
        - name: sidereal
          image: sidereal
          restartPolicy: Always # This makes it a sidecar.
          ports:
            - {name: sidereal, containerPort: 7433}
          # No readiness probe, which would take the application out of service too.
          startupProbe:
            httpGet: {path: /healthz, port: 7433}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: 7433}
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
            - {name: plugins, mountPath: /plugins, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      containers:
        - name: app
          image: my-app
          ports:
            - {name: http, containerPort: 8080}
      volumes:
        - {name: jobs, configMap: {name: my-app-jobs}}
        - {name: state, persistentVolumeClaim: {claimName: my-app-sidereal}}
        - {name: plugins, emptyDir: {}}
        - {name: tmp, emptyDir: {}}

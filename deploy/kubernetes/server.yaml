apiVersion: apps/v1
kind: Deployment
metadata:
  name: featurizers
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: featurizers, app.kubernetes.io/component: server}
  template:
    metadata:
      labels: {app.kubernetes.io/name: featurizers, app.kubernetes.io/component: server}
    spec:
      terminationGracePeriodSeconds: 45  # more than the drain and the shutdown together
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: featurizers, app.kubernetes.io/component: server}
      serviceAccountName: featurizers
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: data, emptyDir: {sizeLimit: 100Gi}}
        - {name: tmp, emptyDir: {}}
      containers:
        - name: server
          image: featurizers
          args: [serve, --no-fit-worker]
          envFrom:
            - configMapRef: {name: featurizers}
            - secretRef: {name: featurizers}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: "1", memory: 3Gi, ephemeral-storage: 25Gi}
            limits: {memory: 3Gi}  # loaded versions and requests may take 1 GiB each
---
apiVersion: v1
kind: Service
metadata:
  name: featurizers
spec:
  selector: {app.kubernetes.io/name: featurizers, app.kubernetes.io/component: server}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: featurizers
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: featurizers, app.kubernetes.io/component: server}

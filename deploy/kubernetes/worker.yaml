# A worker has no port and no probe. If one goes silent, its job's lease runs out and another takes the job.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: featurizers-worker
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: featurizers, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: featurizers, app.kubernetes.io/component: worker}
    spec:
      terminationGracePeriodSeconds: 45  # a job that has not ended after the shutdown goes back to the queue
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
        - name: worker
          image: featurizers
          args: [worker]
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
          env:
            # 6 GiB: the job fails with a message before the kernel kills the whole container.
            - {name: FEATURIZERS_MAX_JOB_MEMORY_BYTES, value: "6442450944"}
          resources:
            requests: {cpu: "2", memory: 8Gi, ephemeral-storage: 25Gi}
            limits: {memory: 8Gi}

apiVersion: batch/v1
kind: Job
metadata:
  name: featurizers-migrate
spec:
  backoffLimit: 4
  # A Job cannot be changed, so this one goes before the next release is applied.
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      labels: {app.kubernetes.io/name: featurizers, app.kubernetes.io/component: migrate}
    spec:
      restartPolicy: Never
      serviceAccountName: featurizers
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: data, emptyDir: {sizeLimit: 1Gi}}
        - {name: tmp, emptyDir: {}}
      containers:
        - name: migrate
          image: featurizers
          args: [migrate]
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
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}

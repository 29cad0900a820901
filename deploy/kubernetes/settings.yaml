# Every pod also reads the Secret `featurizers`, which you create: see docs/kubernetes.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: featurizers
data:
  FEATURIZERS_DATASET_STORE: s3://my-bucket/featurizers
  AWS_DEFAULT_REGION: us-east-1
  # 20 GiB of the pod's own disk. Uploads and the datasets in use need the rest.
  FEATURIZERS_DATASET_CACHE_BYTES: "21474836480"
  FEATURIZERS_DATABASE_WAIT_SECONDS: "60"
  # After SIGTERM a server fails /readyz and serves on for the drain, and then lets its requests finish.
  FEATURIZERS_DRAIN_SECONDS: "10"
  FEATURIZERS_SHUTDOWN_SECONDS: "25"
  # Longer than a load balancer keeps an idle connection. Google's keeps one for 600 seconds.
  FEATURIZERS_KEEP_ALIVE_SECONDS: "620"
---
# Give it a cloud role, or put AWS keys in the Secret.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: featurizers
automountServiceAccountToken: false

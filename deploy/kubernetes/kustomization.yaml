apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - settings.yaml
  - migrate.yaml
  - server.yaml
  - worker.yaml
images:
  - name: featurizers
    newName: registry.example.com/featurizers
    newTag: 0.1.0

# Prometheus alert rules for the service. List this file under `rule_files`.
groups:
  - name: featurizers
    rules:
      # Every replica reports the same verdict, hence `max`. To leave a column out, add {column!="name"}.
      - alert: FeaturizerInputDrifted
        expr: |
          max by (featurizer, version, column) (featurizers_traffic_column_drifted) == 1
          and on (featurizer, version) featurizers_traffic_rows >= 200
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.featurizer }}@{{ $labels.version }}: {{ $labels.column }} no longer looks like training"
          description: "See `featurizers traffic {{ $labels.featurizer }}@{{ $labels.version }}`."

      - alert: FeaturizerInputBroken
        expr: |
          sum by (featurizer, version, code, column) (
            rate(featurizers_transform_warnings_total{code=~"absent_column|invalid_value|unexpected_missing"}[10m])
          )
          / on (featurizer, version) group_left
          sum by (featurizer, version) (rate(featurizers_transform_rows_total[10m])) > 0.05
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.featurizer }}@{{ $labels.version }}: {{ $labels.code }} in over 5% of {{ $labels.column }}"

      - alert: FeaturizerTransformsFailing
        expr: |
          sum by (featurizer, version) (rate(featurizers_transform_requests_total{status!="200"}[5m]))
          / sum by (featurizer, version) (rate(featurizers_transform_requests_total[5m])) > 0.05
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.featurizer }}@{{ $labels.version }} fails over 5% of its transforms"

      # The traffic gauges come from the database, so they are absent meanwhile.
      - alert: FeaturizersDatabaseAway
        expr: featurizers_database_up == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot reach its database"

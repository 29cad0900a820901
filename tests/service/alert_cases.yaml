# For `promtool test rules`. Version 1 is in trouble. Version 2 is sound, and version 3 has too few rows.
rule_files: [../../examples/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'featurizers_traffic_column_drifted{featurizer="f",version="1",column="age",instance="a"}', values: 1x30}
      - {series: 'featurizers_traffic_column_drifted{featurizer="f",version="1",column="age",instance="b"}', values: 1x30}
      - {series: 'featurizers_traffic_column_drifted{featurizer="f",version="3",column="age",instance="a"}', values: 1x30}
      - {series: 'featurizers_traffic_rows{featurizer="f",version="1",instance="a"}', values: 2000x30}
      - {series: 'featurizers_traffic_rows{featurizer="f",version="1",instance="b"}', values: 2000x30}
      - {series: 'featurizers_traffic_rows{featurizer="f",version="3",instance="a"}', values: 40x30}
      - {series: 'featurizers_transform_rows_total{featurizer="f",version="1"}', values: 0+100x30}
      - {series: 'featurizers_transform_rows_total{featurizer="f",version="2"}', values: 0+100x30}
      - {series: 'featurizers_transform_warnings_total{featurizer="f",version="1",code="invalid_value",column="age"}', values: 0+20x30}
      - {series: 'featurizers_transform_warnings_total{featurizer="f",version="2",code="invalid_value",column="age"}', values: 0+1x30}
      - {series: 'featurizers_transform_warnings_total{featurizer="f",version="2",code="out_of_range",column="age"}', values: 0+20x30}
      - {series: 'featurizers_transform_requests_total{featurizer="f",version="1",status="200"}', values: 0+100x30}
      - {series: 'featurizers_transform_requests_total{featurizer="f",version="1",status="422"}', values: 0+20x30}
      - {series: 'featurizers_transform_requests_total{featurizer="f",version="2",status="200"}', values: 0+100x30}
      - {series: 'featurizers_transform_requests_total{featurizer="f",version="2",status="422"}', values: 0+1x30}
      - {series: 'featurizers_database_up{instance="a"}', values: 1x30}
      - {series: 'featurizers_database_up{instance="b"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: FeaturizerInputDrifted, exp_alerts: []}
      - eval_time: 25m
        alertname: FeaturizerInputDrifted
        exp_alerts:
          - exp_labels: {severity: warning, featurizer: f, version: "1", column: age}
            exp_annotations:
              summary: "f@1: age no longer looks like training"
              description: See `featurizers traffic f@1`.
      - eval_time: 25m
        alertname: FeaturizerInputBroken
        exp_alerts:
          - exp_labels: {severity: warning, featurizer: f, version: "1", code: invalid_value, column: age}
            exp_annotations: {summary: "f@1: invalid_value in over 5% of age"}
      - eval_time: 25m
        alertname: FeaturizerTransformsFailing
        exp_alerts:
          - exp_labels: {severity: critical, featurizer: f, version: "1"}
            exp_annotations: {summary: f@1 fails over 5% of its transforms}
      - eval_time: 25m
        alertname: FeaturizersDatabaseAway
        exp_alerts:
          - exp_labels: {severity: critical, instance: b}
            exp_annotations: {summary: b cannot reach its database}

# A pipeline for wine.csv: standardize everything, and add supervised bins of two columns.
target: cultivar
description: Standardized measurements, with bins that separate the cultivars
steps:
  - kind: bin_mdlp
    name: bin
    columns: [flavanoids, proline]
    encode: one_hot
    keep: true
  - kind: standardize

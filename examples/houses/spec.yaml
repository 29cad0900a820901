# House prices: all that a linear model needs, from the columns of houses.csv as they are.
target: price
task: regression
steps:
  # Transfers within a family are recorded at a price of 1.
  - kind: filter_rows
    where: price > 10000
  # A missing frontage is most like the neighbours'.
  - kind: impute
    columns: [frontage]
    by: neighborhood
  - kind: expression
    features:
      age: year_sold - year_built
      log_area: log(ground_area + upper_area + coalesce(basement_area, 0))
      log_lot: log1p(lot_area)
      has_basement: not is_missing(basement_area)
  - kind: map_values
    columns: [kitchen]
    mapping: {poor: 1, fair: 1, typical: 2, good: 3, excellent: 4}
    default: 2
  - kind: target_encode
    columns: [neighborhood]
  - kind: one_hot
    columns: [house_type]
    min_share: 0.05
  - kind: standardize
    columns: [frontage, age, log_area, log_lot, kitchen]

# Taxi fares: distances and the local time, from the columns of trips.csv as they are.
target: fare
task: regression
steps:
  # Refunds have a negative fare, and a lost GPS signal gives 0, 0.
  - kind: filter_rows
    where: fare > 0 and 40 < dropoff_lat < 41.5
  - kind: expression
    features:
      km: haversine(pickup_lat, pickup_lon, dropoff_lat, dropoff_lon)
      to_airport: haversine(dropoff_lat, dropoff_lon, 40.6413, -73.7781) < 2
      group: passengers > 4
  - kind: lookup
    key: cab
    table:
      yellow: {base_fare: 3.0}
      green: {base_fare: 2.5}
    defaults: {base_fare: 5.0}
  # The times are in UTC, and rush hour is not.
  - kind: datetime_parts
    columns: [pickup_time]
    parts: [weekday, hour]
    timezone: America/New_York
  - kind: expression
    name: timing
    features:
      rush_hour: col("pickup_time:weekday") < 5 and 16 <= col("pickup_time:hour") < 20
  - kind: spline
    columns: ["pickup_time:hour"]
    period: 24
    knots: 7
  - kind: one_hot
    columns: ["pickup_time:weekday"]
  - kind: standardize
    columns: [km]

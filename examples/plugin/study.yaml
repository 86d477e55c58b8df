# Copy this into the folder that `psn demo` wrote.
clinical: {path: clinical.csv}
layers: {expression: expression.csv}
tasks:
  survival: {time: days, event: died, unit: days}
split: {column: set, test: test}
preset: none
features: [coreness]
voters:
  mine: {models: {name: nearest_times, neighbors: 15}, layers: all, networks: fused, features: coreness}

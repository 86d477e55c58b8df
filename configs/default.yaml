# Sparse networks, and a stacked vote. `similarity` joins the inputs by learnt weights; every other
# voter reads one layer, so that none can drown another or be filled in. A task takes the models that
# suit it. docs/accuracy.md shows what each family adds.
prepare: {clip: true}
network: {similarity: auto, standardize: true, neighbors: 20, power: 1}
fusion: {method: mean}
log_skewed_covariates: true
features:
  centrality: {}
  node2vec: {}
  diffusion: {}
  modularity: {}
voters:
  similarity: {models: similarity, layers: all, networks: all, covariates: true, share: 12}
  clinical:
    models:
      - similarity
      - {name: survival_forest, cuts: random, min_leaf: 10, trees: 200, as: trees}
      - {name: random_forest, cuts: random, min_leaf: 5, trees: 200, as: trees}
      - {name: regression_forest, cuts: random, min_leaf: 5, trees: 200, as: trees}
    covariates: true
    share: 3
  linear:
    models:
      - {name: aft, learner: pls, iterations: 3, imputations: 3, folds: 5}
      - logistic
      - {name: linear, learner: pls, folds: 5}
    layers: each
  lasso: {models: {name: linear, learner: lasso, folds: 5}, layers: each, share: 6}
  trees:
    models:
      - {name: survival_forest, cuts: random, trees: 300}
      - {name: random_forest, cuts: random, trees: 300}
      - {name: regression_forest, cuts: random, trees: 300}
    layers: each
    share: 4
  kernel:
    models:
      - {name: svr, train_on: all, iterations: 3, imputations: 3}
      - {name: svm, costs: [1, 4], gammas: [0.25, 1]}
      - nu_svr
    layers: each
    most_patients: 10000
    share: 2
  graph_features: {models: [cox, logistic, ridge], networks: each, features: all, features_from: fused}
  neighbours: {models: [neighbourhood, label_propagation, neighbour_mean], networks: each}
  pathways: {like: neighbours, networks: pathways}
vote: {rule: stacked, folds: 5, repeats: 1, shrinkage: 0.5}

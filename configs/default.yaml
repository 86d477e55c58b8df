# Sparse networks, and a vote of unlike voters on the layers and on the graph. A task takes the
# models that suit it. docs/accuracy.md shows what each family adds.
network: {similarity: auto, standardize: true, neighbors: 20, power: 1}
fusion: {method: mean}
log_skewed_covariates: true
features:
  centrality: {}
  node2vec: {}
  diffusion: {}
  modularity: {}
voters:
  clinical: {models: [cox, logistic], covariates: true}
  linear:
    models:
      - cox
      - logistic
      - {name: aft, learner: pls, iterations: 3, imputations: 3, folds: 5}
    layers: all
    covariates: true
  trees:
    models:
      - {name: survival_forest, cuts: best, min_leaf: 5, as: forest}
      - {name: survival_forest, cuts: random, as: extra}
      - {name: random_forest, cuts: best, as: forest}
      - {name: random_forest, cuts: random, as: extra}
    layers: all
    covariates: true
  kernel:
    models:
      - {name: svr, train_on: all, iterations: 3, imputations: 3}
      - {name: svm, costs: [1, 4], gammas: [0.25, 1]}
    layers: all
    covariates: true
    most_patients: 10000
  graph_features: {models: [cox, logistic], networks: fused, features: all, covariates: true}
  neighbours: {models: [neighbourhood, label_propagation], networks: fused, covariates: true}
  pathways: {like: neighbours, networks: pathways}
vote: {rule: soft, folds: 5, repeats: 1, shrinkage: 0.5}

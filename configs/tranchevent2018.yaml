# Tranchevent et al. (2018), Predicting clinical outcome of neuroblastoma patients using an
# integrative network-based approach. For label tasks. docs/methods.md lists our choices.
evaluation: {mode: transductive}
prepare: {missing: drop, log: false, reduction: none}
network:
  similarity: pearson
  standardize: false
  neighbors: all
  power: scale_free
  scale_free: {powers: [2, 4, 6, 8, 10, 12], negative_slope: false}
fusion: {method: snf, snf: {neighbors: 10, iterations: 50}}
features:
  centrality: {}
  node2vec: {}
  diffusion: {}
  modularity: {}
voters:
  clinical: {models: logistic, covariates: true, vote: false}
  layer: {models: [lda, random_forest, svm], layers: each}
  network: {models: [lda, random_forest, svm], networks: each, features: each}
  fused_network: {models: [lda, random_forest, svm], networks: fused, features: each, vote: false}
vote:
  rule: hard
  shrinkage: 0
  folds: 5
  repeats: 10
  subsets:
    classical: layer
    topological: network
    integrated: [layer, network]
    fused: fused_network

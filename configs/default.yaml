# Sparse networks, and a vote of voters on the layers and on the graph.
network: {similarity: auto, standardize: true, neighbors: 20, power: 1}
fusion: {method: mean}
features:
  centrality: {}
  node2vec: {}
  diffusion: {}
  modularity: {}
voters:
  clinical: {models: [cox, logistic], covariates: true}
  layers: {models: [cox, logistic, random_forest], layers: all, covariates: true}
  graph_features: {models: [cox, logistic], networks: fused, features: all, covariates: true}
  neighbours: {models: [neighbourhood, label_propagation], networks: fused, covariates: true}
vote: {rule: soft, folds: 5, repeats: 2, shrinkage: 0.5}

# Grimes et al. (2018), Predicting survival times for neuroblastoma patients using RNA-seq
# expression profiles. For survival tasks. docs/grimes2018.md lists our corrections.
evaluation: {horizon_years: [2, 5]}
prepare: {max_zeros: 0.8, reduction: {name: cox, top: 2000}}
voters:
  clinical: {models: {name: aft, learner: least_squares}, covariates: true}
  aft:
    models:
      - {name: aft, learner: pls, as: pls}
      - {name: aft, learner: sparse_pls, as: sparse_pls}
      - {name: aft, learner: lasso, as: lasso}
      - {name: aft, learner: elastic_net, as: elastic_net}
    layers: each
    covariates: true
vote: {folds: 3}

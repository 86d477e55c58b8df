# SVR-NB: nu-SVR on signatures found by genetic searches. For survival tasks. The prediction is a vote
# over many searches; the paper's single signature (`svr`) and its linear baselines are scored beside it.
# The budget of `svr` is a small part of the paper's; docs/svr_nb.md gives the full one.
prepare: {reduction: log_variation}
voters:
  clinical: {models: cox, covariates: true, vote: false}
  svr:
    models:
      name: svr
      most_events: 104
      search: {sizes: [10, 20], population: 20, generations: 4, runs: 3}
    layers: all
    vote: false
  svr_vote: {models: svr_vote, layers: all}
  baseline:
    models:
      - {name: aft, learner: ridge, iterations: 0, scale: linear, repeats: 3, as: ridge}
      - {name: aft, learner: lasso, iterations: 0, scale: linear, repeats: 3, as: lasso}
      - {name: aft, learner: elastic_net, iterations: 0, scale: linear, repeats: 3, as: elastic_net}
    layers: all
    vote: false
vote: {folds: 3}

# SVR-NB: nu-SVR on a signature found by a genetic search, beside its linear baselines. For survival
# tasks. The budget is a small part of the paper's; docs/svr_nb.md gives the full one.
prepare: {reduction: log_variation}
voters:
  clinical: {models: cox, covariates: true, vote: false}
  svr:
    models:
      name: svr
      most_events: 104
      search: {sizes: [10, 20], population: 20, generations: 4, runs: 3}
    layers: all
  baseline:
    models:
      - {name: aft, learner: ridge, iterations: 0, scale: linear, repeats: 3, as: ridge}
      - {name: aft, learner: lasso, iterations: 0, scale: linear, repeats: 3, as: lasso}
      - {name: aft, learner: elastic_net, iterations: 0, scale: linear, repeats: 3, as: elastic_net}
    layers: all
    vote: false
vote: {folds: 3}

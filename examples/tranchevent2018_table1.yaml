# The experiments of table 1 in Tranchevent et al. (2018), for `psn compare`. Put this file beside the SEQC
# neuroblastoma tables (GEO GSE49711), or change the paths. docs/compare.md gives the results.
clinical: {path: clinical.csv}
layers:
  genes: genes.csv.gz
  transcripts: transcripts.csv.gz
  introns: introns.csv.gz
tasks:
  death: {label: death_from_disease}
  progression: {label: progression}
  high_risk: {label: high_risk}
split: {column: training, test: Validation}
preset: tranchevent2018
vote: {repeats: 1}  # the paper has 10, and each one rebuilds the Wilcoxon networks five times

compare:
  sources: [each, all]
  reduction:
    none: none
    wilcoxon_p: {name: wilcoxon, p: 0.05}
    wilcoxon_top: {name: wilcoxon, top: 0.1}
    variance: {name: variance, top: 0.1}
    pca: {name: pca, explained: 0.9}
  network:
    wgcna: {power: scale_free}
    correl: {power: 1}
  fusion: [vote, snf]
  features: [classical, topological, integrated, each, each_centrality]
  models: [lda, random_forest, svm]

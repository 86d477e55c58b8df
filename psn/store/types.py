"""Every type that a store may hold: its stable tag, where its class lives, its fields and its version.

A store names tags, never classes, so a class may move or be renamed. To change a type's fields, add a function to
its `migrations`: that raises its version, and brings the fields of older stores up to date as they are read.
"""

import threading
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple

from psn.store import migrations
from psn.store.migrations import Migration, adding, typed_notes

_importing = threading.RLock()  # two threads that import modules of one package each wait for the other


class StoredType(NamedTuple):
    tag: str
    home: str  # module:class, under psn; imported only when a store holds the type
    fields: str  # separated by spaces
    migrations: Sequence[Migration] = ()  # the first leads from version 1 to version 2

    @property
    def version(self) -> int:
        return 1 + len(self.migrations)

    def new(self, state: dict[str, Any]) -> Any:
        """An instance with these fields. No code of the class runs."""
        if differing := state.keys() ^ self.fields.split():
            raise TypeError(f"the fields of {self.tag} differ from the declared ones in {sorted(differing)}")
        module, _, name = self.home.partition(":")
        with _importing:
            instance = object.__new__(getattr(import_module(f"psn.{module}"), name))
        vars(instance).update(state)
        return instance

    def state_of(self, instance: Any) -> dict[str, Any]:
        fields = self.fields.split()
        if undeclared := [name for name in vars(instance) if not name.startswith("_") and name not in fields]:
            raise TypeError(f"{self.tag} has the undeclared fields {undeclared}. Declare them, with a migration.")
        return {name: getattr(instance, name) for name in fields}


_SIMILARITY = "standardize scaler_ nodes_"
_FEATURES = "values_ notes_"
_RIDGE = "penalty unpenalized covariate_penalty random_state n_features_in_ penalty_ coef_ intercept_"
_TREES = "trees max_features min_leaf cuts part_size random_state n_features_in_ notes_ forest_ out_of_bag_"
_VOTER = "spec score_form model notes_ out_of_fold means trained_on in_reach"
_CURVES = "own_time horizons scaler_ slope_ baseline_ bound_hazard_ bound_precedes_step_"
_VOTE = "shrinkage unconditional performance_ weights_"

# fmt: off
TYPES = [
    StoredType("note", "notes:Note", "text level"),
    StoredType("scaler", "scaling:Scaler", "mean_ varies_ scale_"),
    StoredType("step_function", "measures.curves:StepFunction", "times values"),
    StoredType("graph", "graph:PatientGraph", "patients adjacency"),
    StoredType("edges", "graph:Edges", "patients graph weights"),
    StoredType("plugin", "registry:Refitted", "family name options inputs keywords", [migrations.plugin_keywords]),

    # Preparation
    StoredType("prepared_layer", "prepare.layer:PreparedLayer",
               "name missing log max_zeros mixed inputs_ encoder_ kept_ notes_ gap_share_ logged_ scaler_ reach_ "
               "clip bounds_ layer_scale_ column_scales_",
               [typed_notes, adding(clip=False, bounds_=None), adding(layer_scale_=None, column_scales_=None)]),
    StoredType("layer_scale", "prepare.scales:LayerScale", "columns_ scaler_ usual_ margins_"),
    StoredType("column_scales", "prepare.scales:ColumnScales", "limits_ whole_below_"),
    StoredType("depth_normalization", "prepare.depth:DepthNormalization",
               "name features positive_only_ reference_ notes_"),
    StoredType("encoder", "prepare.encoding:Encoder", "levels_"),
    StoredType("batch_correction", "prepare.batches:BatchCorrection", "name factors covariates encoder_ steps_ notes_",
               [typed_notes]),
    StoredType("combat", "prepare.combat:ComBat",
               "batches_ covariates_ mean_ effects_ scale_ adjusted_ shift_ spread_"),
    StoredType("variance_filter", "prepare.reduction:Variance", "top kept_ notes_", [typed_notes]),
    StoredType("wilcoxon_filter", "prepare.reduction:Wilcoxon", "p top kept_ notes_", [typed_notes]),
    StoredType("cox_filter", "prepare.reduction:CoxScreen", "top kept_ notes_", [typed_notes]),
    StoredType("log_variation_filter", "prepare.reduction:LogVariation", "alpha top kept_ notes_", [typed_notes]),
    StoredType("pca", "prepare.reduction:PrincipalComponents", "explained scaler_ axes_ notes_", [typed_notes]),

    # Networks
    StoredType("cosine", "networks.similarity:Cosine", _SIMILARITY),
    StoredType("pearson", "networks.similarity:Pearson", _SIMILARITY),
    StoredType("spearman", "networks.similarity:Spearman", _SIMILARITY),
    StoredType("jaccard", "networks.similarity:Jaccard", _SIMILARITY),
    StoredType("euclidean", "networks.similarity:Euclidean", f"{_SIMILARITY} mean_square_"),
    StoredType("affinity", "networks.similarity:Affinity",
               f"{_SIMILARITY} mean_square_ neighbors sigma squared width_"),
    StoredType("gower", "networks.similarity:Gower", "levels scale_ scaler_ nodes_"),
    StoredType("nearest_neighbours", "nearest:NearestNeighbours", "k floor radius_ share_"),
    StoredType("layer_network", "networks.inference:LayerNetwork",
               "graph_ notes_ measure_ keeps_constant_ varied_ similarity_ lowest_ highest_ nearest_ shortlists_ "
               "power_", [typed_notes]),
    StoredType("similarities", "networks.pairs:Similarities", "weights index columns"),
    StoredType("prepared_similarities", "pipeline.coordinates:PreparedSimilarities",
               "name are_distances nodes_ mean_square_ highest_ fewest_ axes_ notes_"),
    StoredType("precomputed_network", "networks.precomputed:PrecomputedNetwork",
               "graph_ notes_ lowest_ highest_ nearest_ power_"),
    StoredType("mean_fusion", "networks.fusion:MeanFusion", "graph_ notes_ held_ weights_",
               [typed_notes, migrations.equal_fusion_weights]),
    StoredType("snf", "networks.fusion:SimilarityNetworkFusion",
               "graph_ notes_ neighbors iterations thin_to inverse_degree_ onward_ onward_sums_ nearest_",
               [typed_notes]),
    StoredType("pathway", "pipeline.pathways:Pathway", "layer name columns network"),
    StoredType("selected_pathways", "pipeline.pathways:SelectedPathways", "graph_ notes_ layers chosen ranking_ fusion",
               [typed_notes]),

    # Featurizers
    StoredType("centrality", "featurizers.centrality:Centrality", f"{_FEATURES} metrics standardize scaler_",
               [typed_notes]),
    StoredType("diffusion", "featurizers.diffusion:Diffusion",
               f"{_FEATURES} columns seed_share sigma2 score random_state", [typed_notes]),
    StoredType("modularity", "featurizers.modularity:Modularity",
               f"{_FEATURES} methods max_clusters neighbors partitions engine resolution random_state", [typed_notes]),
    StoredType("node2vec", "featurizers.node2vec:Node2Vec",
               f"{_FEATURES} runs dimensions walks walk_length window negative neighbors random_state", [typed_notes]),

    # Subtypes
    StoredType("layer_space", "subtypes.space:LayerSpace", "measure standardize scaler_ known_share_"),
    StoredType("subtype_assigner", "subtypes.assigner:SubtypeAssigner",
               "spaces shares_ centroids_ means_ covariance_ stretch_"),

    # Models
    StoredType("ridge_cox", "models.ridge:RidgeCox", _RIDGE),
    StoredType("ridge_logistic", "models.ridge:RidgeLogistic", f"{_RIDGE} classes_"),
    StoredType("ridge_regression", "models.ridge:RidgeRegression", _RIDGE),
    StoredType("linear_regression", "models.linear:LinearRegression",
               "learner unpenalized folds components etas alphas patience random_state n_features_in_ "
               "standardized_coef_ coef_ intercept_"),
    StoredType("regression_forest", "models.forest:RegressionForest", f"{_TREES} centre_ scale_"),
    StoredType("nu_svr", "models.nu_svr:SupportVectorRegression",
               "costs gammas nu random_state n_features_in_ centre_ factor_ cost_ gamma_ notes_ intercept_ "
               "support_vectors_ dual_coef_"),
    StoredType("neighbour_mean", "models.neighbourhood:NeighbourMean", "neighbors nodes_ centre_ values_ ridge_"),
    StoredType("cause_specific", "models.cause_specific:CauseSpecific", "models"),
    StoredType("lda", "models.discriminant:LinearDiscriminant", "n_features_in_ classes_ coef_ intercept_"),
    StoredType("aft", "models.aft:AcceleratedFailureTime",
               "learner unpenalized iterations imputations scale folds repeats components etas alphas patience tail "
               "intercept random_state n_features_in_ shortest_ standardized_coef_ coef_ intercept_"),
    StoredType("bagged_aft", "models.bagging:BaggedAFT",
               "learners bags imputer footrule blocks unpenalized horizons random_state n_features_in_ shortest_ "
               "winners_ intercept_ coef_ out_of_bag_"),
    StoredType("trees", "models._trees:Forest", "roots column threshold left value"),
    StoredType("random_forest", "models.forest:RandomForest", f"{_TREES} classes_", [typed_notes]),
    StoredType("survival_forest", "models.forest:SurvivalForest", f"{_TREES} prior_", [typed_notes]),
    StoredType("svm", "models.svm:SupportVectorMachine",
               "kernel costs gammas tolerance random_state n_features_in_ classes_ scaler_ support_vectors_ notes_ "
               "gamma_ cost_ dual_coef_ intercept_", [typed_notes]),
    StoredType("svr", "models.svr:SupportVectorSurvival",
               "train_on search most_events costs gammas nus iterations imputations year random_state n_features_in_ "
               "shortest_ unit_ selector_ columns_ centre_ factor_ cost_ gamma_ nu_ notes_ intercept_ "
               "support_vectors_ dual_coef_", [typed_notes]),
    StoredType("svr_vote", "models.svr_vote:SupportVectorVote",
               "runs size sample population generations iterations imputations random_state n_features_in_ shortest_ "
               "signatures_ machines_ notes_"),
    StoredType("genetic_selector", "models.genetic:GeneticSelector",
               "sizes population generations runs crossover mutation folds costs gammas nus n_jobs progress "
               "checkpoints random_state n_features_in_ run_signatures_ run_fitness_ frequency_scores_ signature_ "
               "search_fitness_ parameters_ main_effects_"),
    StoredType("neighbourhoods", "models.base:Neighbourhoods", "edges covariates"),
    StoredType("neighbourhood_hazard", "models.neighbourhood:NeighbourhoodHazard", "neighbors nodes_ events_ cox_"),
    StoredType("label_propagation", "models.propagation:LabelPropagation", "form alpha classes_ prior_ scores_"),
    StoredType("factor", "models._factors:Factor", "source modes_ trend_ axes_ mean_ gain_ longest_ offset_ left_out_"),
    StoredType("learnt_similarity", "models.similarity:LearntSimilarity",
               "pull rounds random_state factors_ term_of_ kernel_of_ sources_ names_ columns_ ends_ norms_ shares_ "
               "weights_ coefficients_ fold_coefficients_ anchors_ anchor_rows_ residuals_ among_patients_ inverse_ "
               "notes_"),

    # Voters
    StoredType("voter_spec", "pipeline.voter_spec:VoterSpec",
               "name model options layers networks features covariates most_patients source layers_behind "
               "features_from", [adding(layers_behind={}, features_from=None)]),
    StoredType("voter", "pipeline.voter:Voter", _VOTER,
               [migrations.voter_score_form, adding(out_of_fold=[], trained_on=[], in_reach=[])]),
    StoredType("similarity_voter", "pipeline.similarity_voter:SimilarityVoter", _VOTER),
    StoredType("reference_spec", "pipeline.reference_voter:ReferenceSpec",
               "name model options layers networks features covariates most_patients source layers_behind "
               "features_from borrowed evidence known notes"),
    StoredType("borrowed_input", "pipeline.reference_voter:BorrowedInput", "features coefficients"),
    StoredType("reference_voter", "pipeline.reference_voter:ReferenceVoter", _VOTER),
    StoredType("surrogates", "pipeline.surrogate:Surrogates", "scalers terms coefficients"),
    StoredType("stack", "tasks.stack:Stack",
               "groups shares shrinkage leader references centres_ spreads_ evidence_ weights_ unaided_ inputs_ "
               "covariance_ intercepts_"),
    StoredType("scores", "tasks.scores:Scores", "patients values terms variance reach",
               [adding(terms={}, variance=None, reach=None)]),

    # Label tasks
    StoredType("labels", "tasks.label.outcome:Labels", "patients group label"),
    StoredType("class_scores", "tasks.label.outcome:ClassScores", "classes"),
    StoredType("calibration", "tasks.label.vote:Calibration", "slope_ intercepts_"),
    StoredType("hard_vote", "tasks.label.vote:HardVote", f"{_VOTE} classes_ prevalence_", [migrations.without_times]),
    StoredType("soft_vote", "tasks.label.vote:SoftVote", f"{_VOTE} classes_ prevalence_ calibrations_ final_",
               [migrations.without_times]),
    StoredType("stacked_label_vote", "tasks.label.stacked_vote:StackedLabelVote",
               f"{_VOTE} classes_ prevalence_ stack"),

    # Survival tasks
    StoredType("survival", "tasks.survival.outcome:Survival", "patients group time event subgroup"),
    StoredType("risk_scores", "tasks.survival.outcome:RiskScores", ""),
    StoredType("survival_vote", "tasks.survival.vote:SurvivalVote", f"{_VOTE} {_CURVES}",
               [adding(bound_precedes_step_=False)]),
    StoredType("stacked_survival_vote", "tasks.survival.stacked_vote:StackedSurvivalVote", f"{_VOTE} {_CURVES} stack"),

    # Continuous tasks
    StoredType("values", "tasks.value.outcome:Values", "patients group value"),
    StoredType("value_scores", "tasks.value.outcome:ValueScores", "centre scale"),
    StoredType("intervals", "tasks.value.interval:Intervals", "centre noise below above"),
    StoredType("mean_vote", "tasks.value.vote:MeanVote", f"{_VOTE} scale_ intervals_ explained_"),
    StoredType("stacked_value_vote", "tasks.value.stacked_vote:StackedValueVote", f"{_VOTE} scale_ intervals_ stack"),

    # Competing risks
    StoredType("competing", "tasks.competing.outcome:Competing", "patients group time cause"),
    StoredType("cause_scores", "tasks.competing.outcome:CauseScores", ""),
    StoredType("incidences", "tasks.competing.incidences:Incidences", "times steps horizons risk_horizon"),
    StoredType("competing_vote", "tasks.competing.vote:CompetingVote", f"{_VOTE} horizons causes incidences_"),
    StoredType("stacked_competing_vote", "tasks.competing.stacked_vote:StackedCompetingVote",
               f"{_VOTE} horizons causes incidences_ covariance_"),
]
# fmt: on
BY_TAG = {stored.tag: stored for stored in TYPES}
_BY_HOME = {f"psn.{stored.home}": stored for stored in TYPES}


def declaration(cls: type) -> StoredType:
    if (home := f"{cls.__module__}:{cls.__name__}") not in _BY_HOME:
        raise TypeError(f"A store cannot hold a {cls.__name__}, which psn.store.types does not declare.")
    return _BY_HOME[home]


def revive(tag: str, version: int, state: dict[str, Any]) -> Any:
    """Today's object from the fields that were stored at any version."""
    if tag not in BY_TAG or version > BY_TAG[tag].version:
        raise ValueError(f"this psn knows no {tag!r} of version {version}")
    for migrate in BY_TAG[tag].migrations[version - 1 :]:
        state = migrate(state, revive)
    return BY_TAG[tag].new(state)

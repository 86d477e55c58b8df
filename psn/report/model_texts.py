"""The models and voters in a manuscript's words."""

import inspect
from typing import Any

from psn import registry
from psn.pipeline.voter_spec import VoterSpec
from psn.report.step_texts import plugin
from psn.report.wording import listed

_LEARNERS = {
    "least_squares": "least squares",
    "pls": "partial least squares",
    "sparse_pls": "sparse partial least squares",
    "lasso": "the lasso (Tibshirani, 1996)",
    "elastic_net": "the elastic net (Zou and Hastie, 2005)",
    "ridge": "ridge regression (Hoerl and Kennard, 1970)",
}
_SVR = "support vector regression (ν-SVR; Schölkopf et al., 2000)"
_SEARCH = "a genetic algorithm (Ho et al., 2004)"
_MODELS = {
    "similarity": "a Gaussian process with a learnt mix of kernels (Rasmussen and Williams, 2006)",
    "cox": "ridge-penalised Cox regression (Cox, 1972)",
    "logistic": "ridge-penalised logistic regression",
    "ridge": _LEARNERS["ridge"],
    "linear": "linear regression by {learner}",
    "lda": "linear discriminant analysis",
    "aft": "an accelerated failure time model with imputed censored times "
    "(Grimes et al., 2018) and {learner} as its learner",
    "bagged_aft": "a bagged ensemble of accelerated failure time models with rank aggregation (Grimes et al., 2018)",
    "random_forest": "a random forest of {trees} classification trees (Breiman, 2001){cuts}",
    "regression_forest": "a random forest of {trees} regression trees (Breiman, 2001){cuts}",
    "survival_forest": "a random forest of {trees} trees (Breiman, 2001) split on martingale residuals{cuts}",
    "svm": "a support vector machine with a {kernel} kernel (Cortes and Vapnik, 1995)",
    "nu_svr": f"{_SVR} with a radial kernel",
    "svr": f"{_SVR} of the survival time{{search}}",
    "svr_vote": f"an ensemble of models by {_SVR}, each on features chosen by {_SEARCH}",
    "neighbourhood": "a model of the ratio of observed to expected events among a patient's neighbours",
    "neighbour_mean": "a model of the weighted mean of the neighbours' values",
    "label_propagation": "a label propagation model",
}


def model_text(name: str, options: dict[str, Any]) -> str:
    if name not in _MODELS:
        return f"the model {plugin(name, options)}"
    parameters = inspect.signature(registry.find("model", name)).parameters
    settings = {option: parameter.default for option, parameter in parameters.items()} | options
    return _MODELS[name].format(
        learner=_LEARNERS.get(settings.get("learner", "")),
        trees=settings.get("trees"),
        cuts=" with random cut points (Geurts et al., 2006)" if settings.get("cuts") == "random" else "",
        kernel="linear" if settings.get("kernel") == "linear" else "radial",
        search="" if settings.get("search") is None else f" with features chosen by {_SEARCH}",
    )


def voter_model(spec: VoterSpec) -> str:
    if spec.model == "reference":
        return f"the fixed model of another cohort (“{spec.name}”)"
    return model_text(spec.model, spec.options)


def voter_inputs(spec: VoterSpec) -> str:
    inputs = [listed(spec.layers)] if spec.layers else []
    if spec.networks:
        networks = f"the {listed(spec.networks)} network{'s' if len(spec.networks) > 1 else ''}"
        if spec.features and spec.features_from and spec.networks != [spec.features_from]:
            networks = f"the {spec.features_from} network, averaged over neighbours in {networks}"
        inputs.append(f"node features of {networks}" if spec.features else networks)
    inputs += ["the covariates"] if spec.covariates else []
    return " plus ".join(inputs) if spec.layers or spec.networks else "the covariates alone"

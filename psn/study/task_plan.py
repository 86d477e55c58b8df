"""The steps that fit one task's voters and votes."""

from functools import cache
from typing import Any

from psn import registry
from psn.folds import held_out_masks, stratified_folds
from psn.outcomes import Outcome
from psn.study import voter
from psn.study.parts import CLINICAL, Part, Patients
from psn.study.plan import GraphPlan
from psn.study.roster import Roster, VoterSpec
from psn.study.schema import Config
from psn.study.steps import Step


class TaskPlan:
    """One task's voters and votes on a graph.

    Parameters
    ----------
    outcome
        The training patients' outcomes, and no others.
    nodes
        How the voters see their training patients: by extended features, or by those in the graph.
    """

    def __init__(self, graph: GraphPlan, task: str, roster: Roster, outcome: Outcome, nodes: Patients) -> None:
        self.graph, self.task, self.roster, self.nodes = graph, task, roster, nodes
        self.config, self.training = graph.config, outcome
        self.outcome = Step.given(outcome, is_outcome=True, keep=graph.keep)
        self.folds = stratified_folds(
            outcome.strata, self.config.vote.folds, self.config.seed, self.config.vote.repeats, outcome.group
        )
        rests = (outcome.among(outcome.patients[~held_out]) for _, held_out in held_out_masks(self.folds))
        self.fold_outcomes = [Step.given(rest, is_outcome=True) for rest in rests]
        self.voter, self.model = cache(self._voter), cache(self._model)

    def _voter(self, name: str) -> tuple[Part, Step]:
        """The fitted voter, and its out-of-fold scores."""
        spec, seed, keep = self.roster.voters[name], self.config.seed, self.graph.keep
        label: dict[str, Any] = {"stage": "voters", "about": f"task {self.task}, voter {name}"}
        inputs = self.graph.inputs(spec, self.outcome)
        views = [self.nodes.through(part) for part in inputs]
        if not any(view.reads_outcomes for view in views):
            fitted = Step(voter.Voter, spec, seed, self.outcome, self.folds, *views, keep=keep, **label)
            return Part("score", fitted, [*inputs], name), Step(voter.out_of_fold, fitted, keep=True)
        scores = []
        for (_, held_out), rest in zip(held_out_masks(self.folds), self.fold_outcomes, strict=True):
            fold_views = map(self.nodes.through, self.graph.inputs(spec, rest))
            fold = spec, seed, rest, self.training.patients[held_out], *fold_views
            scores.append(Step(voter.score_fold, *fold, keep=True, **label))
        fitted = Step(voter.Voter, spec, seed, self.outcome, None, *views, keep=keep, **label)
        return Part("score", fitted, [*inputs], name), Step(
            voter.join_folds, self.outcome, self.folds, *scores, keep=True
        )

    @property
    def models(self) -> list[str]:
        """The rows of the results: the votes, then each voter alone."""
        return list(dict.fromkeys([*self.roster.votes, *self.roster.voters]))

    def _model(self, name: str) -> Part:
        members = [self.voter(member) for member in self.roster.votes.get(name, [name])]
        options = vote_options(self.config, self.task, self.roster.voters.get(name))
        call: tuple[Any, ...] = (
            voter.fit_vote,
            self.config.vote.rule,
            options,
            self.outcome,
            *(scores for _, scores in members),
        )
        fitted = Step(*call, stage="votes", keep=self.graph.keep and name == "vote")
        return Part("vote", fitted, [CLINICAL, *(part for part, _ in members)], self.task)


def vote_options(config: Config, task: str, alone: VoterSpec | None) -> dict[str, Any]:
    """For a vote, or for one voter that is scored `alone`."""
    return {
        "shrinkage": config.vote.shrinkage,
        "unconditional": alone is not None,
        "horizons": config.horizons_of(task),
        "own_time": alone is not None and getattr(registry.find("model", alone.model), "outputs", None) == "time",
    }


def prediction_table(tasks: list[TaskPlan]) -> Part:
    """The part that gives every task's vote for a patient, with the layers used and the flags."""
    votes = [task.model("vote") for task in tasks]
    behind = {
        part.key: part for vote in votes for part in vote.upstream() if part.move in ("prepare", "correct", "attach")
    }
    parts = [*votes, *behind.values()]
    return Part("tabulate", Step.given([part.name for part in parts], keep=tasks[0].graph.keep), [CLINICAL, *parts])

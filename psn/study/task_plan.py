"""The steps that fit one task's voters and votes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from psn.engine.steps import Step
from psn.folds import held_out_masks, stratified_folds
from psn.outcomes import Outcome
from psn.pipeline import voting
from psn.pipeline.parts import CLINICAL, Part, Patients
from psn.pipeline.reference_voter import ReferenceSpec
from psn.pipeline.voter_spec import Source, VoterSpec
from psn.study.graph_plan import GraphPlan
from psn.tasks.stack import Stack


@dataclass(eq=False)
class PlannedVoter:
    spec: VoterSpec
    part: Part
    out_of_fold: Step


class TaskPlan:
    """One task's voters and votes on a graph.

    Parameters
    ----------
    training
        The training patients' outcomes, and no others.
    nodes
        How the voters see their training patients: by extended features, or by those in the graph.
    """

    def __init__(self, graph: GraphPlan, name: str, training: Outcome, nodes: Patients) -> None:
        self.graph, self.name, self.training, self.nodes = graph, name, training, nodes
        self.config, self.task = graph.config, graph.config.tasks[name]
        self.outcome = Step.given(training, is_outcome=True, keep=graph.keep)
        self.folds = stratified_folds(
            training.strata, self.config.vote.folds, self.config.seed, self.config.vote.repeats, training.group
        )
        rests = (training.among(training.patients[~held_out]) for _, held_out in held_out_masks(self.folds))
        self.fold_outcomes = [Step.given(rest, is_outcome=True) for rest in rests]
        self._voters: dict[str, PlannedVoter] = {}

    def inputs(self, spec: VoterSpec, outcome: Step) -> list[Part]:
        """What a voter reads, as far as that depends on these outcomes."""
        return [self._input(spec, source, outcome) for source in spec.sources]

    def _input(self, spec: VoterSpec, source: Source, outcome: Step) -> Part:
        if source.featurizer:
            return self.graph.features(source.network, source.featurizer, outcome, source.through)
        if source.network:
            return self.graph.edges(source.network, source.through, outcome)
        return self.graph.layer(source.name, outcome) if source.name else self.graph.covariates(spec.covariates)

    def voter(self, spec: VoterSpec) -> PlannedVoter:
        if spec.name not in self._voters:
            self._voters[spec.name] = self._plan_voter(spec)
        return self._voters[spec.name]

    def vote(self, members: Sequence[PlannedVoter], *, alone: bool = False, keep: bool = False) -> Part:
        """The members may be of other graphs with the same training patients. One that is `alone` needs no skill."""
        settings = self.config.vote
        if settings.rule == "stacked" and not alone:
            groups = [member.spec.name.partition(".")[0] for member in members]
            shares = [self.config.voters[group].share if group in self.config.voters else 1.0 for group in groups]
            # A voter that weighs its own inputs is held back by its own prior, so it needs less evidence.
            weighing = [at for at, member in enumerate(members) if member.spec.tags.reads == "blocks"]
            leader = max(weighing, key=shares.__getitem__, default=None)
            specs = enumerate(member.spec for member in members)
            references = {at: spec.evidence for at, spec in specs if isinstance(spec, ReferenceSpec)}
            unfitted = self.task.stacked_vote(Stack(groups, shares, settings.shrinkage, leader, references))
        else:
            unfitted = self.task.vote(settings, members[0].spec.estimator if alone else None)
        scores = (member.out_of_fold for member in members)
        fitted = Step(voting.fit_vote, unfitted, self.outcome, *scores, stage="votes", keep=keep)
        return Part("vote", fitted, [CLINICAL, *(member.part for member in members)], self.name)

    def _plan_voter(self, spec: VoterSpec) -> PlannedVoter:
        seed, parts = self.config.seed, self.inputs(spec, self.outcome)
        label: dict[str, Any] = {"stage": "voters", "about": f"task {self.name}, voter {spec.name}"}
        inputs = [self.nodes.through(part) for part in parts]
        if any(step.reads_outcomes for step in inputs):  # then each fold has its own inputs
            scores = []
            for (_, held_out), rest in zip(held_out_masks(self.folds), self.fold_outcomes, strict=True):
                fold_inputs = map(self.nodes.through, self.inputs(spec, rest))
                fold = spec, seed, rest, self.training.patients[held_out], *fold_inputs
                scores.append(Step(voting.score_fold, *fold, keep=True, **label))
            fitted = Step(voting.fit_voter, spec, seed, self.outcome, None, *inputs, keep=self.graph.keep, **label)
            out_of_fold = Step(voting.join_folds, self.outcome, len(self.folds), *scores, keep=True)
        else:
            fitted = Step(
                voting.fit_voter, spec, seed, self.outcome, self.folds, *inputs, keep=self.graph.keep, **label
            )
            out_of_fold = Step(voting.out_of_fold, fitted, keep=True)
        return PlannedVoter(spec, Part("score", fitted, [*parts], spec.name), out_of_fold)

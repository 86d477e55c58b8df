"""One test set, and all that is fitted without its outcomes. Evaluation and grids are both made of trials."""

from collections.abc import Sequence

import pandas as pd

from psn.engine.steps import Step
from psn.outcomes import Outcome
from psn.pipeline import voting
from psn.pipeline.evidence import evidence_step
from psn.pipeline.parts import Part, Patients
from psn.pipeline.surrogate import fit_surrogates
from psn.study.graph_plan import GraphPlan
from psn.study.roster import Roster
from psn.study.task_plan import TaskPlan


def held_out_step(vote: Part, test: Step, patients: Patients, seen_by: Sequence[Patients] | None = None) -> Step:
    """The step that gives a vote's `HeldOut` for the `test` patients."""
    voters = vote.inputs[1:]
    scores = (seen.through(voter) for seen, voter in zip(seen_by or [patients] * len(voters), voters, strict=True))
    return Step(voting.held_out, vote.fitted, test, patients.shifted(*voters), *scores)


class Trial:
    """The tasks on one graph, fitted to everyone but `test`.

    Parameters
    ----------
    training
        By task, the outcomes of the others.
    transductive
        The test patients are nodes, and everyone has the features of the graph. Otherwise they are attached.

    Attributes
    ----------
    patients
        How voters see the test patients.
    """

    def __init__(self, graph: GraphPlan, test: pd.Index, training: dict[str, Outcome], *, transductive: bool) -> None:
        self.graph, self.test, self._test = graph, test, Step.given(test)
        self.patients = graph.batch(test, transductive)
        nodes = self.patients if transductive else graph.nodes
        self.tasks = {name: TaskPlan(graph, name, outcome, nodes) for name, outcome in training.items()}
        self._models: dict[tuple[str, str], Part] = {}

    def model(self, task: str, roster: Roster, name: str = "vote") -> Part:
        """One of the roster's votes, or one of its voters alone."""
        if (task, name) not in self._models:
            plan = self.tasks[task]
            members = [plan.voter(spec) for spec in roster.members(name)]
            keep = self.graph.keep and name in ("vote", *roster.baselines)
            self._models[task, name] = plan.vote(members, alone=name in roster.voters, keep=keep)
        return self._models[task, name]

    def held_out(self, vote: Part, seen_by: Sequence[Patients] | None = None, *, without: str | None = None) -> Step:
        """A vote's predictions for the test set.

        `seen_by` is needed where its voters are of several graphs. `without` is an input that the patients lack.
        """
        patients = self.patients if without is None else self.patients.without(without)
        return held_out_step(vote, self._test, patients, seen_by)

    def explainer(self, task: str, roster: Roster) -> Part:
        """What `reasons_step` takes."""
        plan, vote, graph = self.tasks[task], self.model(task, roster), self.graph
        tables = [
            graph.layer(name, plan.outcome) if name else graph.covariates(plan.config.covariates_of(task))
            for name in roster.inputs
        ]
        fitted = Step(fit_surrogates, evidence_step(vote, tables, plan.nodes), plan.config.seed, keep=graph.keep)
        return Part("explain", fitted, [vote, *tables], task)

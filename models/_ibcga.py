"""The inheritable bi-objective combinatorial genetic algorithm (Ho et al., 2004), for any fitness."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_MOST_SEGMENTS = 15


class Individual(NamedTuple):
    features: tuple[int, ...]  # ascending
    genes: tuple[int, ...]  # positions on the parameter grids


Fitness = Callable[[Individual], float]


def orthogonal_array(factors: int) -> np.ndarray:
    """Two-level trials (rows) in which every pair of factors (columns) meets in each combination equally often."""
    trials = np.arange(1 << factors.bit_length())
    return np.bitwise_count(trials[:, None] & np.arange(1, factors + 1)) % 2 == 1


def main_effects(factors: int, fitness: Callable[[np.ndarray], float]) -> np.ndarray:
    """For each factor, the summed fitness of the trials with it at level 1 minus those with it at level 0."""
    trials = orthogonal_array(factors)
    return np.array([fitness(trial) for trial in trials]) @ (2.0 * trials - 1)


def crossover(
    first: Individual, second: Individual, fitness: Fitness, random: np.random.Generator
) -> tuple[Individual, Individual]:
    """The best mix of the parents' segments by main effects, and that mix with its weakest choice reversed."""
    ours, theirs = set(first.features), set(second.features)
    differing = np.array(sorted(ours ^ theirs), int)
    from_second = np.array([feature in theirs for feature in differing], bool)
    genes = np.flatnonzero(np.not_equal(first.genes, second.genes))
    # A cut wherever both parents have given equally many features, so that any mix keeps the size.
    closes = np.r_[np.cumsum(2 * from_second - 1) == 0, np.ones(len(genes), bool)]
    if not len(closes):
        return first, second
    if (surplus := closes.sum() - _MOST_SEGMENTS) > 0:
        closes[random.choice(np.flatnonzero(closes)[:-1], surplus, replace=False)] = False
    segment, common = np.cumsum(closes) - closes, list(ours & theirs)

    def child(levels: np.ndarray) -> Individual:
        takes_second, mixed = levels[segment], list(first.genes)
        for gene in genes[takes_second[len(differing) :]]:
            mixed[gene] = second.genes[gene]
        taken = differing[takes_second[: len(differing)] == from_second]
        return Individual(tuple(sorted(common + taken.tolist())), tuple(mixed))

    effects = main_effects(int(closes.sum()), lambda levels: fitness(child(levels))).round(12)
    weakest = np.arange(len(effects)) == np.abs(effects).argmin()
    return child(effects > 0), child((effects > 0) ^ weakest)


@dataclass
class Evolution:
    """One population's moves. `levels` is the length of each parameter's grid."""

    features: int
    levels: Sequence[int]
    crossover: float
    mutation: float
    fitness: Fitness
    random: np.random.Generator

    def founders(self, count: int, size: int) -> list[Individual]:
        return [
            Individual(
                tuple(sorted(self.random.choice(self.features, size, replace=False).tolist())),
                tuple(self.random.integers(self.levels).tolist()),
            )
            for _ in range(count)
        ]

    def generation(self, population: list[Individual]) -> list[Individual]:
        """Tournaments of two, crossover and mutation. The best individual survives unchanged."""
        bouts = self.random.integers(len(population), size=(len(population) - 1, 2))
        pool = [max(population[a], population[b], key=self.fitness) for a, b in bouts]
        for at in range(0, min(round(self.crossover * len(population)), len(pool)) - 1, 2):
            pool[at : at + 2] = crossover(pool[at], pool[at + 1], self.fitness, self.random)
        return [max(population, key=self.fitness), *map(self._mutated, pool)]

    def grown(self, individual: Individual) -> Individual:
        """With one more feature, as it is inherited by the next size."""
        return individual._replace(features=tuple(sorted([*individual.features, self._unused(individual)])))

    def _mutated(self, individual: Individual) -> Individual:
        features, genes = list(individual.features), list(individual.genes)
        if self.random.random() < self.mutation and len(features) < self.features:
            features[self.random.integers(len(features))] = self._unused(individual)
        if self.random.random() < self.mutation:
            gene = int(self.random.integers(len(genes)))
            genes[gene] = int(self.random.integers(self.levels[gene]))
        return Individual(tuple(sorted(features)), tuple(genes))

    def _unused(self, individual: Individual) -> int:
        while (feature := int(self.random.integers(self.features))) in individual.features:
            pass
        return feature


def frequency_scores(signatures: Sequence[Sequence[int]]) -> np.ndarray:
    """For each run, in how many runs its features appear, on average."""
    frequency = np.bincount(np.concatenate(signatures))
    return np.array([frequency[list(signature)].mean() for signature in signatures])

"""Simulated cohorts with and without subtypes, for the tests and for benchmarks/subtypes.py."""

import numpy as np
import pandas as pd
from helpers import ids

from psn.networks.fusion import MeanFusion
from psn.networks.inference import LayerNetwork
from psn.networks.settings import NetworkSettings
from psn.pipeline.subtype_steps import discover
from psn.prepare.layer import PreparedLayer


class Simulation:
    def __init__(self, seed, patients=200, features=100):
        self.random, self.n, self.p = np.random.default_rng(seed), patients, features

    def normal(self, width):
        return self.random.normal(size=(self.n, width))

    def layer(self, hidden, noise=None):
        """Each hidden variable moves 40 % of the features."""
        shape = hidden.shape[1], self.p
        loadings = self.random.normal(size=shape) * (self.random.random(shape) < 0.4)
        return hidden @ loadings + (self.normal(self.p) if noise is None else noise)

    def two(self, hidden):
        return [self.layer(hidden), self.layer(hidden)]

    def calls(self):
        return (self.random.random((self.n, 50)) < np.r_[0.5, 0.3, self.random.uniform(0.02, 0.1, 48)]) * 1.0

    def with_gaps(self, layers):
        """A third of the patients lack each of two layers."""
        layers[0][: self.n // 3] = layers[1][-(self.n // 3) :] = np.nan
        return layers

    def members(self, count, shares=None):
        self.truth = self.random.choice(count, self.n, p=shares)
        return np.eye(count)[self.truth]

    def beside_gradients(self, members):
        return np.c_[members, 0.25 * self.normal(2)]


WITHOUT_SUBTYPES = {
    "independent features": lambda s: [s.normal(s.p), s.normal(s.p)],
    "correlated features": lambda s: s.two(s.normal(4)),
    "a normal gradient": lambda s: s.two(s.normal(1)),
    "a flat gradient": lambda s: s.two(s.random.uniform(-2, 2, (s.n, 1))),
    "a skewed gradient": lambda s: s.two(s.random.exponential(size=(s.n, 1))),
    "heavy-tailed features": lambda s: [s.layer(s.normal(2) / 2, s.random.standard_t(2, (s.n, s.p)))],
    "heavy-tailed patients": lambda s: [s.layer(s.normal(3)) / np.sqrt(s.random.chisquare(4, (s.n, 1)))],
    "log-normal features": lambda s: [np.exp(layer / 2) for layer in s.two(s.normal(3))],
    "missing layers": lambda s: s.with_gaps(s.two(s.normal(3))),
    "independent mutations": lambda s: [s.calls(), s.normal(s.p)],
}
# These are one cloud too, but psn often takes a bend or a corner for subtypes.
MISTAKEN = {
    "mutations that follow two gradients": lambda s: [(layer > 1.5) * 1.0 for layer in s.two(0.7 * s.normal(2))],
    "two flat gradients": lambda s: s.two(s.random.uniform(-2, 2, (s.n, 2))),
}
PLANTED = {
    "two": lambda s: s.two(s.beside_gradients(0.6 * s.members(2))),
    "three": lambda s: s.two(s.beside_gradients(0.7 * s.members(3))),
    "seven": lambda s: s.two(s.beside_gradients(s.members(7))),
    "70, 22 and 8 %": lambda s: s.two(s.beside_gradients(s.members(3, [0.7, 0.22, 0.08]))),
    "two pairs": lambda s: s.two(s.members(4) @ np.c_[0.7 * np.eye(4), 1.2 * np.eye(2).repeat(2, axis=0)]),
    "three, with missing layers": lambda s: s.with_gaps(s.two(0.8 * s.members(3))),
    "three, beside two layers of noise": lambda s: [s.layer(0.8 * s.members(3)), s.normal(s.p), s.calls()],
    "three, beside two layers of a gradient": lambda s: [s.layer(0.9 * s.members(3)), *s.two(0.4 * s.normal(1))],
}


def tables(layers):
    columns = [[f"g{number}" for number in range(layer.shape[1])] for layer in layers]
    return {f"layer{at}": pd.DataFrame(layer, ids(len(layer)), columns[at]) for at, layer in enumerate(layers)}


def built(layers):
    """What the default preset makes of some tables: the names, the fused network, each one's network and profiles."""
    profiles = [PreparedLayer(name, log="auto", clip=True).fit(own).transform(own) for name, own in layers.items()]
    networks = [LayerNetwork().fit(own, NetworkSettings()) for own in profiles]
    return list(layers), MeanFusion().fit([own.graph_ for own in networks]), networks, profiles


def subtypes_of(names, fused, networks, profiles, seed=0, **settings):
    return discover(settings, seed, names, names, fused, *networks, *profiles)

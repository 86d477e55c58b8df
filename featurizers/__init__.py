"""Featurizers: a graph goes in, a table with one row per patient comes out."""

from psn.featurizers.base import Featurizer
from psn.featurizers.centrality import Centrality
from psn.featurizers.diffusion import Diffusion
from psn.featurizers.modularity import Modularity
from psn.featurizers.node2vec import Node2Vec

__all__ = ["Centrality", "Diffusion", "Featurizer", "Modularity", "Node2Vec"]

"""Modern Hopfield networks, dense associative memory, trainable layers and the attention check."""

from hopjax.modern.association import Association
from hopjax.modern.classifier import DenseClassifier
from hopjax.modern.dense import DenseMemory, ExponentialMemory
from hopjax.modern.diagnostics import Kind, Mixture, classify, error_bound, separation
from hopjax.modern.energy_transformer import EnergyTransformer
from hopjax.modern.equivalence import Comparison, check_attention
from hopjax.modern.lagrangians import LayerNorm, LogCosh, LogSumExp, Power
from hopjax.modern.layered import ConvSynapse, DenseSynapse, Layer, LayeredNetwork, Synapse
from hopjax.modern.layers import Lookup, Pooling
from hopjax.modern.memory import Memory
from hopjax.modern.retrieval import Retrieval
from hopjax.modern.separations import Epanechnikov, Polynomial, TopK
from hopjax.modern.two_layer import Layered, TwoLayer

__all__ = [
    "Association",
    "Comparison",
    "ConvSynapse",
    "DenseClassifier",
    "DenseMemory",
    "DenseSynapse",
    "EnergyTransformer",
    "Epanechnikov",
    "ExponentialMemory",
    "Kind",
    "Layer",
    "LayerNorm",
    "Layered",
    "LayeredNetwork",
    "LogCosh",
    "LogSumExp",
    "Lookup",
    "Memory",
    "Mixture",
    "Polynomial",
    "Pooling",
    "Power",
    "Retrieval",
    "Synapse",
    "TopK",
    "TwoLayer",
    "check_attention",
    "classify",
    "error_bound",
    "separation",
]

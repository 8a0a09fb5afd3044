"""Modern Hopfield networks, dense associative memory, trainable layers and the attention check."""

from hopjax.modern.dense import DenseMemory, ExponentialMemory
from hopjax.modern.diagnostics import Kind, Mixture, classify, error_bound, separation
from hopjax.modern.equivalence import Comparison, check_attention
from hopjax.modern.layers import Association, Lookup, Pooling
from hopjax.modern.memory import Memory
from hopjax.modern.retrieval import Retrieval
from hopjax.modern.two_layer import Layered, LogSumExp, Power, TwoLayer

__all__ = [
    "Association",
    "Comparison",
    "DenseMemory",
    "ExponentialMemory",
    "Kind",
    "Layered",
    "LogSumExp",
    "Lookup",
    "Memory",
    "Mixture",
    "Pooling",
    "Power",
    "Retrieval",
    "TwoLayer",
    "check_attention",
    "classify",
    "error_bound",
    "separation",
]

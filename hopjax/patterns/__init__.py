"""Patterns to store and cues to recall them from: drawn at random, or read from files."""

from hopjax.patterns.files import Gallery, read, read_gallery
from hopjax.patterns.pictures import letters
from hopjax.patterns.random_patterns import biased, correlated, flip, partial_cue, random
from hopjax.patterns.structured import examples, from_features

__all__ = [
    "Gallery",
    "biased",
    "correlated",
    "examples",
    "flip",
    "from_features",
    "letters",
    "partial_cue",
    "random",
    "read",
    "read_gallery",
]

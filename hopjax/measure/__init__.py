"""Recall and equilibrium: in one network, and over many drawn with any learning rule."""

from hopjax.core.networks.stability import stability
from hopjax.measure.attractors import Census, census
from hopjax.measure.baseline import nearest_neighbour
from hopjax.measure.ends import End, Ends, classify
from hopjax.measure.ensembles import capacity, over_networks
from hopjax.measure.equilibrium import (
    autocorrelation_time,
    binder_cumulant,
    overlap_distribution,
    replica_overlaps,
    susceptibility,
)
from hopjax.measure.extrapolation import Estimate, critical_load, half_loads
from hopjax.measure.real_valued import Recalled, recalled
from hopjax.measure.retrieval import (
    basin_radius,
    final_overlaps,
    overlap_over_time,
    recall_rate,
    retrieval_map,
)
from hopjax.measure.shares import Shares, end_shares, exact_end_shares

__all__ = [
    "Census",
    "End",
    "Ends",
    "Estimate",
    "Recalled",
    "Shares",
    "autocorrelation_time",
    "basin_radius",
    "binder_cumulant",
    "capacity",
    "census",
    "classify",
    "critical_load",
    "end_shares",
    "exact_end_shares",
    "final_overlaps",
    "half_loads",
    "nearest_neighbour",
    "over_networks",
    "overlap_distribution",
    "overlap_over_time",
    "recall_rate",
    "recalled",
    "replica_overlaps",
    "retrieval_map",
    "stability",
    "susceptibility",
]

"""The travelling-salesman problem on graded networks, with its files and baselines."""

from hopjax.tsp.baselines import exact, local_search, nearest_neighbour
from hopjax.tsp.files import read
from hopjax.tsp.instances import Instance, from_coordinates, ten_cities, tour_length
from hopjax.tsp.methods import Relaxation, is_permutation, relax
from hopjax.tsp.published import Chaotic, chen_aihara, hopfield_tank, talavan_yanez
from hopjax.tsp.solver import Solution, decode, solve
from hopjax.tsp.tsplib import read_tour, write_tour
from hopjax.tsp.wiring import TourWeights

__all__ = [
    "Chaotic",
    "Instance",
    "Relaxation",
    "Solution",
    "TourWeights",
    "chen_aihara",
    "decode",
    "exact",
    "from_coordinates",
    "hopfield_tank",
    "is_permutation",
    "local_search",
    "nearest_neighbour",
    "read",
    "read_tour",
    "relax",
    "solve",
    "talavan_yanez",
    "ten_cities",
    "tour_length",
    "write_tour",
]

"""Accuracy during training, with Hopfield pooling and with the mean."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (6.5, 3.6)


def draw(result: xr.Dataset, figure: Figure) -> None:
    course = result.course.assign_coords(beta=["mean", "Hopfield"]).rename(beta="pooling")
    hj.plot.curve(course, "step", figure.subplots(), interval="wilson").set(
        xlabel="training step", ylabel="test accuracy"
    )

"""Evaluates a model on held-out routes from a pandas frame, then recommends new routes and explains the top one.

python examples/routes.py
"""

from pathlib import Path

import pandas as pd

import pairlink

DATA_DIRECTORY = Path(__file__).parents[1] / "datasets" / "us-flights"

routes = pd.read_csv(DATA_DIRECTORY / "routes.csv")
airports = pd.read_csv(DATA_DIRECTORY / "airports.csv")

split = pairlink.split(routes)
metrics = pairlink.fit(split).evaluate(split.test).set_index("metric")
print(metrics.loc[["auc", "ap"]].round(3), end="\n\n")

model = pairlink.fit(routes, nodes=airports)
recommendations = model.recommend("SEA", top=5)
print(recommendations[["target", "target_name", "probability"]].round(2), end="\n\n")
print(model.explain("SEA", recommendations["target"][0]))

"""How well `graph` recovers a known graph through what real surveys have, beside a graph of straight terms alone."""

import warnings

import numpy as np
import pandas as pd

import sympatry
from benchmarks.harness import SHARED, Marks
from benchmarks.surveys.real_tables import edge_set

FEATURES = {
    "hidden": ({"hidden": 2}, 0.85),
    "effort": ({"effort": 1}, 0.88),
    "curved": ({"curved": 1}, 0.90),
    "spatial": ({"spatial": 1}, 0.85),
    "all": ({"hidden": 2, "effort": 1, "curved": 1, "spatial": 1}, 0.75),
}
VARIANTS = {
    "1 gradient": {"hidden": 1},
    "4 gradients": {"hidden": 4},
    "2 weak gradients": {"hidden": 2, "hidden_strength": 0.5},
    "2 strong gradients": {"hidden": 2, "hidden_strength": 1.5},
    "effort in 2 groups": {"effort": 1, "effort_groups": 2},
    "effort and empty sites": {"effort": 1, "empty": 0.15},
    "small patches": {"spatial": 1, "patch": 0.5},
    "shares": {"shares": True},
}
FAMILIES = ["binomial", "negbin"]
SHAPES = ["hubs", "random", "chain", "clusters"]
FIRST_SEED = 5000  # The method was tuned on seeds below this.


def f1(graph, truth):
    return 2 * len(edge_set(graph.edges) & edge_set(truth)) / (len(graph.edges) + len(truth))


def fresh(sites, families, features, shapes=SHAPES):
    """For each family and shape, the simulation and its default graph."""
    for seed, (family, shape) in enumerate(pd.MultiIndex.from_product([families, shapes]), FIRST_SEED):
        truth = sympatry.simulate_community(sites, 50, family=family, shape=shape, seed=seed, **features)
        yield family, truth, sympatry.graph(truth.table, truth.covariates, family=family)


def plain(family, table, covariates):
    return sympatry.graph(table, covariates[["x1", "x2"]], family=family, formula="~ x1 + x2", hidden=0)


def reference(marks):
    for name, (_, least) in FEATURES.items():
        scores = []
        for family in FAMILIES:
            table, covariates, truth = (
                pd.read_csv(
                    SHARED / f"truth/surveys/{name}-{family}/{part}.csv", index_col=None if part == "truth" else 0
                )
                for part in ("abundance", "covariates", "truth")
            )
            graphs = sympatry.graph(table, covariates, family=family), plain(family, table, covariates)
            scores.append([f1(graph, truth) for graph in graphs])
        print(f"reference, {name}: presences and counts {np.round(scores, 2)[:, 0]}, plain {np.mean(scores, 0)[1]:.2f}")
        marks.at_least(f"reference, {name}: F1", np.mean(scores, axis=0)[0], least)
    for name, family in (("oaks", "negbin"), ("nz", "binomial")):
        folder = SHARED / f"truth/surveys/{name}-unlinked"
        graph = sympatry.graph(folder / "abundance.csv", next(folder.glob("covariates.csv"), None), family=family)
        marks.at_most(f"{name}-unlinked: edges", len(graph.edges), 2)


def recovery(marks):
    for name, (features, least) in FEATURES.items():
        rows = [
            (family, f1(graph, truth.edges), f1(plain(family, truth.table, truth.covariates), truth.edges))
            for family, truth, graph in fresh(600, FAMILIES, features)
        ]
        means = pd.DataFrame(rows, columns=["family", "default", "plain"]).groupby("family").mean()
        by_family = means["default"].round(2).tolist()
        print(f"fresh, {name}: presences and counts {by_family}, plain {means['plain'].mean():.2f}")
        marks.at_least(f"fresh, {name}: F1", means["default"].mean(), least)


def variants():
    everything = FEATURES["all"][0]
    cases = {name: (600, ["negbin"] if "shares" in own else FAMILIES, own) for name, own in VARIANTS.items()}
    cases |= {"nothing": (600, FAMILIES, {}), "all, ordinal": (600, ["ordinal"], everything)}
    cases |= {"nothing, 100 sites": (100, FAMILIES, {}), "all, 100 sites": (100, FAMILIES, everything)}
    for name, case in cases.items():
        runs = [
            (f1(graph, truth.edges), len(edge_set(graph.edges) - edge_set(truth.edges)))
            for _, truth, graph in fresh(*case, SHAPES[:2])
        ]
        print("fresh, {}: F1 {:.2f}, false edges {:.1f}".format(name, *np.mean(runs, axis=0)), flush=True)


def unlinked(marks):
    for name, features in ({name: own for name, (own, _) in FEATURES.items()} | VARIANTS).items():
        runs = fresh(600, ["negbin"] if "shares" in features else FAMILIES, features, ["none"] * 2)
        marks.at_most(f"no true edge, {name}: edges", np.mean([len(graph.edges) for *_, graph in runs]), 2)


def main():
    warnings.simplefilter("ignore", sympatry.ConvergenceWarning)
    marks = Marks()
    reference(marks)
    recovery(marks)
    unlinked(marks)
    variants()
    marks.finish()


if __name__ == "__main__":
    main()

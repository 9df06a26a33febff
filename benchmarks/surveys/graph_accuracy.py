"""How well `graph` recovers known graphs with default settings, and whether its uncertainty is honest."""

import warnings

import numpy as np
import pandas as pd
from scipy.spatial import procrustes

import sympatry
from benchmarks.harness import SHARED, Marks

FAMILIES = ["binomial", "negbin", "ordinal"]
SHAPES = ["hubs", "random", "chain", "lattice", "clusters"]
# sites, taxa, seeds for each family and shape, least mean F1
SIZES = [(500, 30, 4, 0.85), (1000, 100, 2, 0.95)]
FIRST_SEED = 5000  # The method was tuned on seeds below this.
PAIR = ["taxon_a", "taxon_b"]


def scores(graph, truth):
    pairs = graph.pairs.merge(truth.rename(columns={"partial_correlation": "true"}), on=PAIR, how="left")
    real, found, discovered = pairs["true"].notna(), pairs["partial_correlation"] != 0, pairs["q"] <= 0.1
    covered = (pairs["estimate"] - pairs["true"].fillna(0)).abs() <= 1.96 * pairs["standard_error"]
    return {
        "F1": 2 * (real & found).sum() / (found.sum() + len(truth)),
        "false edges": (~real[found]).mean(),
        "zeros covered": covered[~real].mean(),
        "edges covered": covered[real].mean(),
        "false at q <= 0.1": (~real[discovered]).mean(),
    }


def shared_graph(family, sites, taxa):
    folder = SHARED / f"truth/communities/{family}-{sites}-{taxa}"
    table = next(folder.glob("abundance.csv*"))
    return sympatry.graph(table, folder / "covariates.csv", family=family), pd.read_csv(folder / "truth.csv")


def recovery(marks):
    for sites, taxa, seeds, least in SIZES:
        shared = pd.DataFrame([scores(*shared_graph(family, sites, taxa)) for family in FAMILIES], FAMILIES)
        rows = []
        for family, shape, _ in pd.MultiIndex.from_product([FAMILIES, SHAPES, range(seeds)]):
            truth = sympatry.simulate_community(sites, taxa, family=family, shape=shape, seed=FIRST_SEED + len(rows))
            graph = sympatry.graph(truth.table, truth.covariates, family=family)
            rows.append({"family": family, "shape": shape} | scores(graph, truth.edges))
        fresh = pd.DataFrame(rows).set_index(["family", "shape"])
        print(pd.concat({"shared": shared, "fresh": fresh.groupby("family").mean()}).round(3).to_string())
        print(fresh.groupby("shape").mean().round(3).to_string())
        for source, mean in (("shared", shared.mean()), ("fresh", fresh.mean())):
            name = f"{sites} x {taxa}, {source}"
            marks.at_least(f"{name}: F1", mean["F1"], least)
            marks.at_most(f"{name}: false edges", mean["false edges"], 0.1)
            marks.at_least(f"{name}: zeros covered", mean["zeros covered"], 0.9)
            marks.at_most(f"{name}: zeros covered", mean["zeros covered"], 0.98)
            marks.at_least(f"{name}: edges covered", mean["edges covered"], 0.85)
            marks.at_most(f"{name}: false at q <= 0.1", mean["false at q <= 0.1"], 0.15)
    rare = scores(*shared_graph("ordinal", 964, 964))
    marks.at_least("964 x 964, mostly rare: F1", rare["F1"], 0.5)
    marks.at_most("964 x 964, mostly rare: false edges", rare["false edges"], 0.25)


def independence(marks):
    cases = [(family, 28, 12, 6, 100) for family in (*FAMILIES, "gaussian")]
    cases += [("negbin", 28, 12, 2, 100), ("binomial", 500, 30, 2, 100), ("negbin", 50, 300, 2, 40)]
    for family, sites, taxa, covariates, runs in cases:
        empty = 0
        for seed in range(FIRST_SEED, FIRST_SEED + runs):
            truth = sympatry.simulate_community(sites, taxa, family=family, shape="none", seed=seed)
            idle = np.random.default_rng([seed, 1]).normal(size=(covariates - 2, sites))
            site_table = truth.covariates.assign(**{f"idle{number}": values for number, values in enumerate(idle)})
            empty += sympatry.graph(truth.table, site_table, family=family).edges.empty
        marks.at_least(f"independent {family}, {sites} x {taxa}, {covariates} covariates: no edge", empty / runs, 0.9)


def markov_networks(marks):
    for sites in (200, 1600):
        parts = []
        for folder in sorted(SHARED.glob(f"truth/harris/{sites}-*")):
            pairs = sympatry.graph(folder / "abundance.csv").pairs
            parts.append(pd.read_csv(folder / "truth.csv").merge(pairs, on=PAIR, how="left"))
        both = pd.concat(parts)
        x, y = both["estimate"].fillna(0), both["interaction"]
        marks.at_least(f"Harris's landscapes, {sites} sites: variance explained", (x @ y) ** 2 / (x @ x) / (y @ y), 0.4)


def spiders(marks):
    table, covariates = (SHARED / f"communities/spider/{name}.csv" for name in ("abundance", "covariates"))
    for name, site_table, penalty in (("intercept", None, 0.1), ("covariates", covariates, 0.26)):
        graph = sympatry.graph(table, site_table, method="published", penalty=penalty)
        both = graph.pairs.merge(pd.read_csv(SHARED / f"reference/spider_graph_{name}.csv"), on=PAIR)
        gap = (both["partial_correlation_x"] - both["partial_correlation_y"]).abs().max()
        marks.at_most(f"spiders, {name}: largest gap to ecoCopula", gap, 0.05)
    for method in ("latent", "published"):
        ordination = sympatry.ordinate(table, method=method)
        for name in ("scores", "loadings"):
            reference = pd.read_csv(SHARED / f"reference/spider_ordination_{name}.csv", index_col=0)
            match = np.sqrt(1 - procrustes(reference, getattr(ordination, name))[2])
            marks.at_least(f"spiders, {method} ordination: Procrustes correlation of {name}", match, 0.95)


def main():
    warnings.simplefilter("ignore", sympatry.ConvergenceWarning)
    marks = Marks()
    for check in (spiders, markov_networks, independence, recovery):
        check(marks)
    marks.finish()


if __name__ == "__main__":
    main()

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import sympatry


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Counts in which only a and b are associated, though c and d both like wet sites."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    wet, shared, *noise = random.normal(size=(7, 200))
    sites = pd.Index([f"s{n}" for n in range(200)], name="site")
    means = np.exp(1.5 + np.column_stack([shared, shared, wet, wet, noise[4]]) * 0.8 + np.transpose(noise) * 0.4)
    pd.DataFrame(random.poisson(means), sites, list("abcde")).to_csv("table.csv")
    pd.DataFrame({"wet": wet}, sites)[::-1].to_csv("sites.csv")
    (tmp_path / "traits.csv").write_text("taxon,form\na,tree\nb,tree\nc,herb\n")
    return ["table.csv", "--covariates", "sites.csv", "--no-report"]


def test_graph(command, files, tmp_path):
    status, printed = command("graph", *files, "--family", "negbin", "--family", "e=ordinal-probit")
    assert status == 0 and "~ s(wet)" in printed
    assert pd.read_csv("results/edges.csv")[["taxon_a", "taxon_b"]].to_numpy().tolist() == [["a", "b"]]
    assert pd.read_csv("results/marginals.csv").family.tolist() == ["negbin"] * 4 + ["ordinal-probit"]
    assert not (tmp_path / "results/figures").exists()


def test_graph_draws_the_figures_asked_for(command, files, tmp_path):
    extras = ["--traits", "traits.csv", "--zoom", "tree", "--before-after", "--against", "wet"]
    assert command("graph", *files, *extras)[0] == 0
    saved = json.loads((tmp_path / "results/run.json").read_text())["files"]
    for name in ("network", "network_zoom", "matrices_zoom", "before_after", "abundance"):
        assert {f"figures/{name}.png", f"figures/{name}.svg"} <= set(saved)


def test_ordinate(command, files, tmp_path):
    assert command("ordinate", *files, "--formula", "~ 1", "--colour", "wet")[0] == 0
    scores, wet = pd.read_csv("results/scores.csv", index_col=0), pd.read_csv("sites.csv", index_col=0).wet
    assert np.hypot(*scores.corrwith(wet)) > 0.8
    assert (tmp_path / "results/figures/biplot.png").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--formula", "~ wett"], "Did you mean 'wet'"),
        (["--family", "binomial", "--trials", "3"], "no more successes than trials"),
        (["--classes", "0,1,2"], "not among the classes"),
        (["--zoom", "z"], "'z' is not a fitted taxon"),
        (["--trait", "form"], "--traits"),
        (["--traits", "traits.csv", "--trait", "from"], "Did you mean 'form'"),
        (["--against", "dry"], "not a covariate"),
        (["--formula", "~ 1", "--before-after"], "--covariates"),
    ],
)
def test_slips_end_in_a_message_and_no_files(command, files, tmp_path, options, message):
    status, printed = command("graph", *files, *options)
    assert status == 1 and message in printed
    assert not (tmp_path / "results").exists()


def test_a_default_graph_loads_only_what_it_uses_and_the_helper_draws_the_same_files(tmp_path):
    community = sympatry.simulate_community(80, 5, seed=1)
    community.table.to_csv(table := tmp_path / "table.csv")
    community.covariates.to_csv(covariates := tmp_path / "covariates.csv")
    arguments = ["-m", "sympatry", "graph", table, "--covariates", covariates, "--out", tmp_path / "command"]
    run = subprocess.run([sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True)
    loaded = {line.rpartition(" ")[2] for line in run.stderr.splitlines()}
    assert "numba" in loaded and not loaded & {"formulaic", "networkx", "scipy.stats", "scipy.optimize", "duckdb"}
    drawn = sorted(sympatry.save(sympatry.graph(table, covariates), tmp_path / "library").glob("figures/*"))
    assert len(drawn) >= 6
    for path in drawn:
        assert path.read_bytes() == (tmp_path / "command/figures" / path.name).read_bytes(), path.name


def test_the_version_and_a_wrong_choice_are_told_plainly(command):
    assert command("--version") == (0, f"{sympatry.__version__}\n")
    status, printed = command("graph", "table.csv", "--method", "lasso")
    assert status == 2 and "'latent', 'published'" in printed

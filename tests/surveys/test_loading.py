import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sympatry
from sympatry import InputError


@pytest.fixture(scope="module")
def survey():
    truth = sympatry.simulate_community(150, 10, family="ordinal", hidden=1, spatial=1)
    extra = {
        "soil type": np.resize(["clay", "sand", "peat"], 150),
        "plot": np.arange(150) // 3,
        "area": 1 + np.arange(150) % 4,
    }
    return truth.table.map(["0", "r", "+", "1", "2", "3"].__getitem__), truth.covariates.assign(**extra)


def reopened(result, folder):
    return sympatry.load(sympatry.save(result, folder, report=False))


@pytest.mark.parametrize(
    "options",
    [
        {"group": "plot", "folds": 2, "stability": 2},
        {
            "formula": "~ poly(x1, 2) * `soil type` + I(x2 > 0) + s(x2) + offset(log(area))",
            "coordinates": "longitude,latitude",
        },
        {"formula": "~ . - plot + relevel(factor(area), ref = 2) - area", "method": "published"},
    ],
    ids=["default", "formula", "published"],
)
def test_a_graph_comes_back_whole(survey, options, tmp_path):
    table, covariates = survey
    graph = sympatry.graph(table, covariates, **options)
    for again in (reopened(graph, tmp_path), pickle.loads(pickle.dumps(graph))):
        assert repr(again) == repr(graph)
        for name in ("pairs", "variance", "path", "hidden_scores", "correlation"):
            pd.testing.assert_frame_equal(getattr(again, name), getattr(graph, name))
        pd.testing.assert_frame_equal(again.marginals.coefficients, graph.marginals.coefficients)
        assert again.simulate(covariates[:9]).equals(graph.simulate(covariates[:9]))
        assert np.allclose(*(own.predict(covariates[:9], given=table[:9]) for own in (again, graph)))
        assert again.validation is None if graph.validation is None else again.validation.equals(graph.validation)


def test_an_ordination_and_marginals_come_back(survey, tmp_path):
    marginals = sympatry.fit_marginals(*survey, formula="~ s(x1)")
    again = reopened(marginals, tmp_path / "marginals")
    assert again.fits.equals(marginals.fits)
    assert list(again.covariates) == ["x1", "longitude", "latitude"]
    assert sympatry.graph(again).pairs.equals(sympatry.graph(marginals).pairs)
    for ordination in (sympatry.ordinate(marginals), sympatry.ordinate(sympatry.fit_marginals(*survey))):
        again = reopened(ordination, tmp_path / "ordination")
        assert again.scores.equals(ordination.scores)
        assert again.simulate().equals(ordination.simulate())


def test_damaged_models_name_the_cause_and_run_nothing(survey, tmp_path):
    path = sympatry.save(sympatry.fit_marginals(*survey, formula="~ x1"), tmp_path, report=False) / "model.npz"
    whole = path.read_bytes()
    with np.load(path) as archive:
        arrays = dict(archive)
    about = json.loads(arrays["about"].tobytes())

    def rewritten(**changes):
        np.savez(path, **arrays | {"about": np.frombuffer(json.dumps(about | changes).encode(), np.uint8)})

    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    code = about["recipe"] | {"formula": f"~ open({str(tmp_path / 'ran')!r}, 'w')"}
    for damage, message in [
        (lambda: path.write_bytes(whole[: len(whole) // 2]), "is damaged"),
        (lambda: path.write_bytes(whole[:-6000] + b"x" * 200 + whole[-5800:]), "is damaged"),
        (lambda: path.write_bytes(pickle.dumps(Trap())), "is damaged"),
        (lambda: np.savez(path, about=np.array([Trap()])), "is damaged"),
        (lambda: rewritten(recipe=code), "is damaged"),
        (lambda: rewritten(taxa=["one"]), "is damaged"),
        (lambda: rewritten(format_version=3), "format version 3.*Upgrade"),
        (path.unlink, "There is no .*model.npz"),
    ]:
        damage()
        with pytest.raises(InputError, match=message):
            sympatry.load(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_graph_of_format_1_opens_whole_and_saves_again(tmp_path):
    stored = Path(__file__).with_name("format_1")
    graph = sympatry.load(stored)
    table = pd.DataFrame(graph.marginals.values, graph.marginals.sites, graph.marginals.taxa)
    for own in (graph, sympatry.load(sympatry.save(graph, tmp_path))):
        written = pd.read_csv(io.StringIO(own.pairs.to_csv(index=False)))
        pd.testing.assert_frame_equal(written, pd.read_csv(stored / "pairs.csv"), check_dtype=False, atol=1e-6)
        assert np.allclose(own.predict(given=table)[:5], pd.read_csv(stored / "predicted.csv", index_col=0), rtol=1e-4)

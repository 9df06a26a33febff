import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import sympatry
from sympatry.surveys.copula.intervals import Intervals
from sympatry.surveys.copula.numbering import map_pairs, of_all_pairs, over_all_pairs, pair_ends, pair_numbers
from sympatry.surveys.copula.odds import learn_prior_odds


@given(st.integers(2, 40))
def test_pairs_are_numbered_as_numpy_orders_them(taxa):
    first, second = np.triu_indices(taxa, 1)
    numbers, values = np.arange(len(first)), np.sqrt(np.arange(taxa))
    assert np.array_equal(pair_numbers(first, second, taxa), numbers)
    assert np.array_equal(pair_ends(numbers, taxa), (first, second))
    assert np.array_equal(of_all_pairs(np.subtract.outer(values, values)), values[first] - values[second])
    assert np.array_equal(over_all_pairs(np.subtract, values), values[first] - values[second])


@pytest.mark.parametrize("taxa", [2, 7, 500])
def test_runs_of_pairs_cover_them_all_in_order(taxa):
    assert np.array_equal(np.hstack(map_pairs(lambda *ends: np.stack(ends), taxa)), np.triu_indices(taxa, 1))


def test_triangles_cannot_raise_the_prior_past_three_partners():
    values = np.random.default_rng(0).normal(size=(400, 60))
    first, second = np.triu_indices(60, 1)
    prior = learn_prior_odds(np.where(first // 20 == second // 20, 4.0, -3.0), Intervals.of(values, values))
    assert 2 * special.expit(prior.shared + prior.own).sum() / 60 == pytest.approx(3, abs=0.2)


@pytest.mark.parametrize(("shape", "closes"), [("chain", False), ("triangles", True)])
def test_the_prior_learns_how_many_edges_there_are_and_whether_they_close_triangles(shape, closes):
    values = np.random.default_rng(0).normal(size=(400, 60))
    first, second = np.triu_indices(60, 1)
    is_edge = second == first + 1 if shape == "chain" else first // 3 == second // 3
    prior = learn_prior_odds(np.where(is_edge, 30.0, -30.0), Intervals.of(values, values))
    assert special.expit(prior.shared) == pytest.approx(is_edge.mean(), rel=0.05)
    with_a_common_partner, far_apart = prior.own[pair_numbers(0, np.array([2, 30]), 60)]
    assert (with_a_common_partner > far_apart) == closes


def test_probabilities_are_about_right_where_many_edges_are_in_doubt():
    promised = found = 0
    for seed in range(8):
        truth = sympatry.simulate_community(150, 30, family="ordinal", shape="random", seed=seed)
        graph = sympatry.graph(truth.table, truth.covariates, family="ordinal")
        assert (graph.pairs["probability"] > 0.5).equals(graph.pairs["verdict"] == "direct")
        doubtful = graph.pairs[graph.pairs["probability"].between(0.3, 0.95)]
        promised += doubtful["probability"].sum()
        found += len(doubtful.merge(truth.edges, on=["taxon_a", "taxon_b"]))
    assert promised > 15
    assert found == pytest.approx(promised, rel=0.25)


def test_the_published_method_has_no_probabilities():
    table = sympatry.simulate_community(60, 4).table
    assert "probability" not in sympatry.graph(table, method="published").pairs
    with pytest.raises(sympatry.InputError, match="no probabilities"):
        sympatry.graph(table, method="published", penalty="posterior")

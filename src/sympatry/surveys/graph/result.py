"""What `graph` returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from sympatry.core.arrays import Floats
from sympatry.core.errors import InputError, suggest
from sympatry.core.wording import counted
from sympatry.files.graphml import write_graphml
from sympatry.files.models import Stored, model_file, record_of
from sympatry.files.reading import TableSource
from sympatry.surveys.copula.fitting import CopulaFit
from sympatry.surveys.copula.numbering import of_all_pairs, pair_ends, pair_numbers
from sympatry.surveys.copula.results import CopulaResult
from sympatry.surveys.copula.storing import copula_to_store, restored_copula
from sympatry.surveys.graph.new_sites import read_sites
from sympatry.surveys.graph.prediction import Prediction
from sympatry.surveys.graph.sources import Sources
from sympatry.surveys.graph.verdicts import verdict_columns
from sympatry.surveys.marginals.result import Marginals

if TYPE_CHECKING:
    import networkx

_Z_95 = 1.959964
_HEADLINE_EDGES = 12
_MANY_PAIRS = 400_000
_EDGE_COLUMNS = [
    "taxon_a",
    "taxon_b",
    "partial_correlation",
    "correlation",
    "estimate",
    "standard_error",
    "q",
    "lower",
    "upper",
    "raw_correlation",
    "stability",
    "probability",
]


@dataclass(frozen=True)
class Drawing:
    """The further figures of a graph that were asked for."""

    traits: TableSource | None = None
    trait: str | None = None
    zoom: Sequence[str] | None = None
    before_after: bool = False
    against: str | None = None


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Graph(CopulaResult):
    """Which taxa are directly associated, and what explains the other associations.

    Attributes:
        findings: What the fit found besides edges: effort, hidden gradients and spatial patches.
        validation: With `folds`, each taxon's held-out log-loss of presences, and what covariates and other taxa gain.
        stability: For each row of `pairs`, the share of resamples in which it was an edge; None without resampling.
    """

    command: ClassVar[str] = "graph"

    findings: tuple[str, ...]
    validation: pd.DataFrame | None
    stability: Floats | None
    _fit: CopulaFit
    _split: Sources
    _drawing: Drawing

    @property
    def asks_for_figures(self) -> bool:
        asked = self._drawing
        return asked.traits is not None or bool(asked.trait or asked.zoom or asked.before_after or asked.against)

    @property
    def penalty(self) -> float:
        return self._fit.step.penalty

    @property
    def converged(self) -> bool:
        return self._fit.step.converged

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Every pair, in the table's order.

        `raw_correlation` allows for nothing, `correlation` for the covariates, and `partial_correlation` for hidden
        factors and all other taxa too. The last is 0 unless the pair is an edge. `estimate` is the same without that
        threshold; its `standard_error`, its 95% interval from `lower` to `upper`, and its false discovery rate `q` come
        from one test, and so does the `probability` that it is an edge, which the published method lacks.
        The `verdict` names what accounts for most of the raw correlation, with the main `mediator` or `covariate` and a
        `reason`.
        """
        fit, names = self._fit, pd.Index(self.marginals.taxa)
        estimates, (first, second) = fit.pairs, np.triu_indices(len(names), 1)
        selected = np.zeros(len(first))
        selected[fit.step.pairs] = fit.step.partial_correlations
        columns = {
            "taxon_a": names.take(first),
            "taxon_b": names.take(second),
            "correlation": of_all_pairs(fit.correlation),
            "partial_correlation": selected,
            "estimate": estimates.estimate,
            "standard_error": estimates.standard_error,
            "q": estimates.q,
            **({} if self.stability is None else {"stability": self.stability}),
            "lower": np.maximum(estimates.estimate - _Z_95 * estimates.standard_error, -1),
            "upper": np.minimum(estimates.estimate + _Z_95 * estimates.standard_error, 1),
        }
        columns |= verdict_columns(self._split, fit, self.marginals.taxa)
        if "posterior" in fit.prices.criteria:
            columns["probability"] = fit.prices.probabilities(estimates.evidence)
        return pd.DataFrame(columns, copy=False)

    @cached_property
    def edges(self) -> pd.DataFrame:
        """The selected rows of `pairs`, strongest first."""
        edges = self.pairs.iloc[np.sort(self._fit.step.pairs)].filter(_EDGE_COLUMNS)
        return edges.sort_values("partial_correlation", key=abs, ascending=False, kind="stable", ignore_index=True)

    @property
    def correlation(self) -> pd.DataFrame:
        """Taxa by taxa, allowing for the covariates alone. It is positive definite."""
        return self._square(self._fit.correlation)

    @property
    def partial_correlation(self) -> pd.DataFrame:
        """Taxa by taxa, 0 where there is no edge."""
        step, matrix = self._fit.step, np.eye(len(self.marginals.taxa))
        first, second = pair_ends(step.pairs, len(matrix))
        matrix[first, second] = matrix[second, first] = step.partial_correlations
        return self._square(matrix)

    def _square(self, matrix: Floats) -> pd.DataFrame:
        return pd.DataFrame(matrix, list(self.marginals.taxa), list(self.marginals.taxa))

    @property
    def hidden_loadings(self) -> pd.DataFrame:
        """Each taxon's correlation with the hidden factors, which are named `effort`, `gradient_1` and so on."""
        return pd.DataFrame(self._split.loadings, pd.Index(self.marginals.taxa, name="taxon"), self._split.factor_names)

    @property
    def hidden_scores(self) -> pd.DataFrame:
        """Sites by hidden factors, in standard deviations."""
        scores = self._fit.scores @ self._split.turn
        return pd.DataFrame(scores, pd.Index(self.marginals.sites, name="site"), self._split.factor_names)

    @cached_property
    def variance(self) -> pd.DataFrame:
        """For each taxon, the shares of its latent variance that are due to each source. They add up to 1."""
        return self._split.variance_table(self._fit, self.marginals.taxa)

    def split(self, taxon_a: str, taxon_b: str) -> pd.DataFrame:
        """A pair's raw correlation, split by its sources.

        Args:
            taxon_a: One taxon.
            taxon_b: The other.

        Returns:
            A row for each `source`, with its `kind` (a verdict) and its `part`. The parts add up to `raw_correlation`.
        """
        taxa = self.marginals.taxa
        for name in (taxon_a, taxon_b):
            if name not in taxa:
                raise InputError(f"The model has no taxon {name!r}.{suggest(str(name), taxa)}")
        if taxon_a == taxon_b:
            raise InputError(f"Both taxa are {taxon_a!r}. Name two.")
        first, second = np.sort([[taxa.index(taxon_a)], [taxa.index(taxon_b)]], axis=0)
        return self._split.pair_table(self._fit, first, second, pair_numbers(first, second, len(taxa)))

    def predict(
        self,
        covariates: TableSource | None = None,
        *,
        given: TableSource | None = None,
        presence: bool = False,
        classes: bool = False,
    ) -> pd.DataFrame:
        """Predict each taxon from a site's covariates and from its other taxa, never from the cell itself.

        Args:
            covariates: The sites to predict at. By default those of `given`, or else all fitted ones.
            given: What was seen at those sites, laid out as the fitted table. Blanks and taxa left out are unknown.
            presence: Give the chance that the taxon is present.
            classes: For an ordinal table, give the chance of each class, in columns by taxon and class.

        Returns:
            Sites by taxa: by default the expected value, as `Marginals.predict` defines it.
        """
        if presence and classes:
            raise InputError("Ask for presence or for classes, not both.")
        marginals = self.marginals
        fit, sites = read_sites(marginals, covariates, given)
        prediction = Prediction.of(fit, self._fit)
        if not classes:
            return pd.DataFrame(prediction.presence() if presence else prediction.mean(), sites, list(marginals.taxa))
        if not all(family.startswith("ordinal") for family in marginals.families):
            raise InputError("classes is for a table whose family is ordinal. Ask for presence, or the expected value.")
        values = np.unique(marginals.values[np.isfinite(marginals.values)])
        labels = [marginals.classes[int(value)] if marginals.classes else f"{value:g}" for value in values]
        columns = pd.MultiIndex.from_product([marginals.taxa, labels], names=["taxon", "class"])
        return pd.DataFrame(prediction.class_chances(values).reshape(len(sites), -1), sites, columns)

    @property
    def path(self) -> pd.DataFrame:
        """A row for each penalty tried. The log-likelihood and the criteria are relative to the graph without edges."""
        fit = self._fit
        return pd.DataFrame(
            {"step": number, "penalty": step.penalty, "edges": len(step.pairs), "log_likelihood": step.log_likelihood}
            | {name: fit.prices.criterion(name, step) for name in fit.prices.criteria}
            | {"converged": step.converged, "chosen": number == fit.chosen}
            for number, step in enumerate(fit.steps)
        )

    def at_step(self, step: int) -> "Graph":
        """The graph with the edges of another row of `path`. Stability belongs to one penalty, so it is left out.

        Args:
            step: The row of `path`, from 0.

        Returns:
            A new graph on the same marginals.
        """
        if step not in range(len(self._fit.steps)):
            raise InputError(f"step is {step!r}. The path has steps 0 to {len(self._fit.steps) - 1}.")
        fit = replace(self._fit, chosen=int(step))
        return replace(
            self, _fit=fit, stability=None, settings={**self.settings, "penalty": fit.step.penalty, "stability": 0}
        )

    def to_networkx(self) -> "networkx.Graph[str]":
        """Hand the graph to NetworkX.

        Returns:
            Every taxon as a node. Edges carry the columns of `edges`, and the partial correlation's size as `weight`.
        """
        import networkx

        graph: networkx.Graph[str] = networkx.from_pandas_edgelist(self._weighted(), "taxon_a", "taxon_b", True)
        graph.add_nodes_from(self.marginals.taxa)
        return graph

    def _weighted(self) -> pd.DataFrame:
        # Layouts, Gephi's among them, take no negative weights.
        return self.edges.assign(weight=self.edges["partial_correlation"].abs())

    def _latent(self, sites: int, random: np.random.Generator) -> Floats:
        return self._fit.model.draw(sites, random)

    def summary(self) -> str:
        partial = self._fit.step.partial_correlations
        edges = f"{counted(len(partial), 'edge')} ({np.sum(partial > 0):,} positive, {np.sum(partial < 0):,} negative)"
        besides = f" Allowed for: {'; '.join(self.findings)}." if self.findings else ""
        return f"Found {edges if len(partial) else 'no edge'} among {self._sizes()}.{besides}"

    def _caption(self) -> list[str]:
        if self.edges.empty:
            return ["The pairs nearest to an edge:"]
        return [f"The {_HEADLINE_EDGES} strongest edges:"] * (len(self.edges) > _HEADLINE_EDGES)

    def headline(self) -> pd.DataFrame:
        if self.edges.empty:
            nearest = pd.Series(self._fit.pairs.evidence, copy=False).nlargest(5).index.to_numpy()
            return self.pairs.iloc[nearest][["taxon_a", "taxon_b", "estimate", "lower", "upper", "q"]].assign(edge="no")
        return self.edges.filter(
            ["taxon_a", "taxon_b", "partial_correlation", "estimate", "lower", "upper", "q", "probability", "stability"]
        ).head(_HEADLINE_EDGES)

    def files(self) -> Mapping[str, pd.DataFrame | Callable[[Path], None]]:
        hidden = {"hidden_sites.csv": self.hidden_scores, "hidden_taxa.csv": self.hidden_loadings}
        return {
            "edges.csv": self.edges,
            "pairs.csv": self.pairs if len(self.pairs) < _MANY_PAIRS else self._shortened_pairs(),
            "graph.graphml": partial(write_graphml, self._weighted(), taxa=self.marginals.taxa),
            "path.csv": self.path,
            "variance.csv": self.variance,
            **({} if self.validation is None else {"validation.csv": self.validation}),
            **{name: table.reset_index() for name, table in hidden.items() if table.shape[1]},
            **self.marginals.files(),
            **model_file(self, self._stored),
        }

    def _shortened_pairs(self) -> pd.DataFrame:
        """With seven digits, which nearly halves a very large file. `q` can be too small for that."""
        return self.pairs.astype(dict.fromkeys(self.pairs.select_dtypes(float).columns.drop("q"), np.float32))

    def _stored(self) -> Stored:
        return {
            "marginals": self.marginals._stored(),
            "copula": copula_to_store(self._fit),
            "slopes": self._split.slopes,
            "findings": list(self.findings),
            "stability": self.stability,
            "validation": None if self.validation is None else self.validation.to_dict("list"),
        }

    @classmethod
    def _restored(cls, stored: Stored) -> "Graph":
        marginals, fit = Marginals._restored(stored["marginals"]), restored_copula(stored["copula"])
        return cls(
            **record_of(stored),
            marginals=marginals,
            findings=tuple(stored["findings"]),
            validation=None if stored["validation"] is None else pd.DataFrame(stored["validation"]),
            stability=stored["stability"],
            _fit=fit,
            _split=Sources.of(marginals, fit, stored["slopes"]),
            _drawing=Drawing(),
        )

"""The parts of fitted marginals as plain values and arrays, and back. docs/architecture.md describes them."""

from dataclasses import fields, replace

import numpy as np
import pandas as pd

from sympatry.core.arrays import Floats
from sympatry.files.models import Stored
from sympatry.surveys.marginals.catalogue import FAMILIES
from sympatry.surveys.marginals.designs import Recipe, choose_formula, make_design
from sympatry.surveys.marginals.fit import Block, Fit
from sympatry.surveys.marginals.smooths import Smooth

_BLOCK_ARRAYS = [field.name for field in fields(Block) if field.name != "family"]


def table_to_store(table: pd.DataFrame) -> Stored:
    columns = []
    for name, column in table.items():
        if pd.api.types.is_float_dtype(column):
            columns.append({"name": name, "numbers": column.to_numpy(float)})
        else:
            labels = pd.Categorical(column)
            ordered = isinstance(column.dtype, pd.CategoricalDtype)
            columns.append(
                {"name": name, "levels": labels.categories.tolist(), "codes": labels.codes, "ordered": ordered}
            )
    return {"index": table.index.name, "columns": columns}


def restored_table(stored: Stored, index: list[str]) -> pd.DataFrame:
    columns = {}
    for column in stored["columns"]:
        if "numbers" in column:
            columns[column["name"]] = column["numbers"]
        else:
            labels = pd.Categorical.from_codes(column["codes"], column["levels"])
            columns[column["name"]] = labels if column["ordered"] else pd.Series(labels).astype("str").array
    return pd.DataFrame(columns, pd.Index(index, name=stored["index"], dtype="str"))


def recipe_to_store(recipe: Recipe) -> Stored:
    smooths = [vars(smooth) for smooth in recipe.smooths]
    return {
        "formula": recipe.formula.written_out(),
        "terms": recipe.fixed_terms,
        "sources": recipe.sources,
        "smooths": smooths,
    }


def restored_recipe(stored: Stored, covariates: pd.DataFrame) -> Recipe:
    """The formula is read and checked again, as a user's would be."""
    recipe = make_design(choose_formula(stored["formula"], covariates, ())[0], covariates).recipe
    smooths = tuple(
        Smooth(**own | {"columns": tuple(own["columns"]), "levels": tuple(own["levels"])}) for own in stored["smooths"]
    )
    formula = replace(recipe.formula, smooths=tuple(smooth.columns for smooth in smooths))
    return replace(
        recipe, formula=formula, fixed_terms=tuple(stored["terms"]), sources=tuple(stored["sources"]), smooths=smooths
    )


def fit_to_store(fit: Fit) -> Stored:
    blocks = [{name: getattr(block, name) for name in _BLOCK_ARRAYS} for block in fit.blocks]
    return {"values": fit.values, "families": fit.families, "blocks": blocks}


def restored_fit(stored: Stored, recipe: Recipe, covariates: pd.DataFrame, trials: Floats | None) -> Fit:
    families, nothing = tuple(stored["families"]), np.empty((0, 0))
    blocks = tuple(Block(family=FAMILIES[families[own["columns"][0]]], **own) for own in stored["blocks"])
    if any(block.coefficients.shape[1] != len(recipe.terms) for block in blocks):
        raise ValueError("The coefficients do not match the terms.")
    fit = Fit(nothing, nothing, nothing, nothing, families, blocks, recipe.shrinkage)
    return fit.at(*recipe.build(covariates), trials, stored["values"].reshape(len(covariates), len(families)))

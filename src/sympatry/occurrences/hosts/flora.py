"""The possible hosts of some records, pooled by genus, and how common each is around every block."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from sympatry.core.arrays import Flags, Floats, Integers
from sympatry.occurrences.constants import DISTRICT_WEIGHT
from sympatry.occurrences.hosts.kernels import Shares, Table, add_rows
from sympatry.occurrences.screen.neighbourhood import Areas, share_parts, tabulate_shares
from sympatry.occurrences.tiles.areas import BLOCKS_ACROSS_DISTRICT
from sympatry.occurrences.tiles.index import TileIndex


@dataclass(frozen=True, eq=False)
class Flora:
    """Nodes are the genera, numbered from 0, and then the taxa. A name without a genus is its own.

    Attributes:
        nodes: A row for each node: its `name`, `genus` node, `family`, `tiles`, its commonest `taxon`, whether it is
            a `species`, and whether it is `eligible` as a host. The others are of the hosts' groups, and so are effort.
        nodes_of: Taxa by their own node and their genus', or -1.
        log_blocks, log_districts: The logarithm of a genus' share in a block is, but for a term that all genera have,
            the sum of its entries here and of the logarithm of its weight in the file.
    """

    nodes: pd.DataFrame
    nodes_of: Integers
    genera: int
    shares: Shares
    log_blocks: Table
    log_districts: Table

    def taxa_by_name(self, nodes: Integers) -> dict[str, tuple[int, ...]]:
        """The codes behind some nodes."""
        taxa, names = self.nodes[self.genera :], self.nodes["name"].tolist()
        codes, members = self.nodes["taxon"].to_numpy(), taxa.groupby("genus").indices
        behind = (codes[np.add(self.genera, members[node])] if node < self.genera else codes[[node]] for node in nodes)
        return {names[node]: tuple(own.tolist()) for node, own in zip(nodes, behind, strict=True)}

    def typical_shares(self, consumer: Integers, block: Integers, weight: Floats, consumers: int) -> Floats:
        """Consumers by genera: the geometric mean of the genus' share over each consumer's points, scaled to sum to 1.

        Geometric, because a host must grow wherever its consumer does.
        """
        sums = np.tile(np.log(self.shares.file[: self.genera]), (consumers, 1))
        weight = weight / np.bincount(consumer, weight, consumers)[consumer]
        for table, area in ((self.log_blocks, block), (self.log_districts, self.shares.block_district[block])):
            first = np.flatnonzero(np.diff(consumer, prepend=-1) | np.diff(area, prepend=-1))
            add_rows(table, consumer[first], area[first], np.add.reduceat(weight, first), sums)
        shares = np.exp(sums - sums.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
        return np.asarray(shares)


def gather_flora(taxa: pd.DataFrame, index: TileIndex, hosts: Flags, min_tiles: int) -> Flora:
    """Pool the taxa of the hosts' groups, and tabulate their shares as the screen does. Rates add, so shares do."""
    presences = index.whole.presences
    groups = np.unique(presences.taxon_group[hosts])
    codes = np.flatnonzero(np.isin(presences.taxon_group, groups) & (index.tile_counts > 0))
    own = taxa.iloc[codes].assign(name=lambda table: table["taxon"], taxon=codes, tiles=index.tile_counts[codes])
    genus, names = pd.factorize(own["genus"].where(own["genus"] != "", own["name"]), sort=True)
    nodes_of = np.full((len(taxa), 2), -1, np.int32)
    nodes_of[codes] = np.column_stack([len(names) + np.arange(len(codes)), genus])
    pooling = sparse.csr_array(
        (np.ones(2 * len(codes), np.float32), (codes.repeat(2), nodes_of[codes].ravel())),
        shape=(len(taxa), len(names) + len(codes)),
    )
    held = sparse.csr_array(
        (np.ones(len(presences.tile_taxa), np.float32), presences.tile_taxa, presences.tile_start),
        shape=(len(index.whole.presences.keys), len(taxa)),
    )
    tiles = np.bincount((held @ pooling).indices, minlength=pooling.shape[1])
    own = own.assign(genus=genus, species=(own["rank"] != "genus") & (own["genus"] != ""), eligible=hosts[codes])
    pooled = own.sort_values(["eligible", "tiles"], kind="stable").drop_duplicates("genus", keep="last")
    pooled = pooled.sort_values("genus").assign(name=names, species=False)
    nodes = pd.concat([pooled, own], ignore_index=True)[["name", "genus", "family", "taxon", "species", "eligible"]]
    nodes = nodes.assign(tiles=tiles, eligible=nodes["eligible"] & (tiles[nodes["genus"]] >= min_tiles))
    return Flora(nodes, nodes_of, len(names), *_shares(index, codes, groups, pooling, len(names)))


def _shares(
    index: TileIndex, codes: Integers, groups: Integers, pooling: sparse.csr_array, genera: int
) -> tuple[Shares, Table, Table]:
    rank = np.full(pooling.shape[0], -1, np.int32)
    rank[codes[np.argsort(index.tile_counts[codes], kind="stable")]] = np.arange(len(codes))
    near, district = tabulate_shares(index.whole, rank), index.whole.presences.block_district
    by_label = pooling[np.argsort(near.label)]

    def pool(areas: Areas) -> sparse.csr_array:
        shape = (len(areas.effort), len(rank))
        return sparse.csr_array(sparse.csr_array((areas.weight, areas.labels, areas.start), shape=shape) @ by_label)

    blocks, districts = pool(near.blocks), pool(near.districts)
    block_effort, district_effort = (areas.effort[:, groups].sum(axis=1) for areas in (near.blocks, near.districts))
    # A host may be unrecorded in a whole district, so districts are shrunk towards the file as blocks are towards them.
    added = min(DISTRICT_WEIGHT, district_effort.sum() / BLOCKS_ACROSS_DISTRICT)
    file = (districts.sum(axis=0) * added / district_effort.sum()).astype(np.float32)
    own, wider = share_parts(block_effort, district_effort[district] + added)
    shares = Shares(_table(blocks), _table(districts), file, own, wider, district)

    in_block, in_district = blocks[:, :genera], districts[:, :genera]
    block = np.repeat(np.arange(len(district)), np.diff(in_block.indptr))
    around = file[in_block.indices] + (in_district[district[block], in_block.indices] if len(block) else 0)
    in_block.data = np.log1p(own[block] * in_block.data / (wider[block] * around))
    in_district.data = np.log1p(in_district.data / file[in_district.indices])
    return shares, _table(in_block), _table(in_district)


def _table(matrix: sparse.csr_array) -> Table:
    return Table(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data.astype(np.float32))

"""The meetings of some consumers with the hosts, in one of the two ways."""

import numpy as np

from sympatry.core.arrays import Floats, Integers
from sympatry.occurrences.hosts.flora import Flora
from sympatry.occurrences.hosts.kernels import expected_meetings, meet
from sympatry.occurrences.hosts.sightings import NearbyMeetings, Points, SimultaneousMeetings, Spots
from sympatry.occurrences.screen.statistics import chance
from sympatry.occurrences.tiles.table import Sightings


class Meetings:
    """Consumers are numbered by their place among some ascending `codes`.

    Attributes:
        spots: Their points, of which `owner` gives the consumer.
        met: Consumers by nodes.
        opportunities: By consumer, the meetings with any host.
        effort: The same, counting each host taxon that was as close.
        gain: The meetings that a tie would add.
    """

    def __init__(
        self, way: NearbyMeetings | SimultaneousMeetings, spots: Spots, codes: Integers, flora: Flora, window: Sightings
    ) -> None:
        start = np.searchsorted(spots.points.taxon, np.append(codes, codes[-1] + 1).astype(np.int32))
        rows, start = slice(start[0], start[-1]), start - start[0]
        points = Points._make(column[rows] for column in spots.points)
        self.spots = Spots(points, spots.block[rows], spots.weight[rows], spots.first[rows], spots.last[rows])
        self.name, self.owner = way.name, np.repeat(np.arange(len(codes)), np.diff(start))
        self.met = np.zeros((len(codes), len(flora.nodes)), np.float32)
        self._search, self._shares = np.empty((len(self.owner), 2)), flora.shares
        meet(self.spots, start, way.hosts, flora.nodes_of, (way.scale, way.reach), window, self.met, self._search)
        closest, taxa = self._search.T
        self.opportunities, self.effort, self.gain = (
            np.bincount(self.owner, closest * factor, len(codes)).astype(float)
            for factor in (1, taxa, chance(taxa.copy(), way.host_share))
        )

    def expected(self, row: Integers, node: Integers) -> Floats:
        """What `met` would be in some cells, whose rows ascend, if the hosts' names were dealt by their shares."""
        block, row_start = self.spots.block, np.searchsorted(row, np.arange(len(self.met) + 1))
        order = np.argsort(block, kind="stable")
        return expected_meetings(self._shares, order, block, self.owner, self._search, row_start, node)

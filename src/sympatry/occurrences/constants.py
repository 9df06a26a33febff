"""The constants of the model of effort and overlap, which `screen`, `untangle`, `hosts` and `habitat` share.

docs/record-methods.md states the model. Numbers elsewhere bound memory or work, or set the precision of a sum.
"""

from typing import Final

# How common a taxon is "nearby" is judged in blocks of this side. In smaller ones a host's own stand would explain
# its guests; larger ones span a change of flora.
BLOCK_METRES: Final = 3000

# A block's shares are shrunk towards those of its district, which weighs as much as this many presences: about what
# it takes to tell the commonest hundred taxa of a group apart. A thinly recorded district weighs a tenth of its own.
DISTRICT_WEIGHT: Final = 500.0

# Taxa of one group fall into up to this many guilds of taxa that are recorded together: enough for its few methods of
# finding (lamp, net, dive) and its main habitats, and too few for one host's guests to make their own.
GUILDS: Final = 8

# Unlinked taxa still share habitat. Their true expectation scatters around ours as a gamma of this shape: by 18%,
# as it does among real records from British Columbia.
HABITAT_SHAPE: Final = 30.0

# Added to every expected overlap. Shares that are estimated near zero are the least certain, and without this one
# chance meeting of two rarities would lead the list.
CHANCE_OVERLAP: Final = 0.25

# Any partner may turn up in this further share of a taxon's tiles, through microhabitat that the records do not show.
# A dependant meets its host in far more of them; two common taxa of one wood do not.
STRAY_SHARE: Final = 0.02

# Tiles closer than this are one place: the same trap, station, stand or GPS error. Those in it but not adjacent are
# next door.
PLACE_METRES: Final = 150.0

# Each further place, observer or week vouches for this many shared tiles, and the first only for one.
TILES_PER_UNIT: Final = 3

# A file with fewer observers, or fewer weeks, than this cannot be asked for independent ones.
FEWEST_UNITS: Final = 5

# One explanation is preferred to another when it makes the records this many times likelier: Kass and Raftery's
# "strong" evidence. It corresponds to a score of 2.45.
STRONG_EVIDENCE: Final = 20.0

# Around a consumer that is tied to it, a host makes up this much more of the plant records than it does nearby: the
# share of a plant where it grows.
HOST_SHARE: Final = 0.1

# And this much more of those that the same person made within a minute, who often records the plant under a gall.
HOST_SHARE_AT_ONCE: Final = 0.3

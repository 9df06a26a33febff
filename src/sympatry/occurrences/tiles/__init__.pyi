from .grid import Grid as Grid
from .index import TileIndex as TileIndex
from .indexing import index_tiles as index_tiles
from .window import TimeWindow as TimeWindow

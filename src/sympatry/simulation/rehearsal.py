"""A small run whose only purpose is to compile the kernels."""

import sympatry


def rehearse_records() -> None:
    """Compile, for later runs, what `screen`, `untangle` and `hosts` need for their tables and reports."""
    screen = sympatry.screen(sympatry.simulate_records(5_000).records, top=20)
    screen.radial(*screen.pairs.loc[0, ["taxon_a", "taxon_b"]])
    sympatry.hosts(screen)
    sympatry.untangle(screen, top=20)

"""The options of `demo`."""

from dataclasses import dataclass

from sympatry.core.options import Options, option, seed_option


@dataclass(frozen=True, kw_only=True)
class DemoOptions(
    Options, command="demo", out="demo", tables="checks.csv screen/ untangle/ hosts/ habitat/ graph/ ordinate/ regions/"
):
    """Run six analyses of simulated data, and compare the findings with the planted truth."""

    seed: int = seed_option("the simulated data")
    report: bool = option(True, "Whether each analysis is to have its own figures and report.")

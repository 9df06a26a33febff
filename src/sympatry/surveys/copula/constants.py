"""The constants of the latent method, with their reasons. Those that only steer the fitting stand where it is done."""

# The prior of an edge's correlation has this precision: a standard deviation of 0.4, which is worth six sites.
EDGE_PRIOR = 0.4**-2
# Its weight has this one too, which matters only beyond 0.8. It keeps taxa that never meet from a correlation of -1.
WEIGHT_PRIOR = 0.5
# No standard error is above 0.3, which keeps the estimate of a pair that the data say nothing about near 0.
LEAST_INFORMATION = 0.3**-2
# With less information than this many sites with exact values, even a strong edge could not be told from chance. Such
# pairs hardly count among the tests, so that rare taxa do not cost the common ones their edges.
TELLING_SITES = 20.0
# A taxon is rare if it reveals less than presences at this many sites would, and at this share of them. Rare taxa
# follow gradients less than common ones do, and can be most of a table, so they have no say in factors or priors.
COMMON_SITES, COMMON_SHARE = 8, 0.05
# A pair whose probability of being an edge is below this has no weight in the model.
LEAST_INCLUSION = 0.05
# The prior expects at most this many partners for a taxon. A denser graph would pass for a hidden gradient too cheaply.
MOST_PARTNERS = 3.0
# And at least half an edge in all, so that one alone must stand out from twice the number of tests.
FEWEST_EDGES = 0.5
# Pairs with a common partner have their own share of edges. Its prior, at the overall share, is worth this many edges.
CLOSURE_PRIOR = 2.0
# With more factors, or fewer taxa or sites for each, loadings and edges could not be told apart.
MOST_FACTORS, TAXA_PER_FACTOR, SITES_PER_FACTOR = 20, 5, 4
# A factor is suspected of being an observed taxon if that taxon has this share of the edges that it replaces,
# and this many partners. Fewer edges are cheaper than a factor anyway.
HUB_SHARE, HUB_PARTNERS = 0.4, 5
# Such a hub's edges are let off this share of their price, about what it costs to pick each out of all pairs.
HUB_DISCOUNT = 0.7
# Less this many times the deviance of a test that its partners are still associated, as those of a true hub are not.
HUB_DOUBT = 3.0
# And a factor is one pair's edge if two taxa have this share of its squared loadings.
PAIR_SHARE = 0.9
# Deviances are approximate, and one that differs from another by less than this says nothing.
DEVIANCE_ERROR = 10.0

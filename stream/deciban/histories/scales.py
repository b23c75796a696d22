"""How far back a history looks, and how finely it tells."""

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0

# A count fades as exp(-age / span). At a steady rate it is then the number of events in that span.
SPANS = {"10m": 10 * MINUTE, "6h": 6 * HOUR, "4d": 4 * DAY, "30d": 30 * DAY}
RECENT, LONG = SPANS["4d"], SPANS["30d"]

# An age is rounded down to one of these. A finer one would pick out one merchant or one day, and the model
# would learn that episode by heart. 0 is kept for a first time, and the last is as old as matters.
AGES = (1.0, 10.0, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, 4 * DAY, 30 * DAY)
# Something first seen longer ago than this is just known. More would only tell how old the stream is.
KNOWN_AFTER = 4 * DAY

MOST_FOLLOWED = 4  # numbers, and as many categories, of one event
OUTCOMES_KEPT = 10  # an entity's latest, so a run of yeses is counted up to this
PAIR_OUTCOMES_KEPT = 5  # pairs are many, and most have few
YES_TIMES_KEPT = 10
KEPT_BY_RANK = 0.75  # the weight of one of the latest outcomes, over that of the one after it
PRIOR_OUTCOMES = 0.5  # of the rarer class, that a lift starts from, as in Jeffreys' prior
MOST_DECIBANS = 20.0  # of a lift. More would only tell how long an entity has gone without a yes
LARGEST_RATIO = 1000.0  # to the usual
MOST_DEVIATIONS = 20.0  # from the usual
LEEWAY = HOUR  # of ordinary disorder. What a history knows from further past an event is that event's future

"""What became of each record, and of each case that ended."""

from msgspec import Struct

from deciban.events.rejects import Reject
from deciban.model.row import Row
from deciban.scoring.records import Score
from deciban_connectors.contract import Record

# Of an event.
SCORED, REVISED, RESENT = "scored", "revised", "resent"
# Of a label. One that is early has no case yet.
JOINED, REPEATED, EARLY, REPEATED_EARLY = "joined", "repeated", "early", "repeated_early"
CORRECTED = "corrected"
# Of a record from before a daemon's start.
PASSED_OVER = "passed_over"
# Of a case. One that expires as a no is learned.
LEARNED, VOIDED, EXPIRED, STOPPED = "learned", "voided", "expired", "stopped"
# Of a record, or of what had been kept for it.
REJECTED, UNSAMPLED = "rejected", "unsampled"


class Fate(Struct, gc=False):
    """A record's fate comes first, and then those of the cases that ended in its turn."""

    what: str
    id: str | None
    reject: Reject | None = None
    record: Record | None = None  # None: it is a case's
    score: Score | None = None  # if it was scored or revised, published or not
    inputs: Row | None = None  # what that score was made from

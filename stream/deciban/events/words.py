"""The words that people put in a field's name, and in a label. They decide what the values leave open."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def of(name: str) -> list[str]:
    """In lower case: `cardId`, `card_id` and `card.id` all give card and id."""
    return [word.lower() for word in _WORD.findall(name)]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ID = _words("id uuid guid key ref reference oid")
CODE = ID | _words("code zip zipcode postcode mcc bin iin sku no nr num number type category status asn port")
EVENT = _words(
    "event transaction trans txn tx payment charge purchase order booking click impression case "
    "record message"
)
TRACE = _words("trace span correlation request idempotency nonce hash checksum signature offset index")
ENTITY = _words(
    "account acct address advertiser agent app buyer campaign card cardholder cc channel client company "
    "cookie courier cust customer device driver email employee fingerprint host iban ip item machine member "
    "merchant pan patient payee payer phone player product provider publisher receiver recipient seller "
    "sender sensor session shop site store subscriber supplier terminal uid user vehicle vendor visitor "
    "wallet"
)
PERSONAL = _words("email mail phone mobile ip iban ssn passport pan surname address birth dob birthday")
NAME_OF_A_PERSON = _words("first last full customer user holder cardholder")
TEXT = _words(
    "description desc text message comment note notes title subject body query memo review url referrer"
)
MONEY = _words("amount amt cents cost fee price sum total value")
QUANTITY = MONEY | _words(
    "age balance count days distance duration hours income length limit minutes ms pop population qty "
    "quantity salary score seconds size weight year"
)

TIME = _words("time timestamp ts date datetime dt at epoch when created occurred")
DAY = _words("date at on born birth birthday dob")  # and not a length of time
DATE = TIME | DAY | _words("hour day month period")
STAMP = _words("timestamp ts dt epoch")
EVENT_TIME = EVENT | _words("timestamp ts created occurred received")
OF_AN_ENTITY = _words(
    "account customer member user merchant signup registered registration joined birth born dob "
    "since first last"
)
CLIENT = _words("device client local browser")  # whose clocks go wrong
# What is written once the outcome is known.
AFTERWARDS = _words(
    "label labeled labelled outcome resolved resolution reported confirmed reviewed decided decision verdict "
    "status updated modified closed known chargeback dispute disputed refund refunded cancelled canceled "
    "cancellation feedback fraud churned converted conversion"
)

LABEL = _words(
    "label target y class outcome fraud fraudulent chargeback churn churned clicked click converted "
    "conversion cancelled canceled default defaulted spam attributed"
)
VERDICT = LABEL | _words(
    "abuse bad confirmed decision dispute disputed flag flagged isfraud positive result scam stolen "
    "suspicious upheld verdict"
)
INNOCENT = _words("legit legitimate genuine benign clean cleared ham")
NEGATIONS = _words("not non no false")
DETAIL = ID | MONEY | _words("reason cause code type category note")  # of a yes
YES = LABEL | _words("bad positive suspicious phishing malicious failed late")
NO = INNOCENT | _words("ok good normal negative paid approved none")
UNDECIDED = _words("blocked declined denied pending unknown undecided unlabeled unlabelled open review void")

# A value that names no one, with only its letters kept.
NOBODY = _words(
    "anon anonymous blank default empty guest missing na nan nil noemail none noreply notapplicable "
    "notavailable notprovided notset null redacted unassigned unavailable undefined unk unknown unspecified"
)

# Score a file, and resume where the last run stopped:
#
#     deciban run config/files.yaml
#
# Paths are relative to the folder that the command runs in. --input, --output and --state replace them.
# `deciban init FILE` writes a config like this one for your own events.

input:
  file: ${EVENTS_FILE:-events.jsonl}  # JSON Lines, or .csv, .tsv or .parquet; .gz too; "-" is standard input
  # labels_file: chargebacks.csv      # labels that came later, in a second file
  # http: true                        # also take records at POST /v1/events; it needs an `http` section
  # decimal: ","                      # for numbers that are written 1.234,5
  # encoding: cp1252                  # for files that are not UTF-8

output:
  file: scores.jsonl                  # "-" is standard output
  rejects: rejects.jsonl              # unusable records; standard error when absent
  reasons: 3                          # the strongest reasons in each score
  # decisions: {review: 0.2, block: 0.8}  # adds `decision` to each score
  #   Only `block: {at: 0.8, let_through: 2%}`, which costs money, can reveal a wrong block.
  # copy: [order]                     # your own fields, carried into each record of the case

state:
  dir: state                          # when absent, each run starts afresh and replaces the output
  # initial_model: start.model        # from `deciban evaluate --save`, used while the folder has no state

fields:
  id: id                              # names one event, so that its label can come on a later line
  time: time                          # ISO 8601 or Unix time; open cases expire by it
  label: label
  # positive: [fraud]                 # spellings besides true, yes and 1
  # negative: [legit]
  # ignore: [refund_reason]           # not known when the event is scored
  # categorical: [merchant_number]    # numbers that are really names
  # entities: [card, device]          # a history is kept for each of their values
  # times: [time]                     # read as an hour and a weekday
  # text: [description, email]        # split into tokens
  # numbers: [amount]                 # read as numbers, even if written as "$1,234.50"

labels:
  window: 7d                          # how long an event waits for its label
  on_expiry: drop                     # negative: no label within the window is a no
  # expected_rate: 0.005              # the share of yeses to assume until labels show it
  # void: [blocked]                   # labels that close a case and teach nothing

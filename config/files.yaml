# Score a file, and resume where the last run stopped:
#
#     deciban run config/files.yaml
#
# Paths are relative to the folder that the command runs in. --input, --output and --state replace them.

input:
  file: ${EVENTS_FILE:-events.jsonl}  # JSON Lines, or .csv, .tsv or .parquet; .gz too; "-" is standard input
  # decimal: ","                      # for a table that writes 1.234,5

output:
  file: scores.jsonl                  # "-" is standard output
  rejects: rejects.jsonl              # unusable records; standard error when absent
  reasons: 3                          # the strongest reasons in each score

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

labels:
  window: 7d                          # how long an event waits for its label
  on_expiry: drop                     # negative: no label within the window is a no

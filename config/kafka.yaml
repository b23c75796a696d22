# Score a topic, exactly once. `make broker` runs a Kafka that has both input topics:
#
#     deciban run config/kafka.yaml
#
# Run the same command again, here or elsewhere, to add a worker.

kafka:
  bootstrap_servers: ${KAFKA_BOOTSTRAP:-127.0.0.1:9092}
  group: ${DECIBAN_GROUP:-deciban}       # also names the state topics: deciban-model, -lessons, -histories and -cases
  driver: ${KAFKA_DRIVER:-kafka-python}  # or confluent-kafka, which needs `pip install 'deciban[fast]'`
  # replicas: 3                          # of the topics that deciban creates
  # offset_policy: accept                # go on past offsets that aged out or were reset; by default, stop
  # security_protocol: SASL_SSL          # see docs/security.md
  # tls: {ca_file: ca.pem}
  # sasl: {mechanism: SCRAM-SHA-512, username: deciban, password: "${KAFKA_PASSWORD}"}
  # options: {compression_type: zstd}    # any other client option, in the driver's own spelling

input:
  topic: ${EVENTS_TOPIC:-events}
  # http: true                           # also take records at POST /v1/events; see docs/checkout.md
  labels_topic: ${LABELS_TOPIC:-labels}  # optional; any key will do, but the id costs least
  start: earliest                        # or latest, or the time that `deciban evaluate --save` prints
  # schema_registry: {url: "https://registry.example.com"}  # for Avro or Protobuf: see docs/formats.md

output:                                  # created when missing; read them with isolation.level=read_committed
  topic: ${SCORES_TOPIC:-scores}
  rejects: ${SCORES_TOPIC:-scores}-rejects        # unusable records; standard error when absent
  weights_topic: ${SCORES_TOPIC:-scores}-weights  # optional, compacted: the current weights
  weights_interval: 10s
  reasons: 3                             # the strongest reasons in each score
  # decisions: {review: 0.2, block: 0.8} # adds `decision` to each score
  #   Only `block: {at: 0.8, let_through: 2%}`, which costs money, can reveal a wrong block.
  # copy: [order]                        # your own fields, carried into each record of the case
  # rescore: true                        # revise open cases when one of their entities gets a yes

# state:
#   dir: /var/lib/deciban                # a local copy of the state, so that a restart reads only what it missed
#   initial_model: start.model           # from `deciban evaluate --save`, used while the group has no state

fields:
  id: id                                 # names one event, so that its label can come later
  time: time                             # ISO 8601 or Unix time; the Kafka timestamp where it is missing
  label: label
  # ignore: [refund_reason]              # not known when the event is scored
  # entities: [card, device]             # a history is kept for each of their values
  # times: [time]                        # read as an hour and a weekday
  # text: [description, email]           # split into tokens

labels:
  window: 7d                             # how long an event waits for its label
  on_expiry: drop                        # negative: no label within the window is a no
  # expected_rate: 0.005                 # the share of yeses to assume until labels show it
  # void: [blocked]                      # labels that close a case and teach nothing
  # keep: 7d                             # how long a closed case can be corrected

# http: {port: 8080}                     # the live page, metrics and health, on 127.0.0.1

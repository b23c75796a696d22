# Example Prometheus alert rules, for workers scraped under the job name "deciban".
# The thresholds are starting points. Check your changes with `promtool check rules alerts.yaml`.
# With http.token set, give the job `authorization: {credentials_file: /run/secrets/token}`.
groups:
  - name: deciban-stream
    rules:
      - alert: DecibanDown
        expr: up{job="deciban"} == 0 or absent(up{job="deciban"})
        for: 2m
        labels: {severity: critical}
        annotations: {summary: A worker does not answer.}

      - alert: DecibanUnhealthy
        expr: deciban_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: A worker is stalled. /healthz gives the cause.}

      - alert: DecibanNotReady
        expr: deciban_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: A worker is still restoring or cannot join its group.}

      - alert: DecibanFallingBehind
        expr: deciban_lag_records > 10000 and deriv(deciban_lag_records[10m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: The lag keeps growing. Add a worker.}

      # The threshold is a bucket's edge. Inside a bucket the quantile is only a guess.
      - alert: DecibanSlowCommits
        expr: histogram_quantile(0.99, rate(deciban_commit_seconds_bucket[10m])) > 2.5
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Commits are slow. Check the brokers or the disk.}

      # With a least number, since on a quiet stream one record is over 1%.
      - alert: DecibanManyRejects
        expr: >
          rate(deciban_rejects_total[10m]) / ignoring (cause) group_left rate(deciban_events_total[10m]) > 0.01
          and increase(deciban_rejects_total[1h]) >= 10
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Over 1% of records are rejected as {{ $labels.cause }}."}

      - alert: DecibanWildTimes
        expr: >
          rate(deciban_wild_times_total[10m]) / rate(deciban_events_total[10m]) > 0.01
          and increase(deciban_wild_times_total[1h]) >= 10
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Over 1% of records have a time far from the others'. The log has examples.}

  # The worker has already waited for a second window of events, so these fire at once.
  - name: deciban-input
    rules:
      - alert: DecibanFeatureChanged
        expr: deciban_feature_changed == 1
        labels: {severity: warning}
        annotations:
          summary: "The feature {{ $labels.feature }} has changed ({{ $labels.change }}). The log has the figures."

      - alert: DecibanOutputChanged
        expr: deciban_output_changed == 1
        labels: {severity: info}
        annotations: {summary: "The {{ $labels.output }} are unlike their past: a broken input, or a real surge."}

  - name: deciban-model
    rules:
      - alert: DecibanLabelsStopped
        expr: >
          increase(deciban_labels_total[6h]) == 0
          and increase(deciban_scores_total[6h]) > 0 and deciban_model_version > 0
        for: 1h
        labels: {severity: warning}
        annotations: {summary: Events are being scored but nothing is being learned.}

      - alert: DecibanNoBetterThanBaseRate
        expr: deciban_recent_log_loss > deciban_recent_base_rate_log_loss and deciban_recent_labels >= 2000
        for: 30m
        labels: {severity: warning}
        annotations: {summary: The probabilities are no better than the base rate. Check the features.}

      # A ratio (0.405 is ln 1.5), so that it fires for rare events too.
      - alert: DecibanMiscalibrated
        expr: >
          abs(ln(deciban_recent_predicted_ratio / deciban_recent_positive_ratio)) > 0.405
          and deciban_recent_labels * deciban_recent_positive_ratio >= 50
        for: 30m
        labels: {severity: warning}
        annotations: {summary: The predicted and observed rates differ by more than half.}

      - alert: DecibanPastMaxOpen
        expr: deciban_sampled_ratio < 1
        for: 1h
        labels: {severity: info}
        annotations: {summary: Only a sample of cases is kept. Raise labels.max_open to learn from all.}

      - alert: DecibanPastMaxEntities
        expr: increase(deciban_evicted_entities_total[1h]) > 0
        labels: {severity: info}
        annotations: {summary: Histories are being evicted. Raise model.max_entities to keep them all.}

      - alert: DecibanEvictingValues
        expr: increase(deciban_model_evictions_total[1h]) > deciban_model_values
        for: 1h
        labels: {severity: info}
        annotations: {summary: The model turns over within an hour. A feature may be a unique id.}

openapi: 3.1.0
info:
  title: deciban
  version: "1"
  description: Scores, cases and weights from a live model. Clients should skip fields that they do not know.
security: [{}, {bearer: []}, {basic: []}, {writer: []}]
paths:
  /v1/events:
    post:
      operationId: post
      summary: Score, count and record events, evidence and labels, exactly once.
      description: >-
        Only with `input.http`. A 200 means that all is stored. After a 503 or no answer, send the same body
        again: a record that its case has had gets its first answer, and changes nothing.
      security: [{}, {writer: []}]
      requestBody:
        required: true
        description: At most 1,000,000 bytes. Each record needs its `fields.id` in the body. A list is taken or refused whole.
        content:
          application/json:
            schema:
              oneOf:
                - {type: object}
                - {type: array, items: {type: object}, maxItems: 1000}
            example: {id: p-1, amount: 250, country: DE}
      responses:
        "200":
          description: A record's answer, or a list of them in the request's order.
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/Answer"
                  - {type: array, items: {$ref: "#/components/schemas/Answer"}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/cases/{id}:
    get:
      operationId: case
      summary: One case, while it is open or kept.
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The case.
          content: {application/json: {schema: {$ref: "#/components/schemas/Case"}}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/score:
    post:
      operationId: score
      summary: Score one event or a list. Nothing is learned and no case is opened.
      requestBody:
        required: true
        description: At most 1,000,000 bytes. Events are read by the config's `fields`, like those of the stream.
        content:
          application/json:
            schema:
              oneOf:
                - {type: object}
                - {type: array, items: {type: object}, maxItems: 1000}
            example: {id: p-1, amount: 250, country: DE}
      responses:
        "200":
          description: >-
            A score for an event, or a list of them in the request's order, which may span several model versions.
            An event that has a case gets the histories as they stood before it, with other cases' labels since.
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/Score"
                  - {type: array, items: {$ref: "#/components/schemas/Score"}}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/weights:
    get:
      operationId: weights
      summary: One page of the model's weights.
      parameters:
        - name: feature
          in: query
          description: Only this feature. Give several for a pair, or for the leaves on them.
          schema: {type: array, items: {type: string}}
        - name: limit
          in: query
          schema: {type: integer, minimum: 1, maximum: 10000, default: 1000}
        - name: cursor
          in: query
          description: >-
            The previous page's `next`, which remembers `feature`. It works on the worker that gave it, for five minutes
            or until 16 newer ones exist.
          schema: {type: string}
      responses:
        "200":
          description: >-
            The rows. The model goes on learning while it is read: no row comes twice, and a value learned after its
            feature's first row is left out. `deciban inspect` gives a copy taken at one instant.
          content:
            application/json:
              schema:
                type: object
                required: [weights, next]
                properties:
                  weights: {type: array, items: {$ref: "#/components/schemas/Weight"}}
                  next: {type: [string, "null"], description: Null on the last page.}
        4XX: {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /healthz:
    get:
      operationId: health
      summary: Whether the worker is making progress.
      security: []
      responses:
        "200": {$ref: "#/components/responses/Ok"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /readyz:
    get:
      operationId: readiness
      summary: Whether the worker can score. Once it has had a model, and with `input.http` its partitions, it always can.
      security: []
      responses:
        "200": {$ref: "#/components/responses/Ok"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /metrics:
    get:
      operationId: metrics
      summary: Metrics in Prometheus's text format.
      responses:
        "200":
          description: The metrics.
          content: {text/plain: {schema: {type: string}}}
        4XX: {$ref: "#/components/responses/Refused"}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: "`http.token`, where the config sets one."}
    writer: {type: http, scheme: bearer, description: "`http.write_token`, where the config sets one. It reads too."}
    basic: {type: http, scheme: basic, description: "Any user name, and `http.token` as the password."}
  responses:
    Ok:
      description: All is well.
      content:
        application/json:
          schema: {type: object, required: [status], properties: {status: {const: ok}}}
    Refused:
      description: Why not.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Unavailable:
      description: Not now.
      headers:
        Retry-After: {description: Seconds to wait., schema: {type: integer}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
        cause:
          type: string
          description: For an unusable record, its cause as in rejects, or else `unknown_fields` or `closed_id`.
    Answer:
      oneOf:
        - $ref: "#/components/schemas/Record"
        - $ref: "#/components/schemas/Notice"
    Record:
      description: A score as it is published.
      allOf:
        - $ref: "#/components/schemas/Score"
        - type: object
          required: [kind, time, revision]
          properties:
            kind: {enum: [score, revision, outcome, correction]}
            time: {description: The event's time as it was written.}
            revision: {type: integer}
            previous_probability: {type: number}
            label: {type: [boolean, "null"], description: Null for a void one.}
            previous_label: {type: [boolean, "null"]}
            revised_probability: {type: number, description: "The same evidence, scored after the label."}
            passed_over: {const: true, description: "The record changed nothing, or its own score is no longer kept, and this is how its case stands."}
    Notice:
      description: The answer to a record that has no score, such as a label that waits for its event.
      type: object
      required: [kind, id]
      properties:
        kind: {enum: [waiting, void, passed_over, rejected]}
        id: {type: string}
        cause: {type: string}
        error: {type: string}
    Case:
      type: object
      required: [id, status, inputs, scores, decision, label, label_time, ending]
      properties:
        id: {type: string}
        status:
          enum: [open, labelled, closed, early_label]
          description: >-
            A `labelled` case cannot be judged yet. Past `labels.keep` a closed one has no inputs or scores, and soon
            its id is unknown.
        inputs: {type: [object, "null"], description: "Its features as they stood, with private values hashed."}
        scores: {type: array, items: {$ref: "#/components/schemas/Record"}, description: The oldest first.}
        decision: {type: [string, "null"], description: That of the last score.}
        label: {type: [boolean, "null"]}
        label_time: {type: [string, "null"], description: "The label's own time in ISO 8601, if it had one."}
        ending: {enum: [label, void, expired, stopped, null], description: "What closed it, if it has closed."}
    Feature:
      description: A name, or the names of a pair or of a leaf.
      type: [string, array]
      items: {type: string}
    Value:
      description: A category, token or number, or one for each name. Null where the feature is absent.
    Score:
      type: object
      required: [id, probability, log_odds, prior, model_version, model_id, reasons]
      properties:
        id: {type: [string, "null"]}
        probability: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}
        log_odds: {type: number}
        prior: {type: number, description: The log-odds before any feature.}
        model_version: {type: integer, description: The lessons that this worker had learned.}
        model_id:
          type: [string, "null"]
          description: The model's lineage and config. Null for a case that a release without it scored.
        decision:
          type: [string, "null"]
          description: With `output.decisions`, the strictest that is reached.
        let_through: {type: string, description: The decision that this event was spared.}
        copied: {type: object, description: "The event's own fields that `output.copy` names."}
        name: {type: string, description: "`output.name`, where the config sets one."}
        reasons:
          description: The strongest, up to the config's `output.reasons`.
          type: array
          items:
            type: object
            required: [feature, value, log_odds]
            properties:
              feature: {$ref: "#/components/schemas/Feature"}
              value: {$ref: "#/components/schemas/Value"}
              log_odds: {type: number}
              text: {type: string, description: "The reason in words, for a feature that deciban derived."}
    Weight:
      type: object
      required: [feature, value, positives, negatives, log_odds]
      properties:
        feature: {$ref: "#/components/schemas/Feature"}
        value: {$ref: "#/components/schemas/Value"}
        positives: {type: number}
        negatives: {type: number}
        log_odds: {type: number}

"""The Kafka connector. Importing this package loads no client library."""

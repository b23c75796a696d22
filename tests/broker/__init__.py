"""A real Apache Kafka broker, run from Apache's own jars, for tests, benchmarks and `make broker`."""

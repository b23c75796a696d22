"""The fast driver: confluent-kafka, on librdkafka."""

from deciban_connectors.kafka.drivers.confluent.admin import Admin
from deciban_connectors.kafka.drivers.confluent.consumers import Member, Reader
from deciban_connectors.kafka.drivers.confluent.writer import Writer
from deciban_connectors.kafka.drivers.interface import Driver

DRIVER = Driver(Admin, Member, Reader, Writer)

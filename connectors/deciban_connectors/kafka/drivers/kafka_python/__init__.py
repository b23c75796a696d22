"""The default driver: kafka-python, held to 3.0.x since this guards against defects in its internals."""

from deciban_connectors.kafka.drivers.interface import Driver
from deciban_connectors.kafka.drivers.kafka_python.admin import Admin
from deciban_connectors.kafka.drivers.kafka_python.consumers import Member, Reader
from deciban_connectors.kafka.drivers.kafka_python.writer import Writer

DRIVER = Driver(Admin, Member, Reader, Writer)

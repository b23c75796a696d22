"""Kafka's jars, fetched once by Maven, and the command that runs one of their classes."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

POM = Path(__file__).with_name("pom.xml")
CLASS_PATH_CACHE = POM.parents[2] / ".cache" / "kafka-class-path"
QUICK_START = ["-XX:TieredStopAtLevel=1"]  # no optimising compiler: it only pays off after minutes


class BrokerUnavailable(Exception):
    """This machine cannot run a broker. The message says why."""


def java(main_class, *arguments, heap_mb=256, options=QUICK_START):
    if not shutil.which("java"):
        raise BrokerUnavailable("the Kafka broker needs Java 17 or later, and `java` is not on PATH")
    options = [f"-Xmx{heap_mb}m", "-XX:+UseSerialGC", "-Dlog4j2.level=WARN", *options]
    return ["java", *options, "-cp", class_path(), main_class, *map(str, arguments)]


@functools.cache
def class_path():
    if not _cache_is_current():
        _resolve()
    return CLASS_PATH_CACHE.read_text()


def _cache_is_current():
    if not CLASS_PATH_CACHE.exists() or CLASS_PATH_CACHE.stat().st_mtime < POM.stat().st_mtime:
        return False
    return all(Path(jar).exists() for jar in CLASS_PATH_CACHE.read_text().split(os.pathsep))


def _resolve():
    if not shutil.which("mvn"):
        raise BrokerUnavailable("Kafka's jars are fetched by Maven, and `mvn` is not on PATH")
    CLASS_PATH_CACHE.parent.mkdir(exist_ok=True)
    CLASS_PATH_CACHE.unlink(missing_ok=True)
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"
    command = ["mvn", "-B", "-q", "-f", POM, goal, f"-Dmdep.outputFile={CLASS_PATH_CACHE}"]
    maven = subprocess.run(command, capture_output=True, text=True)
    if maven.returncode:
        first_line = (maven.stdout + maven.stderr).strip().partition("\n")[0]
        raise BrokerUnavailable(f"Maven could not fetch Kafka's jars: {first_line}")

"""What a Lambda process sets up once: its ports, its logs and its metrics."""

import sys
from functools import cache

from aws_lambda_powertools import Logger
from aws_lambda_powertools.logging.utils import copy_config_to_registered_loggers
from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit

from errata.settings import Settings, load_settings, on_lambda
from errata.telemetry import Report, log
from errata.wiring import Wiring

SERVICE = "errata"


@cache
def lambda_ports() -> Wiring:
    settings = load_settings()
    configure_logging(settings)
    return Wiring(settings)


def configure_logging(settings: Settings) -> None:
    """One JSON object a line."""
    source = Logger(service=SERVICE, name="errata-format", level=settings.log_level, stream=sys.stdout)
    copy_config_to_registered_loggers(source, include={log.name})


def publish_metrics(settings: Settings, report: Report) -> None:
    """CloudWatch reads these out of the log; elsewhere they would be noise."""
    if not (report.metrics and on_lambda()):
        return
    metrics = EphemeralMetrics(namespace="Errata", service=SERVICE)
    if settings.stack:
        metrics.add_dimension("stack", settings.stack)
    for name, value in report.metrics.items():
        metrics.add_metric(name=name, unit=MetricUnit.Count, value=value)
    metrics.flush_metrics()

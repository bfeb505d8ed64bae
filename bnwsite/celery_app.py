"""The Celery application. Its one task takes an invocation's id; the claim makes repeats harmless."""

import logging

from celery import Celery
from django.conf import settings

from autopilot.invocations.running import run
from autopilot.runtime.workers import queue_name

app = Celery("bnw", broker=settings.BNW_REDIS_URL)
app.conf.update(
    task_default_queue=queue_name(),
    task_ignore_result=True,
    worker_prefetch_multiplier=1,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    worker_enable_remote_control=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options={
        "socket_connect_timeout": 2,
        "socket_timeout": 5,
        "max_retries": 0,
        "ack_emulation": False,  # The sweeper repeats a lost message, so Redis need not keep a copy.
    },
    # Without this, Celery opens a database connection for each task.
    CELERY_DB_REUSE_MAX=10_000,
)


@app.task(name="bnw.run_invocation")
def run_invocation(invocation_id: str) -> None:
    try:
        run(invocation_id)
    except Exception:
        # Celery would log the exception's message, which may quote a payload.
        logging.getLogger(__name__).exception("invocation %s: the task failed", invocation_id)

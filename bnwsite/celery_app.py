"""The Celery application. Its one task takes an invocation's id; the claim makes repeats harmless."""

import ssl

from celery import Celery
from celery.signals import worker_shutdown, worker_shutting_down
from django.conf import settings

from autopilot.invocations.running import run
from autopilot.runtime.call_threads import CallThreads
from autopilot.runtime.workers import queue_name

app = Celery("bnw", broker=settings.BNW_REDIS_URL)
app.conf.update(
    task_default_queue=queue_name(),
    task_ignore_result=True,
    # Left to itself, Celery would accept any certificate.
    broker_use_ssl=settings.BNW_REDIS_URL.startswith("rediss:") and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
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


# A task only hands its call to these, so Celery never holds a message behind a call that hangs.
threads = CallThreads(run, settings.BNW_CALL_THREADS)
worker_shutting_down.connect(lambda **_: threads.close(), weak=False)
worker_shutdown.connect(lambda **_: threads.stop(), weak=False)


@app.task(name="bnw.run_invocation")
def run_invocation(invocation_id: str) -> None:
    threads.offer(invocation_id)

"""/metrics, for Prometheus. It counts across tenants, so it is the operator's, behind a token of its own."""

from collections.abc import Iterator
from datetime import datetime

from django.conf import settings
from django.db import Error
from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe
from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

from accounts.tokens import token_in
from memoryapp.activity.usage import USAGE
from memoryapp.common.choices import ProposalStatus
from memoryapp.indexing.queries import count_unembedded
from memoryapp.models import Delivery, Job, LargeChange, Proposal, TokenCount, Webhook
from memoryapp.project.traffic import TRAFFIC
from memoryapp.review.blockers import overtaken
from memoryapp.search import embedder, indexes
from memoryapp.slices.changes import FAILED
from memoryapp.system.status import backlog, running_workers
from memoryapp.webhooks.messages import DeliveryStatus


class ThisProcess(Collector):
    def __init__(self) -> None:
        self._system = ProcessCollector(registry=None)

    def collect(self) -> Iterator[Metric]:
        yield from TRAFFIC.collect()
        yield from USAGE.collect()
        yield from self._system.collect()
        yield GaugeMetricFamily("wellkept_search_cache_bytes", "Search indexes held in memory.", indexes.cache_bytes())
        yield GaugeMetricFamily("wellkept_embedder_up", "Whether search by meaning works.", embedder.available())


class Shared(Collector):
    """Read from the database, and so the same from every process."""

    def collect(self) -> Iterator[Metric]:
        try:
            read = list(self._read())
        except Error:
            read = []
        yield GaugeMetricFamily("wellkept_database_up", "Whether the database answered.", bool(read))
        yield from read

    def _read(self) -> Iterator[Metric]:
        now, jobs = timezone.now(), backlog(Job.objects.all())
        counts = GaugeMetricFamily("wellkept_jobs", "Jobs that are unfinished or failed.", labels=["status"])
        for status in ("queued", "running", "failed"):
            counts.add_metric([status], getattr(jobs, status))
        yield counts
        age = (now - jobs.oldest).total_seconds() if jobs.oldest else 0
        yield GaugeMetricFamily("wellkept_oldest_job_seconds", "Age of the oldest unfinished job.", age)
        yield GaugeMetricFamily("wellkept_workers", "Workers heard from in the last minute.", running_workers(now))
        waiting = 0 if embedder.model_name() == embedder.NO_MODEL else count_unembedded()
        yield GaugeMetricFamily("wellkept_unembedded_records", "Records found only by keyword so far.", waiting)
        unsent = Delivery.objects.filter(status=DeliveryStatus.QUEUED, webhook__in=Webhook.objects.values("id")).count()
        yield GaugeMetricFamily("wellkept_unsent_webhooks", "Webhook messages that wait to be sent.", unsent)
        stuck = LargeChange.objects.filter(writer=FAILED).count()
        yield GaugeMetricFamily("wellkept_stuck_changes", "Large changes whose last try failed.", stuck)
        yield from _review_backlog(now)
        yield _model_tokens()


def _review_backlog(now: datetime) -> Iterator[Metric]:
    pending = Proposal.objects.filter(~overtaken(), status=ProposalStatus.PENDING)
    waiting = pending.aggregate(count=Count("id"), oldest=Min("created_at"))
    yield GaugeMetricFamily("wellkept_waiting_proposals", "Proposals that wait for review.", waiting["count"])
    age = (now - (waiting["oldest"] or now)).total_seconds()
    yield GaugeMetricFamily("wellkept_oldest_proposal_seconds", "Age of the oldest proposal that waits.", age)


def _model_tokens() -> Metric:
    labels = ["provider", "job", "kind"]
    tokens = CounterMetricFamily("wellkept_model_tokens", "Tokens reported for the workers' calls.", labels=labels)
    for row in TokenCount.objects.order_by("provider", "job"):
        for kind in ("input", "cached", "output"):
            tokens.add_metric([row.provider, row.job, kind], getattr(row, kind))
    return tokens


PARTS: dict[str, Collector] = {"process": ThisProcess(), "shared": Shared()}


@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return JsonResponse({"detail": "Metrics are off. Set WELLKEPT_METRICS_TOKEN."}, status=404)
    if not constant_time_compare(token_in(request.headers.get("Authorization", "")), settings.METRICS_TOKEN):
        refusal = {"detail": "Send WELLKEPT_METRICS_TOKEN in the header Authorization: Bearer TOKEN."}
        return JsonResponse(refusal, status=401, headers={"WWW-Authenticate": "Bearer"})
    names = set(request.GET.getlist("only") or PARTS)
    if not names <= PARTS.keys():
        return JsonResponse({"detail": f"only: Give {' or '.join(PARTS)}."}, status=400)
    registry = CollectorRegistry()
    for name in sorted(names):
        registry.register(PARTS[name])
    encode, content_type = choose_encoder(request.headers.get("Accept", ""))
    return HttpResponse(encode(registry), content_type=content_type)

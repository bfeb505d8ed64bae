from datetime import timedelta

import pytest
from django.forms import model_to_dict

from autopilot.models import Capability, Identity, Invocation, Revision, State
from autopilot.queries import compiled, counted, row_of, update
from tests.support.shop import payment, share_shop


@pytest.mark.parametrize("way", ["embedded", "postgres"])
def test_compiled_queries_agree_with_the_orm(make_node, upstream, way):
    node = make_node(way)
    shop = share_shop(node, upstream)
    asked = node.bnw("invoke", "call", shop.pay, "-", "--idempotency-key", "100%s ?", stdin=payment())
    stored = Invocation.objects.get(id=asked["id"])
    count_since = compiled(lambda since: counted(Invocation.objects.filter(created_at__gt=since)))

    for model in (Invocation, Capability, Revision, Identity):
        expected = model.objects.first()
        assert model_to_dict(row_of(model, expected.pk)) == model_to_dict(expected)
    with pytest.raises(Identity.DoesNotExist):
        row_of(Identity, "0" * 32)
    assert stored.idempotency_key == "100%s ?"
    assert count_since(stored.created_at - timedelta(microseconds=1)) == [(1,)]
    assert count_since(stored.created_at) == [(0,)]

    changes = {"state": State.RUNNING, "started_at": stored.created_at, "sealed_answer": b"\0\xff"}
    assert not update(stored, changes, state=[State.WAITING])
    assert update(stored, changes, state=[State.WAITING, State.QUEUED])
    assert Invocation.objects.filter(**changes).count() == 1

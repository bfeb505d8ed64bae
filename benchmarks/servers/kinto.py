import secrets

import httpx

from benchmarks.servers.rig import SECRET

ORDERS, AT = {"bucket_id": "shop", "collection_id": "orders"}, "/buckets/shop/collections/orders"


def start(rig):
    kinto, password = rig.programs / "python/bin/kinto", secrets.token_hex()
    rig.run(kinto, "init", "--quiet", "--backend", "memory", "--cache-backend", "memory")
    rig.serve(kinto, "start", "--port", str(rig.port))
    rig.sign_in("/v1", password, auth=("admin", password))
    httpx.put(f"{rig.url}/v1/accounts/admin", json={"data": {"password": password}}, trust_env=False)


def ids(records):
    return [record["id"] for record in records["data"]]


def job_connect_with_a_password(rig):
    rig.connect(f"{rig.url}/v1/__api__", sharing=["--auth", "basic", "--username", "admin", *SECRET])
    assert rig.body("server_info")["user"]["id"] == "account:admin"


def job_create_a_bucket_and_a_collection(rig):
    rig.body("create_bucket", body={"data": {"id": "shop"}})
    rig.body("update_collection", bucket_id="shop", id="orders", body={"data": {"title": "Orders"}})
    assert rig.actual(AT)["data"]["title"] == "Orders"


def job_create_a_record(rig):
    order = {"id": "a", "status": "paid", "total": 19.99, "note": None, "zip": "007"}
    rig.body("create_record", **ORDERS, body={"data": order, "permissions": None})
    assert rig.actual(f"{AT}/records/a")["data"].items() > order.items()


def job_send_a_batch_with_defaults(rig):
    requests = [{"body": {"data": {"id": name, "status": "open"}}} for name in "bcde"]
    batch = {"defaults": {"method": "POST", "path": f"{AT}/records"}, "requests": requests}
    assert "path is required" in rig.refusal("batch", body=batch)
    rig.share_again("batch", "--unchecked-body")
    rig.body("batch", body=batch)
    assert ids(rig.actual(f"{AT}/records?_sort=id")) == list("abcde")


def job_sort_and_choose_fields(rig):
    records = rig.body("get_records", **ORDERS, _sort='["-id"]', _fields=["total"], _since=None)
    assert (ids(records), "status" in records["data"][-1]) == (list("edcba"), False)


def job_page_through_records(rig):
    found, more = [], {}
    for _ in range(3):
        page = rig.output("get_records", **ORDERS, _sort=["id"], _limit="2", **more)
        found += ids(page["body"])
        more = {"_token": httpx.URL(page["headers"].get("next-page", "")).params.get("_token")}
    assert (found, more) == (list("abcde"), {"_token": None})


def job_filter_by_a_field(rig):
    rig.share_again("get_records", "--extra-query")
    assert ids(rig.body("get_records", **ORDERS, query={"status": "paid", "min_total": 10})) == ["a"]


def job_be_refused_the_records_through_a_bucket(rig):
    assert "another operation" in rig.refusal("get_bucket", id="shop/collections/orders/records")


def job_change_a_record_only_if_it_is_unchanged(rig):
    seen = {"If-Match": rig.output("get_record", **ORDERS, id="b")["headers"]["etag"]}
    changes = [{"data": {"status": status}} for status in ("paid", "lost")]
    statuses = [rig.output("patch_record", **ORDERS, id="b", body=each, **seen)["status"] for each in changes]
    assert (statuses, rig.actual(f"{AT}/records/b")["data"]["status"]) == ([200, 412], "paid")


def job_poll_for_changes(rig):
    seen = rig.output("get_records", **ORDERS)["headers"]["etag"]
    assert rig.output("get_records", **ORDERS, **{"If-None-Match": seen})["status"] == 304
    rig.direct.patch(f"{AT}/records/c", json={"data": {"status": "sent"}})
    assert ids(rig.body("get_records", **ORDERS, _since=seen.strip('"'))) == ["c"]


def job_let_everyone_read_a_record(rig):
    assert rig.direct.get(f"{AT}/records/a", auth=None).status_code == 401
    rig.body("patch_record", **ORDERS, id="a", body={"permissions": {"read": ["system.Everyone"]}})
    assert rig.direct.get(f"{AT}/records/a", auth=None).status_code == 200


def job_create_a_group(rig):
    rig.body("update_group", bucket_id="shop", id="staff", body={"data": {"members": ["account:bo"]}})
    assert rig.actual("/buckets/shop/groups/staff")["data"]["members"] == ["account:bo"]


def job_delete_the_records_that_match(rig):
    rig.share_again("delete_records", "--extra-query")
    rig.body("delete_records", **ORDERS, query={"status": "open"})
    assert ids(rig.actual(f"{AT}/records?_sort=id")) == list("abc")


def job_delete_the_bucket(rig):
    rig.body("delete_bucket", id="shop")
    assert rig.actual("/buckets")["data"] == []

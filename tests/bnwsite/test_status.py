from tests.support.shop import share_shop


def problems(node):
    return {each["code"]: each["message"] for each in node.bnw("node", "status")["problems"]}


def test_each_problem_comes_with_its_remedy(make_node, upstream):
    node = make_node("workers")
    shop = share_shop(node, upstream)
    node.bnw("provider", "secret", "remove", shop.secret)

    found = problems(node)

    assert set(found) == {"not_running", "no_worker", "needs_secret"}
    assert "2 other tools" in found["needs_secret"]
    assert f"bnw provider secret set {shop.secret}" in found["needs_secret"]
    assert node.run("node", "status").code == 1

    node.redis.stop()
    (node.home / "provider-secrets.env").chmod(0o644)
    found = problems(node)

    assert "BNW_REDIS_URL" in found["redis_unavailable"]
    assert "chmod 600" in found["unsafe_secrets_file"]


def test_a_sound_node_has_no_problem(node):
    ran = node.start().run("node", "status")

    assert (ran.code, ran.out.splitlines()[-1]) == (0, "Nothing is wrong.")
    assert node.url in ran.out

import html
import io
import json
import os
import random
import re
import shutil
import zipfile
from base64 import b64decode, b64encode

import httpx

from benchmarks.servers.rig import SECRET
from tests.support import eventually
from tests.support.shop import Agent

REPO, AT = {"owner": "ann", "repo": "garden"}, "/repos/ann/garden"
NOTE = "docs/issues/São Tomé 50%.md"
PNG = b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
SETTINGS = """
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""


def start(rig):
    # Gitea refuses to run as root, and another user may not be able to reach the checkout.
    user = "nobody" if os.geteuid() == 0 else None
    gitea = [shutil.copy(rig.programs / "gitea/bin/gitea", rig.folder), "--config", rig.folder / "app.ini"]
    gitea[2].write_text(SETTINGS.format(folder=rig.folder, port=rig.port))
    for path in (rig.folder, gitea[2]) if user else ():
        shutil.chown(path, user)
    rig.run(*gitea, "migrate", user=user)
    account = ["--username", "ann", "--email", "ann@example.com", "--random-password", "--access-token"]
    rig.admin = lambda *command: rig.run(*gitea, "admin", *command, user=user)
    token = rig.admin("user", "create", *account).split()[-1]
    rig.serve(*gitea, "web", user=user)
    rig.sign_in("/api/v1", token, headers={"Authorization": f"token {token}"})


def commit(rig, path, data, **more):
    body = {"content": b64encode(data).decode(), **more}
    return rig.output("repoCreateFile", **REPO, filepath=path, body=body)


def plant(rig, path, data):
    rig.direct.post(f"{AT}/contents/{path}", json={"content": b64encode(data).decode()}).raise_for_status()


def stored(rig, path, **query):
    return rig.direct.get(f"{AT}/raw/{path.replace('%', '%25')}", params=query).raise_for_status().content


def job_connect_by_its_bare_http_address(rig):
    rig.connect(rig.url, sharing=["--auth", "bearer", *SECRET])
    assert rig.body("userGetCurrent")["login"] == "ann"


def job_find_a_tool_and_create_a_repository(rig):
    names = [
        tool["name"] for tool in rig.use("search_tools", query="create a repository", limit="5")["tools"]
    ]
    assert "gitea_createCurrentUserRepo" in names
    rig.body("createCurrentUserRepo", body={"name": "garden", "auto_init": True, "default_branch": "main"})
    assert not rig.actual(AT)["empty"]


def job_edit_it_with_a_body_as_json_text(rig):
    rig.body("repoEdit", **REPO, body=json.dumps({"description": "Ferns 🌿", "website": None}))
    assert rig.actual(AT)["description"] == "Ferns 🌿"


def job_commit_a_file_in_a_folder(rig):
    commit(rig, NOTE, b"Water\n")
    assert stored(rig, NOTE) == b"Water\n"


def job_read_and_update_that_file(rig):
    found = rig.body("repoGetContents", **REPO, filepath=NOTE)
    content = b64encode(b64decode(found["content"]) + b"Weed\n").decode()
    rig.body("repoUpdateFile", **REPO, filepath=NOTE, body={"sha": found["sha"], "content": content})
    assert stored(rig, NOTE) == b"Water\nWeed\n"


def job_have_a_change_approved_by_an_owner_who_looks_first(rig):
    rig.node.bnw("provider", "policy", "gitea_repoUpdateFile", "--mode", "ask")
    try:
        sha = rig.body("repoGetContents", **REPO, filepath=NOTE)["sha"]
        body = {"sha": sha, "content": b64encode(b"Water\nWeed\nRest\n").decode()}
        asked = rig.agent.submit("gitea_repoUpdateFile", {**REPO, "filepath": NOTE, "body": body})
        shown = rig.node.run("provider", "current", asked["id"]).out
        assert all(text in shown for text in (r'"Water\nWeed\n"', r'"Water\nWeed\nRest\n"')), shown
        assert rig.node.bnw("provider", "run", asked["id"])["status"] == 200
    finally:
        rig.node.bnw("provider", "policy", "gitea_repoUpdateFile", "--mode", "auto")


def job_list_a_folder(rig):
    assert [each["path"] for each in rig.body("repoGetContents", **REPO, filepath="docs/issues")] == [NOTE]


def job_be_refused_a_file_through_another_tool(rig):
    assert "another operation" in rig.refusal("repoGet", owner="ann", repo=f"garden/raw/{NOTE}")


def job_commit_an_800_KB_file(rig):
    data = random.Random(1).randbytes(800_000)
    assert commit(rig, "large.bin", data)["status"] == 201
    assert stored(rig, "large.bin") == data


def job_download_a_small_PNG(rig):
    plant(rig, "dot.png", PNG)
    assert rig.download("repoGetRawFile", **REPO, filepath="dot.png") == PNG


def job_download_a_large_CSV(rig):
    data = b"".join(b"%d,fern,green\n" % number for number in range(100_000, 184_000))
    plant(rig, "plants.csv", data)
    assert rig.download("repoGetRawFile", **REPO, filepath="plants.csv") == data


def job_select_from_a_large_answer(rig):
    size = rig.selected("repoGetContents", "body.size", **REPO, filepath="plants.csv")
    assert size == len(stored(rig, "plants.csv"))


def job_read_a_Latin_1_file_exactly(rig):
    plant(rig, "old.txt", b"caf\xe9\n")
    assert rig.download("repoGetRawFile", **REPO, filepath="old.txt") == b"caf\xe9\n"


def job_download_an_archive(rig):
    archive = zipfile.ZipFile(io.BytesIO(rig.download("repoGetArchive", **REPO, archive="main.zip")))
    assert archive.read("garden/dot.png") == PNG


def job_create_a_label(rig):
    rig.body("issueCreateLabel", **REPO, body={"name": "pest", "color": "#00aa00"})
    assert [each["name"] for each in rig.actual(f"{AT}/labels")] == ["pest"]


def job_open_issues_with_nulls_and_numbers_as_text(rig):
    for title in ("Slugs", "Moles", 2027):
        rig.body(
            "issueCreateIssue", **REPO, body={"title": title, "labels": ["1"], "milestone": "", "body": None}
        )
    issues = {each["title"]: each["labels"][0]["name"] for each in rig.actual(f"{AT}/issues")}
    assert issues == dict.fromkeys(("Slugs", "Moles", "2027"), "pest")


def job_page_through_issues(rig):
    pages = [rig.output("issueListIssues", **REPO, limit="2", page=page, state=None) for page in (1, 2)]
    assert ['rel="next"' in page["headers"]["link"] for page in pages] == [True, False]
    assert sum(len(page["body"]) for page in pages) == int(pages[0]["headers"]["x-total-count"]) == 3


def job_comment_on_an_issue(rig):
    rig.body("issueCreateComment", **REPO, index="1", body={"body": 'Try "beer"\n& salt'})
    assert rig.actual(f"{AT}/issues/1/comments")[0]["body"] == 'Try "beer"\n& salt'


def job_attach_a_picture_to_an_issue(rig):
    file = {"filename": "slug.png", "base64": b64encode(PNG).decode()}
    rig.body("issueCreateIssueAttachment", **REPO, index=1, body={"attachment": file})
    assert rig.direct.get(rig.actual(f"{AT}/issues/1/assets")[0]["browser_download_url"]).content == PNG


def job_attach_a_downloaded_file_by_its_name(rig):
    earlier = rig.answer("repoGetRawFile", **REPO, filepath="large.bin")["id"]
    file = {"filename": "copy.zip", "base64": f"bnw-file:{earlier}"}
    attached = rig.body("issueCreateIssueAttachment", **REPO, index=3, body={"attachment": file})
    assert rig.direct.get(attached["browser_download_url"]).content == stored(rig, "large.bin")


def job_close_an_issue_and_filter_by_state(rig):
    rig.body("issueEditIssue", **REPO, index=2, body={"state": "closed"})
    assert rig.actual(f"{AT}/issues/2")["state"] == "closed"
    assert rig.selected("issueListIssues", "body[].title", **REPO, state="closed") == ["Moles"]


def job_create_and_read_a_branch_with_a_slash(rig):
    rig.body("repoCreateBranch", **REPO, body={"new_branch_name": "fix/slugs"})
    head = rig.actual(f"{AT}/branches/main")["commit"]["id"]
    assert rig.body("repoGetBranch", **REPO, branch="fix/slugs")["commit"]["id"] == head


def job_open_a_pull_request(rig):
    commit(rig, "traps.txt", b"A saucer of beer by each bed\n" * 40_000, branch="fix/slugs")
    rig.body("repoCreatePullRequest", **REPO, body={"title": "Traps", "head": "fix/slugs", "base": "main"})
    assert rig.actual(f"{AT}/pulls/4")["head"]["ref"] == "fix/slugs"


def job_download_its_diff(rig):
    diff = rig.download("repoDownloadPullDiffOrPatch", **REPO, index=4, diffType="diff")
    assert diff.count(b"\n+A saucer") == 40_000


def job_merge_it(rig):
    eventually(lambda: rig.actual(f"{AT}/pulls/4")["mergeable"], pause=0.2)
    rig.body("repoMergePullRequest", **REPO, index=4, body={"Do": "squash"})
    assert stored(rig, "traps.txt", ref="main").startswith(b"A saucer")


def job_publish_a_release(rig):
    rig.body("repoCreateRelease", **REPO, body={"tag_name": "v1.0", "name": "Spring", "draft": "false"})
    assert rig.actual(f"{AT}/releases/latest")["tag_name"] == "v1.0"


def job_write_a_wiki_page(rig):
    rig.body("repoCreateWikiPage", **REPO, body={"title": "Home", "content_base64": "SGk="})
    assert rig.actual(f"{AT}/wiki/page/Home")["content_base64"] == "SGk="


def job_delete_a_file(rig):
    sha = rig.actual(f"{AT}/contents/old.txt")["sha"]
    rig.body("repoDeleteFile", **REPO, filepath="old.txt", body={"sha": sha})
    assert rig.is_gone(f"{AT}/raw/old.txt")


def job_follow_a_private_repository_to_its_new_name(rig):
    rig.body("createCurrentUserRepo", body={"name": "shed", "private": True})
    rig.body("repoEdit", owner="ann", repo="shed", body={"name": "barn"})
    assert "nothing was fetched" in rig.answer("repoGet", owner="ann", repo="shed")["note"]
    rig.share_again("repoGet", "--follow-redirects")
    assert rig.body("repoGet", owner="ann", repo="shed")["name"] == "barn"


def job_delete_the_repository(rig):
    assert rig.output("repoDelete", **REPO)["status"] == 204
    assert rig.is_gone(AT)
    assert rig.output("repoGet", **REPO)["status"] == 404


def job_two_people_act_as_their_own_users_by_key_and_by_oauth(rig):
    node, document = rig.node, rig.node.bnw("rest", "import", rig.url)["hash"]
    callback = f"{node.url}/oauth/callback"
    app = {"name": "BNW", "redirect_uris": [callback], "confidential_client": True}
    app = rig.direct.post("/user/applications/oauth2", json=app).raise_for_status().json()
    node.bnw("provider", "secret", "set", "CLIENT", stdin=app["client_secret"])
    oauth = ["oauth", "--issuer", rig.url, "--client-id", app["client_id"], "--client-secret-env", "CLIENT"]
    for name, service, auth in (("bea", "bykey", ["bearer"]), ("cal", "byoauth", oauth)):
        terms = ["--per-person", "--mode", "auto", "--access", "members"]
        node.bnw("rest", "share", document, "userGetCurrent", "--name", service, "--auth", *auth, *terms)
        account = ["--username", name, "--email", f"{name}@example.com", "--password", "a long way round"]
        key = rig.admin("user", "create", *account, "--must-change-password=false", "--access-token").split()[
            -1
        ]
        person, agent = node.bnw("person", "add", name), Agent(node, "--person", name)
        call = agent.submit(f"{service}_userGetCurrent", {})
        assert call["waiting_for"] == "credential"
        if auth is oauth:
            sign_in_at_gitea(rig, name, person["link"], call["link"])
        else:
            node.api(person["token"]).put(f"/credentials/{service}", json={"secret": key}).raise_for_status()
        assert agent.result(call)["output"]["body"]["login"] == name
    assert agent.submit("bykey_userGetCurrent", {})["waiting_for"] == "credential"


def sign_in_at_gitea(rig, name, login, link):
    with httpx.Client(follow_redirects=True, trust_env=False, timeout=60) as browser:

        def post(page, to="", **fields):
            hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', html.unescape(page.text)))
            return browser.post(page.url.join(to), data=hidden | fields).raise_for_status()

        post(browser.get(login))
        page = post(browser.get(link))
        start = html.unescape(re.search(r'href="([^"]+)">Go on to sign in', page.text)[1])
        post(browser.get(f"{rig.url}/user/login"), user_name=name, password="a long way round")
        assert "Signed in to" in post(browser.get(start), "/login/oauth/grant", granted="true").text

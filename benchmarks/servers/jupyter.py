import json
import secrets
from base64 import b64decode, b64encode

from benchmarks.servers.rig import SECRET

GET, PUT, POST, PATCH, DELETE = (
    f"{verb}_api_contents_by_path" for verb in ("get", "put", "post", "patch", "delete")
)
NOTE = "work/to do.txt"
CELL = {
    "id": "a",
    "cell_type": "code",
    "source": "1 + 1",
    "metadata": {},
    "outputs": [],
    "execution_count": None,
}
NOTEBOOK = {"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": [CELL]}


def start(rig):
    token = secrets.token_hex()
    rig.root = rig.folder / "files"
    rig.root.mkdir()
    options = ["--allow-root", "--ip=127.0.0.1", f"--port={rig.port}", f"--IdentityProvider.token=t{token}"]
    rig.serve(rig.programs / "python/bin/jupyter-server", *options, f"--ServerApp.root_dir={rig.root}")
    rig.sign_in("/api", f"t{token}", headers={"Authorization": f"token t{token}"})


def save(rig, path, content, kind="file", written="text"):
    return rig.body(PUT, path=path, body={"type": kind, "format": written, "content": content})


def job_import_its_document_with_the_token(rig):
    key = ["--auth", "bearer", *SECRET]
    rig.connect(f"{rig.url}/api/spec.yaml", *key, sharing=key)
    assert rig.body("get_api_status")["started"] == rig.actual("/status")["started"]


def job_make_a_folder(rig):
    rig.body(PUT, path="work", body={"type": "directory", "content": None})
    assert (rig.root / "work").is_dir()


def job_list_the_root(rig):
    assert [each["name"] for each in rig.body(GET, path="")["content"]] == ["work"]


def job_save_and_read_a_text_file(rig):
    save(rig, NOTE, "Zoë\n")
    assert (rig.root / NOTE).read_text() == rig.body(GET, path=NOTE, content="1")["content"] == "Zoë\n"


def job_upload_and_read_a_binary_file(rig):
    data = bytes(range(256))
    save(rig, "work/a.bin", b64encode(data).decode(), written="base64")
    assert (
        (rig.root / "work/a.bin").read_bytes()
        == b64decode(rig.body(GET, path="work/a.bin")["content"])
        == data
    )


def job_save_a_notebook_with_an_unchecked_body(rig):
    assert "body.content" in rig.refusal(PUT, path="a.ipynb", body={"type": "notebook", "content": NOTEBOOK})
    rig.share_again("PUT /api/contents/{path}", "--unchecked-body")
    save(rig, "work/a.ipynb", NOTEBOOK, "notebook", "json")
    assert json.loads((rig.root / "work/a.ipynb").read_text())["cells"] == [CELL | {"source": ["1 + 1"]}]


def job_save_a_notebook_after_an_overlay(rig):
    content = "$.paths['/api/contents/{path}'].put.parameters[0].schema.properties.content"
    actions = [{"target": f"{content}.type", "remove": True}]
    overlay, key = rig.folder / "overlay.json", ["--auth", "bearer", *SECRET]
    overlay.write_text(
        json.dumps({"overlay": "1.0.0", "info": {"title": "A", "version": "1"}, "actions": actions})
    )
    rig.connect(f"{rig.url}/api/spec.yaml", *key, "--overlay", overlay, sharing=[*key, "--name", "mended"])
    rig.use(f"mended_{PUT}", path="work/b.ipynb", body={"type": "notebook", "content": NOTEBOOK})
    assert rig.actual("/contents/work/b.ipynb")["content"]["cells"][0]["source"] == "1 + 1"


def job_copy_a_file(rig):
    copy = rig.body(POST, path="work", body={"copy_from": NOTE})["path"]
    assert (copy != NOTE, (rig.root / copy).read_text()) == (True, "Zoë\n")


def job_restore_a_checkpoint(rig):
    checkpoint = rig.body(f"{POST}_checkpoints", path=NOTE)["id"]
    (rig.root / NOTE).write_text("Spoilt")
    rig.body(f"{POST}_checkpoints_by_checkpoint_id", path=NOTE, checkpoint_id=checkpoint)
    assert (rig.root / NOTE).read_text() == "Zoë\n"


def job_be_refused_a_checkpoint_through_another_tool(rig):
    assert "another operation" in rig.refusal(DELETE, path=f"{NOTE}/checkpoints/checkpoint")
    assert len(rig.actual(f"/contents/{NOTE}/checkpoints")) == 1


def job_rename_a_file(rig):
    rig.body(PATCH, path=NOTE, body={"path": "done.txt"})
    assert [(rig.root / path).exists() for path in (NOTE, "done.txt")] == [False, True]


def job_delete_a_file(rig):
    rig.body(DELETE, path="work/a.bin")
    assert not (rig.root / "work/a.bin").exists()


def job_start_a_kernel(rig):
    kernel = rig.body("post_api_kernels", body={"name": rig.body("get_api_kernelspecs")["default"]})
    assert [each["id"] for each in rig.actual("/kernels")] == [kernel["id"]]


def job_stop_that_kernel(rig):
    rig.body("delete_api_kernels_by_kernel_id", kernel_id=rig.body("get_api_kernels")[0]["id"])
    assert rig.actual("/kernels") == []


def job_change_a_setting(rig):
    rig.body("patch_api_config_by_section_name", section_name="notebook", body='{"theme": "dark"}')
    assert rig.actual("/config/notebook") == {"theme": "dark"}

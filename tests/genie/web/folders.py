"""Wishes written by hand, and approved through the API."""

from tests.workbench.packages.sources import write_files


def write(workbench, name, code, tests):
    write_files(workbench.home / "wishes" / name, {"plugin.py": code, "test_plugin.py": tests})


def approve(api, name, where="everywhere"):
    shown = api.get(f"/wishes/{name}").json()["hash"]
    response = api.post(f"/wishes/{name}/approve", json={"hash": shown, "where": where})
    assert response.status_code == 200, response.text
    return shown


def states(api):
    return {wish["name"]: wish["state"] for wish in api.get("/wishes").json()}

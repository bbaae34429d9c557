import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from wildflare.plugin.registry import Registry
from wildflare.server.policies import LivePolicy


def blocking(word, stage="input"):
    return f"version: 1\n{stage}: [{{id: word, detect: keywords, with: {{words: [{word}]}}}}]\n"


def blocked(policy, looks=2):
    for _ in range(looks):
        policy.refresh()
    return [word for word in ("quokka", "wombat") if policy.guard.check_input(word).blocked]


@pytest.fixture
def live(write):
    return lambda text: LivePolicy(str(write("policy.yaml", text)), Registry())


def test_a_file_is_reloaded_once_it_stands_still(live, write):
    policy = live(blocking("quokka"))
    unchanged = policy.guard
    assert (blocked(policy, 30), policy.guard) == (["quokka"], unchanged)
    write("policy.yaml", blocking("wom"))
    assert blocked(policy, 1) == ["quokka"]
    write("policy.yaml", blocking("wombat") + "\n")
    assert [blocked(policy, 1), blocked(policy, 1)] == [["quokka"], ["wombat"]]


def test_ancestors_and_word_lists_are_watched(live, write):
    write("base.yaml", blocking("quokka"))
    policy = live("version: 1\nextends: base.yaml")
    write("words.txt", "wombat")
    write("base.yaml", "version: 1\ninput: [{id: word, detect: keywords, with: {file: words.txt}}]")
    assert blocked(policy) == ["wombat"]
    write("words.txt", "wombat\nquokka")
    assert blocked(policy) == ["quokka", "wombat"]


def test_a_link_that_is_swapped_is_followed(write, tmp_path):
    link = tmp_path / "policy.yaml"
    link.symlink_to(write("1/policy.yaml", blocking("quokka")))
    policy = LivePolicy(str(link), Registry())
    link.unlink()
    link.symlink_to(write("2/policy.yaml", blocking("wombat")))
    assert blocked(policy) == ["wombat"]


@pytest.mark.parametrize(
    "broken",
    [
        "",
        "version: [",
        "version: 1\ninptu: []",
        None,
        "version: 1\ninput: [{id: a, detect: safety, with: {model: ./m}}]",
    ],
)
def test_a_broken_policy_leaves_the_old_in_force_and_is_reported_once(live, write, caplog, broken):
    policy = live(blocking("quokka"))
    write("m/config.json", "{}")
    file = write("policy.yaml", broken or "")
    if broken is None:
        file.unlink()
    assert blocked(policy, 25) == ["quokka"]
    assert [record.levelno for record in caplog.records] == [logging.ERROR]
    write("policy.yaml", blocking("wombat"))
    assert (blocked(policy), policy.problem) == (["wombat"], None)


def test_a_missing_ancestor_is_noticed_when_it_comes(live, write):
    policy = live(blocking("quokka"))
    write("policy.yaml", "version: 1\nextends: base.yaml")
    assert blocked(policy) == ["quokka"]
    write("base.yaml", blocking("wombat"))
    assert blocked(policy, 10) == ["wombat"]


def test_an_open_stream_ends_under_the_policy_that_it_began_with(proxy, model, write, metric, until):
    go_on = threading.Event()
    model.says("A ", go_on, "wombat")
    client = proxy(reload_interval=0.01)
    with ThreadPoolExecutor() as pool:
        open_stream = pool.submit(client.ask, stream=True)
        try:
            until(lambda: model.calls)
            model.says("wombat")
            write("policy.yaml", blocking("wombat", "output"))
            until(lambda: client.ask().headers["x-wildflare-action"] == "block")
        finally:
            go_on.set()
    assert "wombat" in open_stream.result().text
    write("policy.yaml", "version: [")
    until(lambda: metric(client, "policy_stale") == 1)
    assert client.ask().headers["x-wildflare-action"] == "block"

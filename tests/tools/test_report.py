"""`ppo report`, with its page opened in Chromium."""

import json
import os
import re
import shutil
import subprocess

import pytest

from ppo import InputError
from ppo.tools.report import write_report
from ppo.tools.report.params import without_private_parts
from tests.judging_toys import HOSTILE, Market
from tests.runs import ROOT, TINY, in_file, train

PHONE = """
<iframe src="report.html" style="width: 360px; height: 600px; border: 0"></iframe><pre id="found"></pre>
<script>
onload = () => {
  const page = document.querySelector("iframe").contentDocument;
  page.querySelectorAll("details").forEach(details => details.open = true);
  found.textContent = encodeURIComponent(JSON.stringify({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    scripts: page.scripts.length,
    text: page.body.innerText,
    pictures: [...page.images].map(image => [image.alt, image.naturalWidth > 0]),
    sources: [...page.querySelectorAll("[src], [href]")].map(element => (element.src || element.href).slice(0, 10)),
  }));
};
</script>
"""
BRIEF = TINY | {"NUM_ITERATIONS": 1, "EVAL_EVERY": 1, "EVAL_EPISODES": 3}


def on_a_phone(folder):
    """What Chromium makes of the folder's report.html, 360 pixels wide."""
    from urllib.parse import unquote

    browser = shutil.which("chromium")
    if browser is None:
        pytest.skip("needs Chromium")
    (folder / "phone.html").write_text(PHONE)
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += ["--allow-file-access-from-files", f"--user-data-dir={folder / 'profile'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = [browser, *flags, "--dump-dom", (folder / "phone.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True).stdout
    return json.loads(unquote(re.search(r'id="found">(.*?)</pre>', page)[1]))


def page_of(run, tmp_path, **changes):
    write_report(run, tmp_path / "report.html", changes, rehearsal_episodes=1)
    return (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_the_page_fits_a_phone_stands_alone_and_keeps_names_as_text(script, tmp_path):
    arguments = {"note": [HOSTILE[0], "x" * 300, str(tmp_path / "data.csv")], "api_key": "hunter2"}
    params = {"ENV_ID": in_file("judging", "Named"), "ENV_KWARGS": arguments, "BASELINE": in_file("judging", "best")}
    made = train(tmp_path / "runs", **BRIEF | params)
    script("report", made.run_dir.rename(made.run_dir.with_name("<script>'&\"=1+1")))

    found = on_a_phone(tmp_path)
    assert (found["overflow"], found["scripts"]) == (0, 0)
    assert set(found["sources"]) == {"data:image"}
    pictures = dict(found["pictures"])
    assert all(pictures.values())
    assert {"A typical episode", "The worst episode", "Task: =1+1"} <= set(pictures)
    text = found["text"]
    assert text.startswith("Named: <script>'&\"=1+1")
    assert "The policy loses to the baseline judging_toys.py:best" in text
    assert '<script>alert(\\"x\\")</script>' in text
    assert re.search(r"SEED\s+1\s+Agent's params", text)
    assert "ppo.load_policy" in text
    assert [private for private in ("hunter2", str(tmp_path), str(ROOT)) if private in text] == []


@pytest.mark.slow
def test_a_policy_with_no_logs_gets_a_video_and_is_compared_with_random_play(tmp_path):
    page = page_of(ROOT / "runs" / "Pendulum-v1" / "pretrained", tmp_path, MAX_EPISODE_STEPS=100)
    assert "The policy beats random play" in page
    assert "data:video/mp4;base64,AAAA" in page


@pytest.mark.slow
@pytest.mark.long
def test_a_robots_page_has_its_rehearsal(script, tmp_path):
    script("report", ROOT / "runs" / "Walk-v0" / "pretrained")
    found = on_a_phone(tmp_path)
    assert found["overflow"] == 0
    assert "Fit for hardware" in found["text"]
    assert "data:video" in found["sources"]


@pytest.mark.slow
def test_a_run_whose_environment_only_its_script_can_make_keeps_its_verdict(tmp_path):
    made = train(tmp_path, env=lambda: Market(note="sk-private"), ENV_ID=in_file("judging", "Market"), **BRIEF)
    page = page_of(made.run_dir, tmp_path)
    assert "random play" in page
    assert "No episodes are shown" in page
    assert "sk-private" not in page


@pytest.mark.slow
def test_a_baseline_that_breaks_is_left_off_the_page(tmp_path):
    made = train(tmp_path, ENV_ID=in_file("judging", "Market"), BASELINE=in_file("judging", "breaks_later"), **BRIEF)
    assert "The baseline is not drawn, since it failed" in page_of(made.run_dir, tmp_path)


def test_a_file_that_is_no_page_is_not_written(run):
    with pytest.raises(InputError, match=r"must end in \.html"):
        write_report(run, run / "run_config.json", {}, rehearsal_episodes=1)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("/home/me/my work/env.py:Maze", "env.py:Maze"),
        ('{"a": "C:\\\\Users\\\\me\\\\a.csv", "b": "/x/b.csv"}', '{"a": "a.csv", "b": "b.csv"}'),
        ("a1/a1.urdf", "a1/a1.urdf"),
        ("sqlite:////home/me/x.db", "sqlite://x.db"),
        ("postgres://me:p@s/s@host", "postgres://(hidden)@host"),
        ("https://me:secret@example.org/a/b?key=1", "https://(hidden)@example.org/a/b?(hidden)"),
    ],
)
def test_folders_and_passwords_stay_off_the_page(text, shown):
    assert without_private_parts(text) == shown

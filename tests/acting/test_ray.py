"""Ray runs only inside network namespaces that these tests make, which have no route out."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

from ppo import InputError, load_policy
from ppo.acting.ray_workers import connected
from tests.killing import HUNG_SECONDS, are_gone, wait_until, wait_while_running, without_learning_warnings
from tests.runs import ROOT, SHORT, log, toy, train

RAY = Path(sys.executable).with_name("ray")


def ip(*arguments):
    subprocess.run(["ip", *map(str, arguments)], check=True, capture_output=True)


class Host:
    def __init__(self, name):
        self.name = name

    def start(self, *command, **options):
        return subprocess.Popen(["ip", "netns", "exec", self.name, *map(str, command)], text=True, **options)

    def output(self, *command):
        return self.start(*command, stdout=subprocess.PIPE).communicate()[0]

    def processes(self):
        found = []
        for pid in subprocess.check_output(["ip", "netns", "pids", self.name]).split():
            with suppress(psutil.NoSuchProcess):
                found.append(psutil.Process(int(pid)))
        return found

    def kill(self):
        """Everything in this namespace was started by the test that made it."""
        while processes := self.processes():
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


@pytest.fixture
def hosts():
    """Three hosts, 10.99.0.1 to 10.99.0.3, on a bridge inside the first."""
    made = [Host(f"ppo-test-{os.getpid()}-{index}") for index in range(3)]
    with ExitStack() as stack:
        try:
            for host in made:
                ip("netns", "add", host.name)
                stack.callback(ip, "netns", "delete", host.name)
                stack.callback(host.kill)
                ip("-n", host.name, "link", "set", "lo", "up")
        except (OSError, subprocess.CalledProcessError) as error:
            pytest.skip(f"network namespaces are not allowed here: {error}")
        head = made[0].name
        ip("-n", head, "link", "add", "net", "up", "type", "bridge")
        for index, host in enumerate(made):
            if index:
                ip(*f"-n {head} link add port{index} up master net type veth peer net netns {host.name}".split())
                ip("-n", host.name, "link", "set", "net", "up")
            ip("-n", host.name, "address", "add", f"10.99.0.{index + 1}/24", "dev", "net")
        yield made


def start_training(host, folder, params, **options):
    (folder / "a.json").write_text(json.dumps(SHORT | {"NUM_WORKERS": 2} | params))
    return host.start(
        sys.executable, ROOT / "train.py", "a.json", "--quiet", cwd=folder, stderr=subprocess.PIPE, **options
    )


def attempts_to_leave(host):
    """The kernel counts each packet or connection that found no route."""
    names, values = (line.split() for line in host.output("cat", "/proc/net/snmp").splitlines()[:2])
    return int(values[names.index("OutNoRoutes")])


@pytest.mark.slow
def test_embedded_ray_keeps_to_loopback_changes_nothing_and_stops(hosts, tmp_path):
    host, run = hosts[0], tmp_path / "runs" / "Pendulum-v1" / "test"
    params = {"ACTOR_LR": 1e-3, "CRITIC_LR": 1e-3, "LOG_STD": -0.7}  # No schedule, which would follow the run's length.
    trainer = start_training(
        host, tmp_path, params | {"RAY_ADDRESS": "local", "NUM_ITERATIONS": 10**6, "PLOT_INTERVAL": 4}
    )
    wait_while_running(trainer, lambda: (run / "progress.png").exists() and len(log(run, "loss")) > 4)
    listening = [line.split()[4].rpartition(":")[0] for line in host.output("ss", "-Hltun").splitlines()]
    processes = host.processes()
    trainer.terminate()
    errors = trainer.communicate(timeout=HUNG_SECONDS)[1]
    assert without_learning_warnings(errors)[0].startswith("Interrupted.")
    assert len(listening) > 3
    assert set(listening) <= {"127.0.0.1", "[::1]", "[::ffff:127.0.0.1]"}
    wait_until(lambda: are_gone(processes))
    assert attempts_to_leave(host) == 0

    done = len(log(run, "loss"))
    more = ["--resume", "--quiet", "--set", f"NUM_ITERATIONS={done + 2}"]
    assert host.start(sys.executable, ROOT / "train.py", run, *more).wait() == 0
    assert list(log(run, "loss").critic_loss) == train(NUM_ITERATIONS=done + 2, **params).critic_loss_history


def test_no_cluster_at_the_address_is_bad_input(hosts, tmp_path):
    trainer = start_training(hosts[0], tmp_path, {"RAY_ADDRESS": "10.99.0.2:6379"})
    assert "no Ray cluster answers at 10.99.0.2:6379" in trainer.communicate()[1]
    assert (trainer.returncode, (tmp_path / "runs").exists()) == (2, False)


@pytest.mark.slow
@pytest.mark.long
def test_a_cluster_that_loses_a_node_still_learns(hosts, tmp_path):
    # Given this file, the head does not ask the clouds' metadata addresses where it runs.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    environment = os.environ | {"HOME": str(tmp_path), "RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": "token"}
    environment |= {"RAY_AUTH_TOKEN": os.urandom(16).hex(), "RAY_health_check_period_ms": "1000"}
    with TemporaryDirectory() as scratch:  # A short path, for Ray's sockets.
        for index, host in enumerate(hosts):
            role = ["--head", "--num-cpus=0", "--include-dashboard=false", f"--temp-dir={scratch}"]
            role = ["--address=10.99.0.1:6379", "--num-cpus=1"] if index else role
            command = [RAY, "start", *role, f"--node-ip-address=10.99.0.{index + 1}", "--object-store-memory=100000000"]
            assert host.start(*command, env=environment).wait() == 0

        (tmp_path / "task").mkdir()
        file = shutil.copy(toy("").removesuffix(":"), tmp_path / "task")
        params = {"ENV_ID": f"{file}:Cue", "RAY_ADDRESS": "10.99.0.1:6379", "MAX_POLICY_LAG": 1, "NUM_WORKERS": 4}
        params |= {"NUM_ITERATIONS": 10**6, "ACTOR_LR": [0, 0.01, 256 * 120, 256 * 120 + 1], "SCORE_THRESHOLD": -0.1}
        params |= {"LOG_STD": -0.7}  # Learned. On a schedule this long, the noise would keep the score too low.
        trainer, run = start_training(hosts[0], tmp_path, params, env=environment), tmp_path / "runs" / "Cue" / "test"
        wait_while_running(trainer, (run / "policy.npz").exists)
        trainer.send_signal(signal.SIGSTOP)  # So that it cannot begin to learn before the node is lost.
        shutil.rmtree(tmp_path / "task")  # A restarted actor has only the code that was sent.
        actors = [process for process in hosts[2].processes() if "RayRunner" in " ".join(process.cmdline())]
        assert actors
        assert not any("tensorflow" in region.path for region in actors[0].memory_maps())
        hosts[2].kill()
        assert log(run, "loss").actor_lr.max() == 0  # All the learning is still to come.
        trainer.send_signal(signal.SIGCONT)
        errors = trainer.communicate(timeout=HUNG_SECONDS)[1]
        assert trainer.returncode == 0, errors
        for host in hosts:
            host.kill()
    assert load_policy(run).act([1]) == pytest.approx([-0.5, 0.5], abs=0.3)


@pytest.mark.slow
@pytest.mark.long
def test_restarts_on_ray_are_counted_and_the_users_modules_are_found(hosts, tmp_path):
    (tmp_path / "task").mkdir()
    shutil.copy(ROOT / "tests" / "toys.py", tmp_path / "task" / "beside.py")
    lazy = "def make(**options):\n    import beside\n\n    return beside.Faulty(**options)\n"
    (tmp_path / "task" / "mine.py").write_text(lazy)
    params = {"ENV_ID": "task/mine.py:make", "ENV_KWARGS": {"fault": "die"}, "RAY_ADDRESS": "local"}
    trainer = start_training(hosts[0], tmp_path, params | {"NUM_WORKERS": 1, "MAX_WORKER_RESTARTS": 0}, stdout=-1)
    assert "MAX_WORKER_RESTARTS (0) is spent" in trainer.communicate(timeout=HUNG_SECONDS)[1]
    assert (trainer.returncode, len(log(tmp_path / "runs" / "make" / "test", "loss"))) == (1, 1)


def test_joining_uploads_only_ppo_and_a_mismatch_shows_both_versions(monkeypatch):
    import ray

    def init(address, runtime_env, **_):
        seen.update(runtime_env, under_uv=ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV)
        ray._private.utils.check_version_info({"ray_version": "1.2.3", "python_version": "3.11.0"}, address)

    seen = {}
    monkeypatch.setattr(ray, "init", init)  # Nothing is contacted.
    monkeypatch.setattr("ppo.acting.ray_workers.check_cluster", lambda _: None)
    with pytest.raises(InputError, match=rf"1\.2\.3.*3\.11\.0.*{ray.__version__}"), connected("127.0.0.1:9"):
        pass
    assert (seen["under_uv"], "working_dir" in seen) == (False, False)

"""The files in deploy/, against a real Prometheus."""

import json
import re
import subprocess
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlencode

from harness.exporter import serving, xids_again_and_again
from harness.host import ROOT
from harness.runner import LONGEST_RUN
from harness.tools import eventually, tool

DEPLOY = ROOT / "deploy"
# What Grafana would fill in.
VARIABLES = {"$host": ".*", "$gpu": ".*", "$__rate_interval": "1m", "$__range": "1h"}
# A test cannot wait for minutes.
SOONER = {":1m]": ":1s]", ">= 600": ">= 1"}


@contextmanager
def prometheus_scraping(port, folder):
    """Gives a function that runs a query."""
    job = {"job_name": "gpufacts", "scrape_interval": "1s", "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}
    settings = {
        "global": {"evaluation_interval": "1s"},
        "rule_files": [str(DEPLOY / "alerts.yml")],
        "scrape_configs": [job],
    }
    (folder / "prometheus.yml").write_text(json.dumps(settings))
    log = folder / "prometheus.log"
    command = [tool("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    command.append("--web.listen-address=127.0.0.1:0")
    with log.open("w") as errors, subprocess.Popen(command, cwd=folder, stderr=errors) as process:
        try:
            text = eventually(log.read_text, lambda text: "Server is ready" in text and "Listening on" in text)
            address = re.search(r'"Listening on" address=(127\.0\.0\.1:\d+)', text)[1]

            def query(expression):
                with closing(HTTPConnection(address, timeout=LONGEST_RUN)) as connection:
                    connection.request("GET", "/api/v1/query?" + urlencode({"query": expression}))
                    answer = json.load(connection.getresponse())
                assert answer["status"] == "success", (expression, answer)
                return answer["data"]["result"]

            yield query
        finally:
            process.kill()


def dashboard_with(replacements):
    text = (DEPLOY / "grafana-dashboard.json").read_text()
    for name, value in replacements.items():
        text = text.replace(name, value)
    return json.loads(text)


def dashboard_queries():
    dashboard = dashboard_with(VARIABLES | SOONER)
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            queries.append(f'{series} and on ({label}) {{job="gpufacts", {label}!=""}}')
    return queries


def test_every_query_of_the_dashboard_and_every_series_of_the_alerts_has_data(gpufacts, tmp_path):
    queries = dashboard_queries() + re.findall(r"gpufacts_\w+", (DEPLOY / "alerts.yml").read_text())
    assert len(queries) > 30
    plus = f"gpm(60-61) = 1000\n{xids_again_and_again(13)}\n[gpu 7]\nnvmlGpmQueryDeviceSupport = 0"
    plus += "\n[gpu 6]\nmig_slots = 0\nnvmlDeviceGetMigMode = 1 1\nnvmlDeviceGetMaxMigDeviceCount = 7"
    with (
        serving(gpufacts.host("shared", plus), "--dcgm", "--owners") as exporter,
        prometheus_scraping(exporter.port, tmp_path) as query,
    ):
        eventually(lambda: query("rate(gpufacts_activity_sm_seconds_total[1m])"))
        # A scrape that times out empties every series until the next one, so each query has its own wait.
        for one in queries:
            eventually(lambda one=one: (one, query(one)), lambda asked: asked[1])
        (held,) = eventually(
            lambda: query('gpufacts_owner_idle_seconds and on (gpu) gpufacts_availability{state="held"} == 1')
        )
        assert held["metric"]["gpu"] == "4"
        (failing,) = eventually(lambda: query('ALERTS{alertname="GpuCheckFails"}'))
        assert (failing["metric"]["gpu"], failing["metric"]["check"]) == ("5", "ecc.errors")


def test_gpu_hours_add_up(tmp_path):
    (panel,) = [one for one in dashboard_with(VARIABLES)["panels"] if one["title"] == "GPU-hours by owner"]
    ratios = {("0", "ada"): "stale 1x29 stale", ("1", "ada"): "stale 0.25x59", ("1", "bob"): "stale 0.75x59"}
    series = [
        {"series": f'gpufacts_owner_gpu_ratio{{gpu="{gpu}",user="{user}"}}', "values": values}
        for (gpu, user), values in ratios.items()
    ]
    hours = [{"labels": '{user="ada"}', "value": 0.75}, {"labels": '{user="bob"}', "value": 0.75}]
    query = {"expr": panel["targets"][0]["expr"], "eval_time": "60m", "exp_samples": hours}
    tests = {"tests": [{"interval": "1m", "input_series": series, "promql_expr_test": [query]}]}
    (tmp_path / "test.yml").write_text(json.dumps(tests))
    subprocess.run([tool("promtool"), "test", "rules", tmp_path / "test.yml"], check=True)


def test_the_alerts_pass_their_tests_and_each_has_one():
    subprocess.run([tool("promtool"), "test", "rules", DEPLOY / "alerts_test.yml"], check=True)
    tested = re.findall(r"alertname: (\w+)", (DEPLOY / "alerts_test.yml").read_text())
    assert set(re.findall(r"alert: (\w+)", (DEPLOY / "alerts.yml").read_text())) == set(tested)

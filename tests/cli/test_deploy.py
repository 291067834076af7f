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


@contextmanager
def prometheus_scraping(port, folder):
    """Gives a function that runs a query."""
    job = {"job_name": "gpufacts", "scrape_interval": "250ms", "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}
    (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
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


def dashboard_queries():
    text = (DEPLOY / "grafana-dashboard.json").read_text()
    for name, value in VARIABLES.items():
        text = text.replace(name, value)
    dashboard = json.loads(text)
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            queries.append(f'{series} and on ({label}) {{job="gpufacts", {label}!=""}}')
    return queries


def test_every_query_of_the_dashboard_and_every_series_of_the_alerts_has_data(gpufacts, tmp_path):
    queries = dashboard_queries() + re.findall(r"gpufacts_\w+", (DEPLOY / "alerts.yml").read_text())
    assert len(queries) > 30
    host = gpufacts.host("nvswitch", "gpus = 2\ngpm(60-61) = 1000\n" + xids_again_and_again(13))
    with serving(host, "--dcgm") as exporter, prometheus_scraping(exporter.port, tmp_path) as query:
        eventually(lambda: query("rate(gpufacts_activity_sm_seconds_total[1m])"))
        eventually(lambda: [one for one in queries if not query(one)], lambda without_data: not without_data)


def test_the_alerts_pass_their_tests_and_each_has_one():
    subprocess.run([tool("promtool"), "test", "rules", DEPLOY / "alerts_test.yml"], check=True)
    tested = re.findall(r"alertname: (\w+)", (DEPLOY / "alerts_test.yml").read_text())
    assert set(re.findall(r"alert: (\w+)", (DEPLOY / "alerts.yml").read_text())) == set(tested)

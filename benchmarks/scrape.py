#!/usr/bin/env python3
"""Times scrapes of a running `gpufacts serve` beside a static file of the same bytes, and watches its memory."""

import argparse
import http.client
import http.server
import multiprocessing
import re
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit


class QuietFiles(http.server.SimpleHTTPRequestHandler):
    # As gpufacts does: keep the connection, and send at once.
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: object) -> None:
        pass


class Scraper:
    """One kept-alive connection."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self.path = parts.path or "/metrics"
        self.connection = http.client.HTTPConnection(parts.netloc, timeout=10)

    def scrape(self) -> bytes:
        self.connection.request("GET", self.path)
        response = self.connection.getresponse()
        if response.status != 200 or response.will_close:
            raise SystemExit(f"{self.path} gave status {response.status}, or did not keep the connection")
        return response.read()

    def milliseconds(self) -> float:
        start = time.perf_counter()
        self.scrape()
        return 1e3 * (time.perf_counter() - start)

    def close(self) -> None:
        self.connection.close()


@contextmanager
def static_file(content: bytes) -> Iterator[str]:
    """Gives its URL. The server is another process, so that it does not share the client's interpreter lock."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "metrics").write_bytes(content)
        with http.server.HTTPServer(("127.0.0.1", 0), partial(QuietFiles, directory=folder)) as server:
            process = multiprocessing.get_context("fork").Process(target=server.serve_forever)
            process.start()
            try:
                yield f"http://127.0.0.1:{server.server_port}/metrics"
            finally:
                process.terminate()
                process.join()


def resident_mib(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="the address that `gpufacts serve` printed")
    parser.add_argument("pid", type=int, help="its process")
    parser.add_argument("--scrapes", type=int, default=100_000, help="between the two readings of memory")
    arguments = parser.parse_args()

    with closing(Scraper(arguments.url)) as ours:
        content = ours.scrape()
        with static_file(content) as url, closing(Scraper(url)) as peer:
            turns = [(ours.milliseconds(), peer.milliseconds()) for _ in range(min(arguments.scrapes, 2000))]
        print(f"{len(content)} bytes, median of {len(turns)} scrapes in turns")
        for name, times in zip(["gpufacts", "http.server"], zip(*turns, strict=True), strict=True):
            print(f"  {name:12} {statistics.median(times):.2f} ms", flush=True)
        before = resident_mib(arguments.pid)
        for _ in range(arguments.scrapes):
            ours.scrape()
        after = resident_mib(arguments.pid)
        print(f"resident: {before:.2f} MiB before, {after:.2f} MiB after {arguments.scrapes} scrapes")


if __name__ == "__main__":
    main()

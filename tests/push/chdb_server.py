"""Serves today's ClickHouse engine, from chdb, over as much of its HTTP interface as gprof uses.

Usage: chdb_server.py HOST PORT. The data goes in the working folder, and there are no logins.
"""

import gzip
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from chdb.session import Session

SESSION = Session("data")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        try:
            status, answer = 200, SESSION.query(body.decode(), "TabSeparated").bytes()
        except RuntimeError as error:
            status, answer = 500, str(error).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(answer)


HTTPServer((sys.argv[1], int(sys.argv[2])), Handler).serve_forever()

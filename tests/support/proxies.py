"""What operators put in front of the database and of the API: PgBouncer and nginx, on free loopback ports."""

import os
import shutil
import socket
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.certificates import make_certificates
from tests.support.servers import LocalServer, missing, unprivileged


def _program(name):
    return shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])) or missing(name, name)


class _Proxy(LocalServer):
    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class PgBouncer(_Proxy):
    def pooled(self, url):
        """The same database's URL, through the pooler."""
        return f"postgresql+psycopg://stoker@127.0.0.1:{self.port}/{url.rpartition('/')[2]}"


@contextmanager
def pgbouncer_server(postgresql, **settings):
    """In transaction mode. It lends its server connections in turn, so that session state is soon lost."""
    program = _program("pgbouncer")
    with tempfile.TemporaryDirectory(prefix="stoker-pgbouncer-") as name:
        folder = Path(name)
        server = PgBouncer(folder, lambda port: [program, "pgbouncer.ini"], **unprivileged(folder))
        settings = {
            "listen_addr": "127.0.0.1",
            "listen_port": server.port,
            "unix_socket_dir": "",
            "auth_type": "any",
            "pool_mode": "transaction",
            "server_round_robin": 1,
            **settings,
        }
        lines = ["[databases]", f"* = host=127.0.0.1 port={postgresql.port} user=stoker", "[pgbouncer]"]
        (folder / "pgbouncer.ini").write_text("\n".join([*lines, *(f"{k} = {v}" for k, v in settings.items()), ""]))
        with server.running():
            yield server


_NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate certificate.pem;
        ssl_certificate_key key.pem;
        location / {{
            proxy_pass {upstream};
            proxy_set_header Host $http_host;
            proxy_set_header X-Forwarded-Host $http_host;
            proxy_set_header X-Forwarded-Proto $scheme;
            proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
        }}
    }}
}}
"""


@contextmanager
def tls_proxy(upstream):
    """nginx, set up as docs/guides/operations.md says. Yields its URL and its CA's file."""
    program = _program("nginx")
    with tempfile.TemporaryDirectory(prefix="stoker-nginx-") as name:
        folder = Path(name)
        certificates = make_certificates(folder)
        server = _Proxy(folder, lambda port: [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"])
        (folder / "nginx.conf").write_text(_NGINX.format(port=server.port, upstream=upstream))
        with server.running():
            yield f"https://localhost:{server.port}", certificates.ca

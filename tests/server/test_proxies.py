"""The API behind a TLS proxy."""

import ssl
from contextlib import contextmanager

import pytest
import urllib3
from flask import Flask, request

from stoker.server.http_server import HttpServer, behind_proxies, listen
from stoker.settings import load_settings
from tests.support.compose import SERVICES
from tests.support.proxies import tls_proxy
from tests.support.stoker import stoker_up
from tests.support.world import hot

FORGED = {"X-Forwarded-For": "203.0.113.9", "X-Forwarded-Proto": "https", "X-Forwarded-Host": "forged.example"}


def echo(**flags):
    application = Flask(__name__)
    application.get("/")(lambda: [request.remote_addr, request.root_url])
    application.wsgi_app = behind_proxies(
        application.wsgi_app, load_settings(**flags).trusted_proxies, forwarded_host=True
    )
    return application


@contextmanager
def served(application):
    with listen("127.0.0.1", 0) as listener:
        (server := HttpServer(application, listener)).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.stop()


def get(url, headers, *, ca=None, source="127.0.0.1"):
    context = ssl.create_default_context(cafile=ca)
    with urllib3.PoolManager(retries=False, ssl_context=context, source_address=(source, 0)) as http:
        return http.request("GET", url, headers=headers)


def test_the_client_is_the_one_that_the_proxy_saw_whatever_it_claims():
    with served(echo()) as url, tls_proxy(url) as (outside, ca):
        assert get(outside, FORGED, ca=ca, source="127.0.0.7").json() == ["127.0.0.7", f"{outside}/"]


def test_only_a_trusted_peers_headers_count():
    with served(echo(trusted_proxies="10.0.0.0/8, 127.0.0.2")) as url:
        assert get(url, FORGED).json() == ["127.0.0.1", f"{url}/"]
        assert get(url, FORGED, source="127.0.0.2").json() == ["203.0.113.9", "https://forged.example/"]


@pytest.mark.parametrize(
    ("peer", "by_default", "in_compose"),
    [("::1", True, False), ("172.18.0.1", False, True), ("198.51.100.1", False, False)],
)
def test_loopback_is_trusted_by_default_and_dockers_bridge_in_compose(peer, by_default, in_compose):
    def trusts(**flags):
        return echo(**flags).test_client().get(headers=FORGED, environ_base={"REMOTE_ADDR": peer}).json[0] != peer

    composed = SERVICES["api"]["environment"]["STOKER_TRUSTED_PROXIES"].partition(":-")[2].removesuffix("}")
    assert (trusts(), trusts(trusted_proxies=composed)) == (by_default, in_compose)


def test_a_redirect_stays_on_https_and_no_forwarded_host_gets_past_the_guard_of_auth_none(tmp_path):
    public = "https://stoker.example:443/heat"
    with (
        stoker_up(tmp_path, STOKER_AUTH="none", STOKER_PUBLIC_URL=public) as stoker,
        tls_proxy(stoker.url) as (url, ca),
    ):
        path = "/v1/demo" + stoker.create("shop", hot({}))
        by_name = path.rpartition("/")[0]
        assert get(url + by_name, {"Origin": url}, ca=ca).headers["Location"] == url + path
        as_public = {"Host": "stoker.example:443", "X-Forwarded-Proto": "https"}
        assert get(stoker.url + by_name, as_public).headers["Location"] == public + path

        rebound = {"Host": "page.example", "X-Forwarded-Host": "localhost", "Sec-Fetch-Site": "same-origin"}
        assert get(stoker.url + path, rebound).status == 403
        assert get(url + path, {"Origin": "https://page.example"}, ca=ca).status == 403

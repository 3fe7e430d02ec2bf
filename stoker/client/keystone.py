"""Logging in to Keystone as the `openstack` command does: from clouds.yaml, or from OS_* variables."""

from collections.abc import Iterator
from contextlib import contextmanager

from stoker.client.http import Client, ForeignClient
from stoker.errors import StokerError


class Login:
    def __init__(self, cloud: str | None = None, region: str | None = None) -> None:
        """With no `cloud`, the variables choose."""
        try:
            import openstack.config
            from keystoneauth1.exceptions import ClientException
            from openstack.exceptions import SDKException
        except ImportError:
            raise StokerError(
                "logging in to Keystone needs the `openstack` extra: pip install '.[openstack]'"
            ) from None
        self._label, self._faults = f"the cloud {cloud}" if cloud else "Keystone", (ClientException, SDKException)
        with self._explained():
            self._config = openstack.config.get_cloud_region(cloud=cloud, region_name=region or "", app_name="stoker")
            self._session = self._config.get_session()
        self._session.timeout = self._session.timeout or 60

    def token(self) -> str:
        """It is renewed when it is about to expire."""
        with self._explained():
            return self._session.get_token() or ""

    def project(self) -> str:
        with self._explained():
            project = self._session.get_project_id()
        if not project:
            raise StokerError(f"the login to {self._label} names no project")
        return project

    def tls(self) -> dict[str, str]:
        """The cloud's certificates, as urllib3's options."""
        verify, certificate = self._config.get_requests_verify_args()
        files = (certificate,) if isinstance(certificate, str) else certificate or ()
        trust = {"ca_certs": verify} if isinstance(verify, str) else {} if verify else {"cert_reqs": "CERT_NONE"}
        return trust | dict(zip(("cert_file", "key_file"), files, strict=False))

    def heat(self) -> Client:
        """The cloud's own Heat. Ask again after a long wait, in which a token may have expired."""
        with self._explained():
            url = self._config.get_session_endpoint("orchestration")
        if not url:
            raise StokerError(f"the catalog of {self._label} has no orchestration service in this region")
        return ForeignClient(url, None, self.token(), tls=self.tls())

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except self._faults as error:
            raise StokerError(f"cannot log in to {self._label}: {error}") from None

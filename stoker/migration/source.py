"""The Heat of a cloud in clouds.yaml."""

from stoker.client.http import Client, ForeignClient
from stoker.errors import StokerError


class Cloud:
    def __init__(self, name: str, region: str | None) -> None:
        try:
            import openstack.config
            from keystoneauth1.exceptions import ClientException
            from openstack.exceptions import SDKException
        except ImportError:
            raise StokerError("reading clouds.yaml needs the `openstack` extra: pip install '.[openstack]'") from None
        self.name, self._faults = name, (ClientException, SDKException)
        try:
            self._config = openstack.config.get_cloud_region(cloud=name, region_name=region or "", app_name="stoker")
            self._session = self._config.get_session()
        except self._faults as error:
            raise StokerError(f"cannot use the cloud {name}: {error}") from None
        self._session.timeout = self._session.timeout or 60

    def login(self) -> tuple[str, str]:
        """The project's id and a token."""
        return self.heat().project, self._session.get_token() or ""

    def heat(self) -> Client:
        """Ask again after a long wait, in which a token may have expired."""
        try:
            url = self._config.get_session_endpoint("orchestration")
            token = self._session.get_token() or ""
        except self._faults as error:
            raise StokerError(f"cannot log in to the cloud {self.name}: {error}") from None
        if not url:
            raise StokerError(f"the catalog of the cloud {self.name} has no orchestration service in this region")
        return ForeignClient(url, None, token, tls=self._tls())

    def _tls(self) -> dict[str, str]:
        verify, certificate = self._config.get_requests_verify_args()
        files = (certificate,) if isinstance(certificate, str) else certificate or ()
        trust = {"ca_certs": verify} if isinstance(verify, str) else {} if verify else {"cert_reqs": "CERT_NONE"}
        return trust | dict(zip(("cert_file", "key_file"), files, strict=False))

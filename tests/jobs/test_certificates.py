"""Redis and the providers are trusted only with a certificate for their name, from an authority that we trust."""

import shutil
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from celery import Celery
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from kombu.exceptions import OperationalError

from memoryapp.llm import providers
from memoryapp.llm.embeddings import Endpoint
from memoryapp.project.broker import options
from tests.support.provider import listening
from tests.support.servers import _running, free_port, missing


@pytest.fixture
def certificate(tmp_path):
    """A file with a self-signed certificate for 127.0.0.1, and its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=test")
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    draft = draft.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (path := tmp_path / "server.pem").write_bytes(draft.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    return path


def test_ssl_cert_file_is_trusted_for_models_and_embeddings(certificate, provider, endpoint, settings, monkeypatch):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    settings.LLM_RETRIES = 0
    provider.will_say("{}")
    with listening(provider.respond, tls) as model_url, listening(endpoint.respond, tls) as embeddings_url:
        provider.endpoints["compatible"]["url"] = f"{model_url}/v1"
        payload = providers.build(providers.resolve("compatible"), providers.Prompt("Judge.", ["Words"], "verdict", {}))
        with pytest.raises(providers.SendFailed, match="certificate is not trusted"):
            providers.send("compatible", payload)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate.with_name("missing.pem")))
        with pytest.raises(providers.SendFailed, match="SSL_CERT_FILE does not name"):
            providers.send("compatible", payload)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert providers.read("compatible", providers.send("compatible", payload)).text == "{}"
        assert Endpoint(f"{embeddings_url}/v1", "", "first", 100).embed(["dog"], 30).tolist() == [[1, 0, 0, 0]]


@pytest.mark.long
def test_rediss_checks_the_certificate_and_the_name(certificate, tmp_path, monkeypatch):
    port = free_port()
    command = [shutil.which("redis-server") or missing("Redis"), "--bind", "127.0.0.1", "--port", "0", "--save", ""]
    command += ["--tls-port", str(port), "--tls-auth-clients", "no"]
    command += ["--tls-cert-file", str(certificate), "--tls-key-file", str(certificate)]

    def connect(host, query=""):
        app = Celery(set_as_current=False, fixups=[])
        app.conf.update(options(f"rediss://{host}:{port}/0{query}", tmp_path))
        with app.connection_for_write() as broker:
            return broker.ensure_connection(max_retries=0).default_channel.client.ping()

    with _running(command, tmp_path, "Ready to accept connections"):
        for query in ("", "?ssl_password=unused"):
            with pytest.raises(OperationalError, match=r"self.signed"):
                connect("127.0.0.1", query)
        assert connect("127.0.0.1", f"?ssl_ca_certs={certificate}")
        with pytest.raises(OperationalError, match="Hostname mismatch"):
            connect("localhost", f"?ssl_ca_certs={certificate}")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert connect("127.0.0.1")
        with pytest.raises(OperationalError, match="Hostname mismatch"):
            connect("localhost")

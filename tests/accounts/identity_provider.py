from contextlib import contextmanager

import pytest


@contextmanager
def identity_provider():
    """Run an OpenID Connect provider on loopback, and yield its issuer. `PUT /users/SUBJECT` sets someone's claims."""
    from oidc_provider_mock import run_server_in_thread

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        with run_server_in_thread() as server:
            yield f"http://127.0.0.1:{server.server_port}"

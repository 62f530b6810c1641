"""Made-up credentials, put together at run time so that none stands in the repository."""

import base64
import json


def filler(length, alphabet="aB3dE6gH9"):
    return (alphabet * length)[:length]


def _part(data):
    return base64.urlsafe_b64encode(json.dumps(data).encode()).decode().rstrip("=")


def private_key(kind="RSA "):
    edge = f"{kind}PRIVATE KEY-----"
    return f"-----BEGIN {edge}\n{filler(64)}\n{filler(40)}==\n-----END {edge}"


CREDENTIALS = {
    "anthropic": "sk-ant-" + "api03-" + filler(95),
    "aws": "AKIA" + filler(16, "Q7W2"),
    "encrypted_key": private_key("ENCRYPTED "),
    "github": "ghp_" + filler(36),
    "github_fine_grained": "github_pat_" + filler(82),
    "gitlab": "glpat-" + filler(20),
    "google": "AIza" + filler(35),
    "openai": "sk-proj-" + filler(120),
    "openai_legacy": "sk-" + filler(20) + "T3Blbk" + "FJ" + filler(20),
    "private_key": private_key(),
    "slack": "xoxb-" + "1234-5678-" + filler(24),
    "stripe": "sk_live_" + filler(99),
    "telegram": "123456789:" + "AA" + filler(33),
    "web_token": f"{_part({'alg': 'HS256'})}.{_part({'sub': 'alice'})}.{filler(43)}",
    "wellkept": "wk_" + filler(48, "0a1b2c"),
}

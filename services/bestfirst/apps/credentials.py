"""`bestfirst key` and `bestfirst secrets`."""

import json
import secrets

from bestfirst.core.settings.secrets import sha256


def _new() -> str:
    return f"bf_{secrets.token_hex(24)}"


def key_as_toml(name: str) -> str:
    secret = _new()
    table = f"[api_keys.{json.dumps(name)}]"
    return f'# The secret, shown only now: {secret}\n{table}\nsha256 = "{sha256(secret)}"'


def deployment_as_env() -> str:
    """Compose and the Kubernetes manifests use the same host names."""
    key, token, postgres, redis = (_new() for _ in range(4))
    values = {
        "BESTFIRST_API_KEY": key,
        "BESTFIRST_API_KEYS": json.dumps({"admin": {"sha256": sha256(key)}}, separators=(",", ":")),
        "BESTFIRST_SERVICE_TOKEN": token,
        "BESTFIRST_SERVICE_TOKEN_SHA256": sha256(token),
        "BESTFIRST_DATABASE_URL": f"postgresql://bestfirst:{postgres}@postgres:5432/bestfirst",
        "BESTFIRST_REDIS_URL": f"redis://:{redis}@redis:6379/0",
        "POSTGRES_PASSWORD": postgres,
        "REDIS_PASSWORD": redis,
    }
    return "\n".join(f"{name}={value}" for name, value in values.items())

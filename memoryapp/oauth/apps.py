from oauth2_provider.apps import DOTConfig


class Toolkit(DOTConfig):
    def ready(self) -> None:
        from accounts import keys
        from memoryapp.oauth import tokens

        super().ready()
        keys.ON_KEYS_REVOKED.append(tokens.drop_for_keys)

"""OAuth for MCP, on django-oauth-toolkit. Each consent becomes an agent key, and its tokens stand for that key."""

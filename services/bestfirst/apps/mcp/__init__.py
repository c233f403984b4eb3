"""The MCP server, for coding agents. Its tools are clients of the public API."""

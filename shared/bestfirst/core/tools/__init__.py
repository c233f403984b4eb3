"""The tools with which a reasoning model, or an agent on MCP, looks at a Lean file."""

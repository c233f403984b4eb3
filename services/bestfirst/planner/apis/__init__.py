"""The providers' APIs for one reply of a reasoning model, each through its maker's SDK."""

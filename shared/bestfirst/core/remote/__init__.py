"""Each service's interface over HTTP: the routes that offer it, and a client that meets it."""

"""The node put together: settings, routes, server and demo."""

"""The commands, routes and pages for REST APIs."""

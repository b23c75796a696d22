"""The HTTP server, its page, and the report that shares the page's code."""
